"""The form in which a catalog is stored as a version: no secret, and nothing that names a document."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from kh_core.base.urls import SECRET_NAME
from kh_core.catalog.file import VARIABLE, Raw, as_list, copy_of, sources_of
from kh_core.catalog.sources.services import SECRETS

_DOCUMENT_KEYS = ("urls", "crawl", "include", "exclude", "forms", "mappings")
_LOST_START = "https://lost.invalid/"
_PARAMETER = re.compile(r"(?:^|[?&;#\s])([\w.%-]+)\s*=\s*([^&;#?\s]*)")
_USER_INFO = re.compile(r"://(?:[^/:@]*:(.*)|([^/?#]*))@")
_Location = tuple[str | int, ...]


def public_form(raw: Raw, mark: Callable[[str, str], str]) -> Raw:
    """`mark(dataset, value)` gives the HMAC. A value that holds a literal secret becomes one variable, whole."""
    public = copy_of(raw)
    for dataset in public.get("datasets") or {}:
        for source in sources_of(public, dataset).values():
            for key in _document_keys(source):
                if key == "mappings":
                    for mapping in source[key]:
                        mapping["path_prefix"] = "hmac:" + mark(dataset, str(mapping["path_prefix"]))
                else:
                    source[key] = ["hmac:" + mark(dataset, value) for value in as_list(source[key])]
            if paths := review_paths(source):
                source["review"]["paths"] = {"hmac:" + mark(dataset, path): rule for path, rule in paths.items()}
    _hide_secrets(public, (), set())
    return public


def private_parts(raw: Raw, dataset: str, source: str) -> Raw:
    settings = sources_of(raw, dataset)[source]
    keys = _document_keys(settings) + (["review"] if review_paths(settings) else [])
    return copy_of({key: settings[key] for key in keys})


def review_paths(source: Raw) -> Raw:
    """The rules under a source's `review.paths`, any of which may name a document."""
    review = source.get("review")
    return (review.get("paths") or {}) if isinstance(review, dict) else {}


def restore(public: Raw, private: dict[tuple[str, str], Raw]) -> Raw:
    """A source whose private parts are lost comes back disabled: without them it would list the wrong documents."""
    raw = copy_of(public)
    for dataset in raw.get("datasets") or {}:
        for name, source in sources_of(raw, dataset).items():
            parts = copy_of(private.get((dataset, name), {}))
            for key in _document_keys(source):
                lost = {key: _LOST_START if key == "crawl" else [], "enabled": False}
                source.update({key: parts[key]} if key in parts else lost)
            if review_paths(source) and "review" in parts:
                source["review"] = parts["review"]
    return raw


def _document_keys(source: Raw) -> list[str]:
    return [key for key in _DOCUMENT_KEYS if source.get(key)]


def _hide_secrets(node: Any, location: _Location, taken: set[str]) -> None:
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        here = (*location, key)
        if isinstance(value, dict | list):
            _hide_secrets(value, here, taken)
        elif value is not None and _holds_secret(here, str(value)):
            name = "KH_SECRET_" + re.sub(r"[^A-Z0-9]", "_", "_".join(map(str, here)).upper())
            while name in taken:  # `a-b` and `a.b` must not be sent each other's secret
                name += "_"
            taken.add(name)
            node[key] = "${" + name + "}"


def _holds_secret(location: _Location, value: str) -> bool:
    if location[2:3] == ("interests",):
        return location[4:6] == ("digest", "to") and _is_literal(value)
    if location[0] == "alerts" or location[-1] in ("api_key", "token", *SECRETS):
        return _is_literal(value)
    if location[4:5] == ("options",) and any(SECRET_NAME.search(str(name)) for name in location[5:]):
        return _is_literal(re.sub(r"(?i)^(bearer|basic|token) ", "", value))
    if location[:2] == ("web", "credentials") and "headers" in location:
        return _is_literal(re.sub(r"(?i)^(bearer|basic|token) ", "", value))
    if location[-1] == "query" or ("://" not in value and location[-1] != "database"):
        return False
    secrets = [given for name, given in _PARAMETER.findall(unquote(value)) if SECRET_NAME.search(name)]
    if user_info := _USER_INFO.search(value):
        # On the web, a user name with no password is a token.
        names_a_user = location[-1] in ("database", "imap") or value.startswith(("ssh://", "sftp://", "smb://"))
        secrets.append(user_info[1] or ("" if names_a_user else user_info[2]) or "")
    return any(_is_literal(secret) for secret in secrets if secret != "{key}")


def _is_literal(value: str) -> bool:
    return bool(VARIABLE.sub("", value))
