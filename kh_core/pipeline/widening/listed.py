"""Applies the rule to a listing's plan, where a text is known by its bytes or by the name of a file that has gone."""

from collections import Counter, defaultdict

from kh_core.base.keys import name_of
from kh_core.db.knowledge import widening as sql
from kh_core.db.knowledge.widening import File
from kh_core.pipeline.widening.holds import Holds, places_by_input, readers_of
from kh_core.pipeline.widening.marked_map import MarkedMap
from kh_core.sources.files.workspace_map import WorkspaceMap
from kh_core.sources.former_names import FormerNames
from kh_core.sources.reader import Reader


class Widenings:
    """What a plan would widen. Working that out writes nothing."""

    def __init__(self, reader: Reader, listed: WorkspaceMap, names: FormerNames | None) -> None:
        hub, ref = reader.hub, reader.ref
        self._knowledge, self._where, self._listed = hub.knowledge, ref.where, listed
        self.map = MarkedMap(hub, ref)
        self.map.follow(listed, reader.unseen)
        files = sql.planned.all(hub.knowledge, only_waiting=not self.map.is_divided, **ref.where)
        self._holds = Holds(hub, ref, self.map, files)
        self._leaving = sql.leaving.all(hub.knowledge) if self.map.is_divided else []
        self._gone = defaultdict[str, set[str]](set)
        for left in self._leaving:
            if left.has_gone:
                self._gone[name_of(left.key)].add(self.map.prefix_of(left.key, left.left_prefix))
        inputs = [file.input_mark for file in files if file.input_mark and self._holds.narrower[file.key]]
        self._places = places_by_input(hub, ref.dataset, {ref.name, *(names.sources if names else ())}, inputs)
        self._holds.decide(self._origins)

    def _origins(self, file: File) -> tuple[set[str], set[str]]:
        places = self._places[file.input_mark]
        prefixes = {self.map.prefix_of(place.key, place.prefix) for place in places}
        if file.id is None:
            prefixes |= self._gone[name_of(file.key)]
        # A file waits through its edits, unless it goes back to a text that was at home under its prefix.
        if file.left_prefix and not (file.is_edited and self.map.prefix_of(file.key) in prefixes):
            prefixes.add(file.left_prefix.hex())
        return prefixes, readers_of(places)

    def notes(self) -> list[str]:
        paths = {self.map.mark(path): f"the prefix '{path}/'" for path in self._listed.prefixes}
        left = (hold.left_prefix or "" for hold in self._holds.found.values() if hold.withheld)
        return [
            f"Files whose text has left {prefix} gain no workspace until the map is mended or the change is approved: "
            f"there are {count:,}."
            for prefix, count in Counter(paths.get(mark, "a prefix that the map has lost") for mark in left).items()
        ]

    def hold_known(self) -> bool:
        """Comes before the plan is carried out, so that a moved text is not open even within the transaction."""
        self.map.store()
        if self._leaving:
            sql.remember.run(
                self._knowledge,
                inputs=[left.input_mark for left in self._leaving],
                prefixes=[bytes.fromhex(self.map.prefix_of(left.key, left.left_prefix)) for left in self._leaving],
                conversions=[left.conversion_id for left in self._leaving],
                **self._where,
            )
        return self._holds.store(lambda file: file.id is not None)

    def hold_new(self) -> bool:
        return self._holds.store(lambda file: file.id is None)
