"""A workspace map as it is stored between listings. A prefix may be a document's name, so marks stand for the paths."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from psycopg.types.json import Jsonb

from kh_core.base.keys import name_of
from kh_core.db.knowledge import widening as sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.workspace_map import WorkspaceMap, enclosing


class Prefix(NamedTuple):
    workspaces: list[str]
    above: list[str]
    """The paths that it lies under, the longest first."""
    name: str
    """Its last segment."""
    is_dropped: bool = False
    """The map no longer has it, but that may be an accident."""


class MarkedMap:
    def __init__(self, hub: Hub, ref: SourceRef) -> None:
        self._knowledge, self._where = hub.knowledge, ref.where
        marker = hub.marker(ref.dataset)
        self.mark = lru_cache(4096)(lambda path: marker.path("", path).hex())
        stored = sql.marked_map.first(hub.knowledge, **ref.where) or {}
        self.prefixes = {mark: Prefix(*fields) for mark, fields in stored.get("prefixes", {}).items()}
        self._is_file: bool = stored.get("is_file", True)
        self.is_away = False
        """Whether the map was in a file, which this listing did not find."""

    def follow(self, listed: WorkspaceMap, unseen: Sequence[str]) -> None:
        """Takes over a listing's map. A prefix still counts if it went with the map's file, or for a typing error."""
        self.is_away = self._is_file and listed.origin is None
        self._is_file = self.is_away or listed.origin == "file"
        before, self.prefixes = self.prefixes, {}
        for path, workspaces in ({"": listed.base} | listed.prefixes).items():
            above = list(map(self.mark, enclosing(path)))[1:]
            self.prefixes[self.mark(path)] = Prefix(workspaces, above, self.mark(name_of(path)))
        unmatched = {self._outer(self.prefixes[self.mark(path)]) for path in listed.vacant(unseen)}
        self.prefixes |= {
            mark: prefix._replace(is_dropped=True)
            for mark, prefix in before.items()
            if self.is_away or (mark not in self.prefixes and self._outer(prefix) in unmatched)
        }

    def store(self) -> None:
        stored = Jsonb({"is_file": self._is_file, "prefixes": self.prefixes})
        sql.keep_map.run(self._knowledge, map=stored, **self._where)

    def _outer(self, prefix: Prefix) -> str | None:
        return next((mark for mark in prefix.above if mark in self.prefixes), None)

    @property
    def is_divided(self) -> bool:
        return len(self.prefixes) > 1

    def path_of(self, key: str) -> str:
        """The longest prefix that matches a key, which is empty if none does."""
        return next((path for path in enclosing(key) if self.mark(path) in self.prefixes), "")

    def prefix_of(self, key: str | None, known: bytes | None = None) -> str:
        """The mark of a text's prefix: the one that it is `known` to be from, or else that of its key."""
        return known.hex() if known else self.mark(self.path_of(key or ""))

    def position(self, key: str) -> tuple[str, frozenset[str]]:
        """The marks of a key's prefix, and of the names of the folders between that and the file."""
        path = self.path_of(key)
        return self.mark(path), frozenset(map(self.mark, filter(None, key[len(path) :].split("/")[:-1])))

    def narrower(self, position: tuple[str, frozenset[str]]) -> frozenset[str]:
        """The prefixes from which a text falls to this position: those inside its own, and those moved into it."""
        own, folders = position
        inside, named = self._indexes
        return frozenset(inside[own]).union(*(named[name] for name in folders)) - {own}

    @cached_property
    def _indexes(self) -> tuple[defaultdict[str, list[str]], defaultdict[str, list[str]]]:
        """The prefixes under each path, and those of each name."""
        inside, named = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for mark, prefix in self.prefixes.items():
            named[prefix.name].append(mark)
            for path in prefix.above:
                inside[path].append(mark)
        return inside, named
