"""Takes a withdrawn document's name out of its source's settings, without changing what else they let in."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.base import progress
from kh_core.base.errors import UsageError
from kh_core.base.urls import is_web_url, normalise
from kh_core.catalog import edit
from kh_core.catalog.file import as_list, expand
from kh_core.catalog.redaction import review_paths
from kh_core.catalog.review import plain_path
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge import withdrawal as sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.web.secrets import Secrets

_PATTERNS = ("include", "exclude", "forms")
_NO_FILE = "/.withdrawn"
"""Stands in `include`, which would let everything in if it were left empty."""


def without_withdrawn(hub: Hub, ref: SourceRef, settings: dict[str, Any]) -> dict[str, Any]:
    marker, texts = hub.marker(ref.dataset), dict[tuple[str, int], str]()
    lists: dict[str, list[Any]] = {name: as_list(settings.get(name)) for name in ("urls", *_PATTERNS)}
    lists["mappings"] = settings.get("mappings") or []
    for name, values in lists.items():
        for place, value in enumerate(values):
            with suppress(UsageError):  # a variable that is no longer set
                texts[name, place] = expand(str(value["path_prefix"] if name == "mappings" else value))
    urls = _document_urls(hub, ref, [text for (name, _), text in texts.items() if name == "urls"])
    marks = {
        (name, place): marker.url(normalise(urls.get(text, text)))
        if name == "urls"
        else marker.path(ref.name, _key(text))
        for (name, place), text in texts.items()
    }
    blocked = set(sources_sql.blocked.all(hub.knowledge, marks=list(marks.values()))) if marks else set()
    gone = {(name, place) for (name, place), mark in marks.items() if mark in blocked}
    gone = {(name, place) for name, place in gone if not _serves_others(hub, ref, name, lists[name][place])}

    cleaned = dict(settings)
    for name in {name for name, _ in gone}:
        kept = [value for place, value in enumerate(lists[name]) if (name, place) not in gone]
        cleaned[name] = kept or ([_NO_FILE] if name == "include" else [])
    if paths := review_paths(settings):
        cleaned["review"] = settings["review"] | {"paths": without_withdrawn_paths(hub, ref, paths)}
    return cleaned


def without_withdrawn_paths(hub: Hub, ref: SourceRef, rules: dict[str, Any]) -> dict[str, Any]:
    """The rules of a `review` setting, less those whose path is a withdrawn document."""
    marker = hub.marker(ref.dataset)
    marks = {
        path: marker.url(normalise(path)) if is_web_url(path) else marker.path(ref.name, plain_path(path))
        for path in rules
    }
    blocked = sources_sql.blocked.all(hub.knowledge, marks=list(marks.values()))
    return {path: rule for path, rule in rules.items() if marks[path] not in blocked}


def _document_urls(hub: Hub, ref: SourceRef, addresses: list[str]) -> dict[str, str]:
    """Every sensor tick comes this way, and only a query, a login or a variable can hold a secret."""
    if not any("?" in address or "@" in address for address in addresses) and not Secrets(hub, ref.dataset):
        return {}
    from kh_core.sources.web.page_lists import public_urls

    return public_urls(hub, ref.dataset, addresses)


def _key(pattern: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"\\(.)", r"\1", pattern).removeprefix("./").removeprefix("/"))


def _serves_others(hub: Hub, ref: SourceRef, setting: str, pattern: Any) -> bool:
    """A pattern with no slash stands for that name in every sub-folder."""
    if setting not in _PATTERNS or "/" in pattern.rstrip("/"):
        return False
    where = {"dataset": ref.dataset, "source": ref.name, "name": _key(pattern)}
    return setting == "exclude" or sql.has_namesake.one(hub.knowledge, **where)


def forget_stored(hub: Hub) -> None:
    """Reaches sources that the catalog no longer has, and hubs that have no kh.yaml."""
    for dataset, name, before, review in sources_sql.private_settings.all(hub.knowledge):
        ref = SourceRef(dataset, name)
        if (after := without_withdrawn(hub, ref, before)) != before:
            review = review and without_withdrawn_paths(hub, ref, review)
            change = {"before": Jsonb(before), "after": Jsonb(after), "review": review and Jsonb(review)}
            sql.store_private_settings.run(hub.knowledge, dataset=dataset, name=name, **change)


def forget_written(hub: Hub, dataset: str) -> bool:
    """Says whether the catalog changed."""
    if not hub.has_file:
        return False
    try:
        edit.revise_sources(hub.home, dataset, lambda name, old: without_withdrawn(hub, SourceRef(dataset, name), old))
    except UsageError:
        progress.say("kh.yaml could not be changed: take the document's name out of it by hand, if it is there.")
    return hub.reload()
