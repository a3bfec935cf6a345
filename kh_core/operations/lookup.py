"""From what a person types to the record that they mean."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kh_core.base.errors import HubError, UsageError
from kh_core.base.urls import normalise
from kh_core.catalog.file import typed_path
from kh_core.catalog.sources.files import FolderSource
from kh_core.db.knowledge import corpus as sql
from kh_core.db.knowledge import crawl as crawl_sql
from kh_core.db.knowledge.corpus import KeyMatch
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources import source_status
from kh_core.sources.web.secrets import Secrets


class NotFound(HubError):
    pass


@dataclass(frozen=True)
class Found:
    dataset: str
    record: int | None
    """None for a skipped file."""
    document: int | None = None
    link: bytes | None = None
    """The mark of a URL that a crawl has reached, and that is no document."""


def find(hub: Hub, text: str, dataset: str | None = None, deleted_too: bool = False) -> Found:
    if text.isascii() and text.isdigit():
        row = sql.record.first(hub.knowledge, id=int(text)) if len(text) < 19 else None
        if row and dataset in (None, row.dataset):
            return Found(row.dataset, row.id)
        raise NotFound(f"There is no record {text}: `kh documents` lists them.")

    rows = [
        row
        for source, key in keys_meant(hub, text)
        for row in sql.by_key.all(hub.knowledge, key=key)
        if source in (None, SourceRef(row.dataset, row.source)) and dataset in (None, row.dataset)
    ]
    if not rows and deleted_too:
        rows = sql.deleted_by_mark.all(hub.knowledge, marks=(marks := marks_meant(hub, text, dataset)))
        if not rows and (link := crawl_sql.link.first(hub.knowledge, marks=marks)):
            return Found(link.dataset, None, link=link.key_mark)
    if not rows:
        raise NotFound(f"No document has the key {text}: `kh documents` lists them, and `kh explain` may say why.")
    if len({(row.dataset, row.record_id) for row in rows}) > 1 and any(row.id for row in rows):
        raise UsageError(f"{text} could be any of these, so give the number: {_candidates(rows)}.")
    return Found(rows[0].dataset, rows[0].record_id, rows[0].id)


def find_copy(hub: Hub, record: int, source: str, key: str, allowed: Iterable[str]) -> int:
    """The id of a record's copy, as a reader who is limited to some workspaces names it."""
    if found := sql.visible_copy.first(hub.knowledge, record=record, source=source, key=key, allowed=list(allowed)):
        return found
    raise NotFound("That document has just been moved or deleted: try again.")


def find_records(hub: Hub, docs: Iterable[str | int], dataset: str | None = None) -> tuple[str, list[int]]:
    """Their dataset and their numbers. Each is looked for in the dataset of the first."""
    numbers = []
    for doc in docs:
        found = find(hub, str(doc), dataset)
        if found.record is None:
            raise UsageError(f"{doc} is no record of the corpus: `kh explain {doc}` says why.")
        dataset = found.dataset
        numbers.append(found.record)
    return hub.choose_dataset(dataset), numbers


def _candidates(rows: list[KeyMatch]) -> str:
    return ", ".join(dict.fromkeys(f"{row.record_id or 'skipped'} (in {row.dataset}/{row.source})" for row in rows))


def keys_meant(hub: Hub, text: str) -> list[tuple[SourceRef | None, str]]:
    """The key as typed, in any source; and a path from the working directory, in the folder that holds it."""
    text = unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode())
    if text.lower().startswith(("http://", "https://")):
        from kh_core.sources.web.page_lists import forms_of

        keys = [text, normalise(text)]
        for dataset in hub.datasets:
            form, secrets = forms_of(hub, dataset, [text])[text], Secrets(hub, dataset)
            keys += [normalise(secrets.hide(url)) for url in (form.plain, form.apart)]
        return [(None, key) for key in dict.fromkeys(keys)]
    meant: list[tuple[SourceRef | None, str]] = [(None, text.removeprefix("./"))]
    path = typed_path(text).parent.resolve() / Path(text).name
    if path.is_absolute() and (Path(text).is_absolute() or not sql.by_key.all(hub.knowledge, key=meant[0][1])):
        for ref in hub.sources():
            if isinstance(source := hub.source(ref), FolderSource):
                root = (hub.home / typed_path(source.folder)).resolve()
                if path.is_relative_to(root):
                    meant.append((ref, path.relative_to(root).as_posix()))
    return meant


def marks_meant(hub: Hub, text: str, dataset: str | None) -> list[bytes]:
    sources = [ref for ref in {*source_status.states(hub), *hub.deleted} if dataset in (None, ref.dataset)]
    return [
        mark
        for source, key in keys_meant(hub, text)
        for ref in ([source] if source else sources)
        for mark in (hub.marker(ref.dataset).path(ref.name, key), hub.marker(ref.dataset).url(key))
    ]


def find_source(hub: Hub, name: str, dataset: str | None, known_to_catalog: bool = True) -> SourceRef:
    refs = {*hub.sources(), *(() if known_to_catalog else source_status.states(hub))}
    matches = sorted((ref for ref in refs if name in (ref.name, str(ref)) and dataset in (None, ref.dataset)), key=str)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UsageError(f"Source {name} is in several datasets ({', '.join(map(str, matches))}): add --dataset.")
    raise UsageError(
        f"There is no source {name}: choose from {', '.join(sorted(ref.name for ref in refs)) or 'none yet'}."
    )
