"""Guards a restricted folder that was renamed.

Its prefix in the workspace map then matches nothing, and its files fall to a broader one. They gain no workspace
from that until the map is mended or someone approves.
"""

from collections.abc import Iterable
from posixpath import dirname

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import vacated as sql
from kh_core.sources.files.workspace_map import WorkspaceMap, enclosing, lies_under
from kh_core.sources.reader import Reader


def _by_enclosing_path(prefixes: Iterable[str]) -> dict[str, str]:
    """For each path that any of the prefixes lies under, one of them."""
    return {path: prefix for prefix in sorted(prefixes) for path in enclosing(prefix)}


class Guard:
    """Made from a listing's plan before that is carried out, and applied afterwards, in the same transaction."""

    def __init__(self, reader: Reader, workspace_map: WorkspaceMap) -> None:
        self._knowledge, self._map = reader.hub.knowledge, workspace_map
        self._marker = reader.hub.marker(reader.ref.dataset)
        self._where = {"dataset": reader.ref.dataset, "source": reader.ref.name}
        self._prefixes = {self._mark(prefix): prefix for prefix in workspace_map.prefixes}
        self._left: dict[str, str] = {}
        """For each key that comes under guard, the prefix that it has left."""
        self._vacant = set(workspace_map.vacant(reader.unseen))
        self._arrivals = sql.arrivals.all(self._knowledge) if self._prefixes else []
        if self._vacant and self._arrivals:
            self._add_leavers()
        self._add_neighbours()

    def _mark(self, prefix: str) -> bytes:
        """A prefix may be a document's name, which is not stored with other documents."""
        return self._marker.path("", prefix)

    def _add_leavers(self) -> None:
        former = sql.former_places.all(self._knowledge, **self._where)
        emptied, lost_from = set[str](), set[str]()
        for file in former:
            for prefix in filter(self._vacant.__contains__, enclosing(file.key)):
                emptied.add(prefix)
                if file.new_key and not self._is_meant(prefix, file.key, file.new_key):
                    self._left.setdefault(file.new_key, prefix)
                elif not file.new_key and not file.was_missing:
                    lost_from.add(prefix)
        # A file that was also edited looks new. It is taken for one of them if it falls to a broader prefix.
        folders = {dirname(file.key) for file in former}
        for_new_folders, for_known_folders = _by_enclosing_path(emptied), _by_enclosing_path(lost_from)
        for key, is_new in self._arrivals:
            candidates = for_known_folders if dirname(key) in folders else for_new_folders
            if is_new and (left := candidates.get(self._map.prefix_of(key))):
                self._left[key] = left

    def _is_meant(self, prefix: str, old_key: str, new_key: str) -> bool:
        """Whether a file went to the same place under another prefix that the map names beside the one it left."""
        under = self._map.prefix_of(new_key)
        return not lies_under(prefix, under) and dirname(old_key)[len(prefix) :] == dirname(new_key)[len(under) :]

    def _add_neighbours(self) -> None:
        """Whatever arrives in the renamed folder is as restricted as the files that were in it."""
        guarded = sql.guarded.all(self._knowledge, keys=[], **self._where)
        standing = {row.key: self._prefixes[row.left_prefix] for row in guarded if row.left_prefix in self._prefixes}
        folders = {self._top_folder(key): prefix for key, prefix in (standing | self._left).items()}
        folders.pop(None, None)
        for key, _ in self._arrivals if folders else ():
            if (folder := self._top_folder(key)) in folders:
                self._left.setdefault(key, folders[folder])

    def _top_folder(self, key: str) -> str | None:
        """The first folder below the key's prefix, if it lies in one."""
        end = key.find("/", len(self._map.prefix_of(key)) + 1)
        return key[:end] if end > 0 else None

    def apply(self) -> tuple[bool, list[str]]:
        """Sets and lifts guards. Says whether any changed, and gives notes for the operator."""
        changes, counts = [], dict[str, int]()
        vacant_below = _by_enclosing_path(self._vacant)
        for row in sql.guarded.all(self._knowledge, keys=list(self._left), **self._where):
            under = self._mark(prefix := self._map.prefix_of(row.key))
            # A prefix that was replaced by another which matches nothing, as by a typing error, is not mended.
            stands = self._prefixes.get(row.left_prefix or b"", vacant_below.get(prefix))
            stands = stands if row.under_prefix == under else None
            left = self._left.get(row.key, stands)
            withheld = [] if left is None else [w for w in row.workspaces if w not in self._map.prefixes[left]]
            if withheld and left is not None:
                counts[left] = counts.get(left, 0) + 1
            if (withheld, mark := self._mark(left or "")) != (row.withheld, row.left_prefix) or row.key in self._left:
                marks = {"left_prefix": mark.hex(), "under_prefix": under.hex()}
                changes.append({"id": row.id, "withheld": withheld, **marks})
        if changes:
            sql.withhold.run(self._knowledge, guards=Jsonb(changes), **self._where)
        notes = [
            f"Files that left the prefix '{prefix}/' gain no workspace until the map is mended or the change is "
            f"approved: there are {count:,}."
            for prefix, count in counts.items()
        ]
        return bool(changes), notes
