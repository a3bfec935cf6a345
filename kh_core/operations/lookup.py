"""From what a person types to the record that they mean."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kh_core.base import naming
from kh_core.base.errors import HubError, UsageError
from kh_core.base.naming import Doc
from kh_core.base.urls import normalise
from kh_core.catalog.file import typed_path
from kh_core.catalog.sources.files import FolderSource
from kh_core.db.knowledge import corpus as sql
from kh_core.db.knowledge import crawl as crawl_sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge import supplied as supplied_sql
from kh_core.db.knowledge.corpus import KeyMatch
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources import source_status
from kh_core.sources.web.secrets import Secrets


class NotFound(HubError):
    pass


class Unnumbered(UsageError):
    """A key could mean several documents, and some are puts that have no number until their `sources` are listed."""

    def __init__(self, key: str, sources: set[SourceRef]) -> None:
        super().__init__(f"{key} could be any of several documents, some not yet synced: `kh ingest` numbers them.")
        self.sources = sources


@dataclass(frozen=True)
class Found:
    dataset: str
    record: int | None
    """None for a skipped file."""
    document: int | None = None
    link: bytes | None = None
    """The mark of a key that is no document yet: a URL that a crawl has reached, or a put that no sync has met."""
    is_put: bool = False


def find(hub: Hub, doc: Doc, dataset: str | None = None, deleted_too: bool = False) -> Found:
    """The document that a name means. Digits that are one document's number and another's key are refused."""
    number, key = naming.read(doc)
    row = sql.record.first(hub.knowledge, id=number) if number is not None and abs(number) < 2**63 else None
    numbered = Found(row.dataset, row.id) if row and dataset in (None, row.dataset) else None
    if key is not None and (number is None or _is_key(hub, key, dataset)):
        if numbered and not _has_key(hub, numbered, key, dataset):
            raise UsageError(
                f"{key} is both a record's number and a document's key, so say which: "
                f"{naming.in_command(number)} or {naming.in_command(None, key)}."
            )
        return numbered or _find_key(hub, key, dataset, deleted_too)
    if numbered is None:
        raise NotFound(f"There is no record {number}: `kh documents` lists them.")
    return numbered


def _is_key(hub: Hub, key: str, dataset: str | None) -> bool:
    """One that was deleted or withdrawn counts too, or a command that is run twice would turn to another document."""
    try:
        _find_key(hub, key, dataset, deleted_too=True)
    except NotFound:
        return is_withdrawn(hub, key, dataset)
    except UsageError:  # it is the key of several
        pass
    return True


def _has_key(hub: Hub, found: Found, key: str, dataset: str | None) -> bool:
    """Whether the key means this record and no other."""
    with suppress(NotFound, UsageError):
        return _find_key(hub, key, dataset, deleted_too=True).record == found.record
    return False


def is_withdrawn(hub: Hub, key: str, dataset: str | None) -> bool:
    return bool(sources_sql.blocked.all(hub.knowledge, marks=marks_meant(hub, key, dataset)))


def _find_key(hub: Hub, text: str, dataset: str | None, deleted_too: bool) -> Found:
    rows = [
        row
        for source, key in keys_meant(hub, text)
        for row in sql.by_key.all(hub.knowledge, key=key)
        if source in (None, SourceRef(row.dataset, row.source)) and dataset in (None, row.dataset)
    ]
    if deleted_too and (put := _find_put(hub, text, dataset, has_rivals=bool(rows))):
        return put
    if not rows and deleted_too:
        rows = sql.deleted_by_mark.all(hub.knowledge, marks=(marks := marks_meant(hub, text, dataset)))
        if not rows and (link := crawl_sql.link.first(hub.knowledge, marks=marks)):
            return Found(link.dataset, None, link=link.key_mark)
    if not rows:
        raise NotFound(f"No document has the key {text}: `kh documents` lists them, and `kh explain` may say why.")
    if len({(row.dataset, row.record_id) for row in rows}) > 1 and any(row.id for row in rows):
        raise UsageError(f"{text} could be any of these, so say which: {_candidates(rows)}.")
    return Found(rows[0].dataset, rows[0].record_id, rows[0].id)


def _find_put(hub: Hub, text: str, dataset: str | None, has_rivals: bool) -> Found | None:
    """A page that was added again goes with the document that has its URL."""
    keys = [key for source, key in keys_meant(hub, text) if source is None]
    puts = supplied_sql.unlisted.all(hub.knowledge, keys=keys, dataset=dataset)
    puts = [put for put in puts if not (put.is_page and has_rivals)]
    if len({put.mark for put in puts}) + has_rivals > 1:
        raise Unnumbered(text, {SourceRef(put.dataset, put.source) for put in puts})
    return Found(puts[0].dataset, None, link=puts[0].mark, is_put=True) if puts else None


def find_copy(hub: Hub, record: int, source: str, key: str, allowed: Iterable[str]) -> int:
    """The id of a record's copy, as a reader who is limited to some workspaces names it."""
    if found := sql.visible_copy.first(hub.knowledge, record=record, source=source, key=key, allowed=list(allowed)):
        return found
    raise NotFound("That document has just been moved or deleted: try again.")


