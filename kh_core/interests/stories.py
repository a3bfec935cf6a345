"""Gathers what is new for each workspace's next digest, with the entries that tell one story together."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from kh_core.db.knowledge import digests as sql
from kh_core.db.knowledge.digests import News, RecentEntry
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.relevance.vectors import Embedder, Matrix, matrix

_SAME_STORY = 0.75  # the likeness of two openings, where unrelated texts have 0
_DAYS = 3
_REMEMBERED = 2000  # entries
_AT_ONCE = 500


class Story(NamedTuple):
    first_document: int
    day: date | None
    """That of the digest which has told it, if any has."""


def gather(hub: Hub, generation: Generation, documents: list[int]) -> int:
    """Adds those of the documents that are news to a workspace, and counts them. The caller holds the corpus lock."""
    knowledge = hub.knowledge
    if not (news := sql.news.all(knowledge, documents=documents)):
        return 0
    told = sql.told_copies.all(knowledge, records=list({each.record_id for each in news}))
    stories = {(copy.workspace, copy.record_id): Story(copy.story, copy.day) for copy in told}
    for each in news:
        # A change is news again, unless its story is still waiting to be told.
        if each.is_change and (place := (each.workspace, each.record_id)) in stories and stories[place].day:
            stories[place] = Story(each.document_id, None)
    entries = [each for each in news if each.feed and (each.workspace, each.record_id) not in stories]
    stories |= _Likenesses(hub, generation, entries).stories()
    chosen = [stories.setdefault((each.workspace, each.record_id), Story(each.document_id, None)) for each in news]
    sql.add_items.run(
        knowledge,
        generation=generation.number,
        workspaces=[each.workspace for each in news],
        documents=[each.document_id for each in news],
        stories=[story.first_document for story in chosen],
        days=[story.day for story in chosen],
        changed=[each.document_id for each in news if each.is_change],
    )
    return len(news)


class _Likenesses:
    """An entry joins a recent story whose first entry opens much as it does, unless its own feed is among the tellers.

    Each workspace's stories are made of its own entries alone.
    """

    def __init__(self, hub: Hub, generation: Generation, entries: Sequence[News]) -> None:
        self._hub, self._generation = hub, generation
        self._where = {"dataset": generation.dataset, "generation": generation.number, "space": generation.space}
        self._new, self._recent = defaultdict[str, list[News]](list), defaultdict[str, list[RecentEntry]](list)
        for entry in entries:
            self._new[entry.workspace].append(entry)
        asked = {"workspaces": list(self._new), "feeds": hub.datasets[generation.dataset].feeds}
        for recent in sql.recent_stories.all(hub.knowledge, days=_DAYS, limit=_REMEMBERED, **asked, **self._where):
            self._recent[recent.workspace].append(recent)

    def stories(self) -> dict[tuple[str, int], Story]:
        """By workspace and record."""
        mixed = [name for name in self._new if len({entry.feed for entry in self._all(name)}) > 1]
        if not mixed:
            return {}
        records = list({entry.record_id for name in mixed for entry in self._all(name)})
        openings = dict(sql.openings.stream(self._hub.knowledge, records=records, **self._where))
        unrelated = Embedder(self._hub, self._generation).of_unrelated()
        floor = max(float(np.median(unrelated @ unrelated.T)), 0)
        least = floor + _SAME_STORY * (1 - floor)
        return {(name, record): story for name in mixed for record, story in self._join(name, openings, least).items()}

    def _all(self, workspace: str) -> list[RecentEntry | News]:
        return [*self._recent[workspace], *self._new[workspace]]

    def _join(self, workspace: str, openings: dict[int, bytes], least: float) -> dict[int, Story]:
        entries = [entry for entry in self._all(workspace) if entry.record_id in openings]
        if not entries:
            return {}
        recent = [entry for entry in entries if isinstance(entry, RecentEntry)]
        alike = _earlier_alike(matrix([openings[entry.record_id] for entry in entries]), len(recent), least)
        of_record: dict[int, Story] = {}
        tellers = defaultdict[Story, set[bytes | None]](set)
        opened: dict[int, Story] = {}  # by the place of its first entry
        for place, entry in enumerate(entries):
            if isinstance(entry, RecentEntry):
                story = Story(entry.story, entry.day)
            else:
                near = (opened[earlier] for earlier in alike[place] if earlier in opened)
                joined = next((each for each in near if entry.feed not in tellers[each]), None)
                story = of_record.setdefault(entry.record_id, joined or Story(entry.document_id, None))
            if not tellers[story]:
                opened[place] = story
            tellers[story].add(entry.feed)
        return of_record


def _earlier_alike(vectors: Matrix, first_new: int, least: float) -> dict[int, list[int]]:
    """For the place of each new entry, those of the entries before it that are alike, the nearest first."""
    alike = defaultdict[int, list[int]](list)
    for start in range(first_new, len(vectors), _AT_ONCE):
        first, end = max(start - _REMEMBERED, 0), start + _AT_ONCE
        likeness = vectors[start:end] @ vectors[first:end].T
        rows, columns = np.nonzero(np.tril(likeness >= least, start - first - 1))
        order = np.argsort(-likeness[rows, columns], kind="stable")
        for place, earlier in zip((rows[order] + start).tolist(), (columns[order] + first).tolist(), strict=True):
            alike[place].append(earlier)
    return alike
