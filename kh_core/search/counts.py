"""A library for a server, which is asked for the same lists again and again."""

import threading
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

from kh_core.db.knowledge.reading import Group, MetadataField
from kh_core.search.library import Library

Row = TypeVar("Row")
Allowed = Sequence[str] | None
_MOST_LISTS = 256


class LibraryWithCounts(Library):
    """Keeps each list that counts a reader's documents, until the change log says that those have changed."""

    def __init__(self, home: Path | None = None) -> None:
        super().__init__(home, for_readers=True)
        self._lock = threading.Lock()
        self._lists: dict[tuple[str, str | None, str], tuple[str, list[Any]]] = {}

    def sources(self, dataset: str | None = None, allowed: Allowed = None) -> list[Group]:
        return self._kept(super().sources, dataset, allowed)

    def workspaces(self, dataset: str | None = None, allowed: Allowed = None) -> list[Group]:
        return self._kept(super().workspaces, dataset, allowed)

    def fields(self, dataset: str | None = None, allowed: Allowed = None) -> list[MetadataField]:
        return self._kept(super().fields, dataset, allowed)

    def _kept(
        self, count: Callable[[str | None, Allowed], list[Row]], dataset: str | None, allowed: Allowed
    ) -> list[Row]:
        # A cursor names the generation, and the last commit that changed what this reader sees. It is read first, so
        # a commit that comes in between only makes the list newer than its cursor.
        cursor, key = self.changes(None, dataset, allowed, limit=1).cursor, (count.__name__, dataset, repr(allowed))
        counted_at, rows = self._lists.get(key, ("", []))
        if counted_at != cursor:
            rows = count(dataset, allowed)
        with self._lock:
            self._lists.pop(key, None)  # the least recently used come first
            self._lists[key] = cursor, rows
            if len(self._lists) > _MOST_LISTS:
                del self._lists[next(iter(self._lists))]
        return deepcopy(rows)