def find_records(hub: Hub, docs: Iterable[Doc], dataset: str | None = None) -> tuple[str, list[int]]:
    """Their dataset and their numbers. Each is looked for in the dataset of the first."""
    numbers = []
    for doc in docs:
        found = find(hub, doc, dataset)
        if found.record is None:
            explain = f"kh explain {naming.in_command(None, naming.read(doc).key or '')}"
            raise UsageError(f"{doc} is no record of the corpus: `{explain}` says why.")
        dataset = found.dataset
        numbers.append(found.record)
    return hub.choose_dataset(dataset), numbers


def _candidates(rows: list[KeyMatch]) -> str:
    def named(row: KeyMatch) -> str:
        name = naming.in_command(row.record_id) if row.record_id else "a skipped file"
        return f"{name} (in {row.dataset}/{row.source})"

    return ", ".join(dict.fromkeys(map(named, rows)))


def keys_meant(hub: Hub, text: str) -> list[tuple[SourceRef | None, str]]:
    """The key as typed, in any source; and a path from the working directory, in the folder that holds it."""
    typed = text.encode(errors="backslashreplace").decode()
    text = unicodedata.normalize("NFC", typed)  # as a file's key is, whereas a row's or a put's stays as it was given
    if text.lower().startswith(("http://", "https://")):
        from kh_core.sources.web.page_lists import forms_of

        keys = [typed, text, normalise(text)]
        for dataset in hub.datasets:
            form, secrets = forms_of(hub, dataset, [text])[text], Secrets(hub, dataset)
            keys += [normalise(secrets.hide(url)) for url in (form.plain, form.apart)]
        return [(None, key) for key in dict.fromkeys(keys)]
    meant: list[tuple[SourceRef | None, str]] = [(None, key) for key in (typed, text.removeprefix("./"))]
    path = typed_path(text).parent.resolve() / Path(text).name
    is_path = Path(text).is_absolute() or text.startswith("./")
    if is_path or not any(sql.by_key.all(hub.knowledge, key=key) for _, key in meant):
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
    known = {*hub.sources(), *(() if known_to_catalog else source_status.states(hub))}
    refs = sorted((ref for ref in known if dataset in (None, ref.dataset)), key=str)
    matches = [ref for ref in refs if name in (ref.name, str(ref))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise UsageError(f"Source {name} is in several datasets ({', '.join(map(str, matches))}): add --dataset.")
    names = ", ".join(sorted(ref.name for ref in refs)) or "none yet"
    raise UsageError(f"There is no source {name}{f' in {dataset}' if dataset else ''}: choose from {names}.")
