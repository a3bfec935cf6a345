"""Redirects that lead to no page. They are a fault of the site, and no sign that a page has moved."""

from collections.abc import Mapping
from concurrent.futures import Future

from kh_core.base.errors import DocumentError
from kh_core.convert.registry import kind_of
from kh_core.db.knowledge.crawl import CrawledPage
from kh_core.sources.web.crawl.site_map import number_of
from kh_core.web.fetch.errors import EndlessRedirects, FetchError
from kh_core.web.fetch.fetcher import MAX_REDIRECTS, Fetched
from kh_core.web.pages.links import signs_of
from kh_core.web.pages.routing import extension_of_page, html_of
from kh_core.web.pages.scope import is_file

_NO_CONTENT = "it redirects to a page that has no content, such as one to sign in on"


def fault_within(
    page: CrawledPage, reached: Mapping[int, CrawledPage], errors: Mapping[int, DocumentError]
) -> DocumentError | None:
    """What is wrong with a page's redirects, as far as they stay within the crawl."""
    for _ in range(MAX_REDIRECTS + 1):
        if error := errors.get(number_of(page)):
            return error
        if page.outcome == "read" and page.text_digest is None and not is_file(page.place or ""):
            return FetchError(_NO_CONTENT, transient=True)
        if page.outcome != "redirect" or not page.links:
            return None
        if page.links[0] not in reached:  # a trap or a limit has cut the chain off
            break
        page = reached[page.links[0]]
    return EndlessRedirects(MAX_REDIRECTS)


def fault_outside(answer: Future[Fetched]) -> DocumentError | None:
    """What is wrong with redirects that leave the crawl, given the answer at their end."""
    try:
        fetched = answer.result()
        is_wall = kind_of(extension_of_page(fetched)) == "html" and signs_of(html_of(fetched), fetched.url).wall
    except DocumentError as error:
        return error if error.transient or isinstance(error, EndlessRedirects) else None
    return FetchError(_NO_CONTENT, transient=True) if is_wall else None
