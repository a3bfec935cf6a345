"""The rule itself: given where files' texts are known from, which workspaces each must wait for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import widening as sql
from kh_core.db.knowledge.widening import File, Place
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline.widening.marked_map import MarkedMap
from kh_core.sources.files.workspace_map import enclosing


class Hold(NamedTuple):
    left_prefix: str | None = None
    withheld: list[str] = []  # noqa: RUF012


class Holds:
    def __init__(self, hub: Hub, ref: SourceRef, marked: MarkedMap, files: Sequence[File]) -> None:
        self._knowledge, self._where, self._map, self._files = hub.knowledge, ref.where, marked, files
        narrower = cache(marked.narrower)
        self.narrower = {file.key: narrower(marked.position(file.key)) for file in files}
        """For each key, the prefixes whose texts must not gain by it."""
        self.found: dict[str, Hold] = {}

    def decide(self, origins: Callable[[File], tuple[Iterable[str], Collection[str]]]) -> None:
        """`origins` gives the prefixes that a file's text is known under, and the workspaces that it has already."""
        exposed = [file for file in self._files if self.narrower[file.key]]
        for file in exposed:
            self._hold(file, *origins(file))
        # A folder that came with such a text is the restricted one under a new name, so all that is new in it waits.
        arrivals = [file for file in exposed if file.has_arrived and file.key not in self.found]
        if self.found and arrivals:
            folders = self._new_folders()
            for file in arrivals:
                self._hold(file, [folders[path] for path in enclosing(file.key) if path in folders], origins(file)[1])

    def _hold(self, file: File, prefixes: Iterable[str], readers: Collection[str]) -> None:
        own = self._map.prefixes[self._map.prefix_of(file.key)]
        # While the map's file is away, the gain is only put off until it returns.
        given = {*file.workspaces, *(own.workspaces if own.is_dropped else ())}.difference(readers)
        gains = {
            prefix: given.difference(self._map.prefixes[prefix].workspaces)
            for prefix in sorted(self.narrower[file.key].intersection(prefixes))
        }
        if any(gains.values()):
            strictest = max(gains, key=lambda prefix: len(gains[prefix]))
            self.found[file.key] = Hold(strictest, sorted(gains[strictest].intersection(file.workspaces)))

    def _new_folders(self) -> dict[str, str]:
        """For each waiting file, the outermost folder around it that serves nothing yet, with the prefix it is from."""
        in_question = [file.id for file in self._files if file.id and file.has_arrived]
        keys = sql.open_keys.all(self._knowledge, but=in_question, **self._where)
        in_use = {path for folder in {key.rpartition("/")[0] for key in keys} for path in enclosing(folder)}
        folders = {}
        for key, hold in self.found.items():
            prefix = self._map.path_of(key)
            new = [path for path in enclosing(key) if len(prefix) < len(path) < len(key) and path not in in_use]
            if new and hold.left_prefix:
                folders[new[-1]] = hold.left_prefix
        return folders

    def store(self, chosen: Callable[[File], bool] = lambda _: True) -> bool:
        """Sets and lifts the holds of the chosen files, and says whether any changed."""
        changes = [
            {"id": file.id, "key": file.key, **hold._asdict()}
            for file in filter(chosen, self._files)
            if (hold := self.found.get(file.key, Hold()))
            != (file.left_prefix and file.left_prefix.hex(), file.withheld)
        ]
        return bool(changes and sql.withhold.run(self._knowledge, holds=Jsonb(changes), **self._where))


def places_by_input(
    hub: Hub, dataset: str, sources: Collection[str], inputs: list[bytes] | None = None
) -> defaultdict[bytes | None, list[Place]]:
    """Where the hub has known these inputs, or else all inputs, in a source and under its other names."""
    found = defaultdict[bytes | None, list[Place]](list)
    if inputs != []:
        for place in sql.places.all(hub.knowledge, dataset=dataset, sources=list(sources), inputs=inputs):
            found[place.input_mark].append(place)
    return found


def readers_of(places: Iterable[Place]) -> set[str]:
    return {name for place in places for name in place.readers}
