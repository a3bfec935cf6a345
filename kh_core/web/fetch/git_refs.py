"""Asks a web server about a git repository, through the guarded fetcher."""

import re

from kh_core.base.urls import split_secrets
from kh_core.catalog.web import Web
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import Fetched, Fetcher

_REFS = "/info/refs"
_ADVERTISEMENT = "application/x-git-upload-pack-advertisement"


def is_repository(url: str, web: Web) -> bool:
    """Whether a URL is that of a repository. It costs one request."""
    try:
        return not re.search(r"[?#]", url) and _refs(url, web).content_type.startswith(_ADVERTISEMENT)
    except FetchError:
        return False


def repository_at(url: str, web: Web) -> str:
    """Where a repository's redirects lead."""
    reached = split_secrets(_refs(url, web).url)[0].partition("?")[0]
    if not reached.endswith(_REFS):
        raise FetchError("it redirects to something that is no repository, such as a page to sign in on")
    return reached.removesuffix(_REFS)


def _refs(url: str, web: Web) -> Fetched:
    with Fetcher(web) as fetcher:
        return fetcher.get(f"{url.rstrip('/')}{_REFS}?service=git-upload-pack")
