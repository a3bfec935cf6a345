"""An export, read through the reader's functions and from one snapshot."""

from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kh_core.base import progress
from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import export as sql
from kh_core.db.knowledge.export import Changes, ExportedChunk, ExportedRecord
from kh_core.db.private_files import replacing_privately
from kh_core.db.queries import Connection
from kh_core.operations.export.formats import WRITERS, Row
from kh_core.search.library import Library
from kh_core.search.searcher import Access

_RECORDS_AT_ONCE = 2000


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What to export. `allowed` limits it to some workspaces, and `since` to the changes after a cursor."""

    dataset: str | None = None
    allowed: Sequence[str] | None = None
    since: str | None = None
    records: bool = False
    vectors: bool = False

    @property
    def columns(self) -> list[str]:
        fields = (ExportedRecord if self.records else ExportedChunk)._fields
        return ["change", *(name for name in fields if self.vectors or name != "embedding")]


@dataclass(frozen=True)
class Exported:
    cursor: str
    """The `since` of the next export, or of `changes`."""
    rows: int = 0
    added: int = 0
    """This and the next two count records."""
    changed: int = 0
    removed: int = 0


def export(library: Library, path: Path, selection: Selection) -> Exported:
    """Writes the file whole or not at all, and so that only its owner can read it."""
    write = WRITERS.get(path.suffix.lower())
    if write is None:
        raise UsageError(f"The file's name must end in {' or '.join(WRITERS)}, which chooses the format.")
    if selection.records and selection.vectors:
        raise UsageError("Vectors belong to chunks, so ask for records or for vectors, and not both.")

    def from_one_snapshot(knowledge: Connection, access: Access) -> Exported:
        reading = _Reading(knowledge, access, selection)
        with replacing_privately(path) as file, knowledge.transaction(), closing(reading.rows()) as rows:
            sql.see_one_moment.run(knowledge)
            write(file, selection.columns, rows)
        return Exported(str(reading.cursor), **reading.counts)

    try:
        return library.call(from_one_snapshot, selection.dataset, selection.allowed)
    except OSError as error:
        raise HubError(f"Cannot write the export ({error.strerror}): check its folder and the disk.") from None


class _Reading:
    """Follows the changes to their end, a page at a time."""

    def __init__(self, knowledge: Connection, access: Access, selection: Selection) -> None:
        self._knowledge, self._access, self._selection = knowledge, access, selection
        self.cursor, self.counts = selection.since, Counter[str]()

    def rows(self) -> Generator[Row, None, None]:
        more = True
        with progress.task("Exporting", None) as advance:
            while more:
                page = sql.changes.one(self._knowledge, since=self.cursor, limit=_RECORDS_AT_ONCE, **self._access)
                yield from self._rows_of(page)
                self.cursor, more = page.cursor, page.more
                advance(len(page.added) + len(page.changed))

    def _rows_of(self, page: Changes) -> Generator[Row, None, None]:
        removed = [] if self._selection.since is None else page.removed
        self.counts.update(rows=len(removed), added=len(page.added), changed=len(page.changed), removed=len(removed))
        yield from ({"change": "removed", "id": number} for number in removed)

        query, changed = sql.records if self._selection.records else sql.chunks, set(page.changed)
        wanted = {"ids": page.added + page.changed, "vectors": self._selection.vectors}
        fields = self._selection.columns[1:]
        with closing(query.stream(self._knowledge, **wanted, **self._access)) as found:
            for row in found:
                self.counts["rows"] += 1
                change = "changed" if row.id in changed else "added"
                yield {"change": change} | {name: getattr(row, name) for name in fields}
