"""A document's versions, as operators name and read them."""

from kh_core.base import naming
from kh_core.base.errors import HubError
from kh_core.db.knowledge import corpus as sql
from kh_core.db.knowledge.reading import Version
from kh_core.hub.hub import Hub
from kh_core.operations.documents import find_to_read, not_served
from kh_core.operations.lookup import NotFound
from kh_core.search.history import Difference
from kh_core.search.library import Library


class History:
    """Where copies have each had a past of their own, it is that of the copy or the number that was named."""

    def __init__(self, hub: Hub, library: Library, doc: naming.Doc, dataset: str | None) -> None:
        self._hub, self._library, self._doc = hub, library, doc
        self.found = found = find_to_read(hub, doc, dataset)
        copies = sql.copies.all(hub.knowledge, record=None, document=found.document)
        self._key = copies[0].key if copies else None
        self._number = (found.record if copies else naming.read(doc).record) or 0

    def versions(self) -> list[Version]:
        if (versions := self._library.versions(self._number, self.found.dataset, key=self._key)) is None:
            raise not_served(self._hub, str(self._doc), self.found)
        return versions

    def text(self, version: int | None, at: str | None = None) -> tuple[int, str]:
        """Gives the version's number and its Markdown."""
        record = self._library.document(self._number, self.found.dataset, version=version, at=at, key=self._key)
        if record is None:
            raise self._no_such_version()
        return record["version"], record["markdown"]

    def difference(self, old: int, new: int) -> Difference:
        if (difference := self._library.difference(self._number, old, new, self.found.dataset, key=self._key)) is None:
            raise self._no_such_version()
        return difference

    def _no_such_version(self) -> HubError:
        first, *_ = versions = self.versions()
        return NotFound(
            f"Record {self.found.record} has no such version. It has {len(versions):,}, of which the oldest is number "
            f"{first.version}, served from {first.served_from.isoformat(timespec='seconds')}: `kh history` lists them."
        )
