"""The library as a curator reads it: questions that mean the same together, with their rival answers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kh_core.answers.questions import differ
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge.answers import Alike, ListedPair
from kh_core.db.queries import Connection

STATES = ("review", "candidate", "promoted", "dismissed")
"""Most urgent first."""


class Group(NamedTuple):
    pairs: list[ListedPair]

    @property
    def standing(self) -> list[ListedPair]:
        """A dismissed pair is no rival, and nor is that of a record which is superseded or has expired."""
        return [pair for pair in self.pairs if not (pair.state == "dismissed" or pair.superseded or pair.expired)]

    @property
    def disagrees(self) -> bool:
        return differ(pair.answer for pair in self.standing)


def groups(
    knowledge: Connection,
    dataset: str,
    states: Sequence[str],
    record: int | None = None,
    limit: int | None = None,
    offset: int = 0,
    disagreeing: bool = False,
) -> list[Group]:
    """Lists, whole, the groups with a pair in one of these states. Dismissed pairs are left out unless asked for."""
    members = sql.members.all(knowledge, dataset=dataset, states=list(states), record=record)
    leaders = _leaders({member.id: member.first for member in members}, sql.alike.all(knowledge, dataset=dataset))
    wanted = sorted({leaders[member.id] for member in members if member.is_wanted})
    page = slice(offset, None if limit is None else offset + limit)
    if not disagreeing:
        return _read(knowledge, leaders, set(wanted[page]))
    sizes = Counter(leaders.values())
    several = _read(knowledge, leaders, {leader for leader in wanted if sizes[leader] > 1})
    return [group for group in several if group.disagrees][page]


def count_disagreeing(knowledge: Connection, dataset: str) -> int:
    return len(groups(knowledge, dataset, STATES[:3], disagreeing=True))


def _leaders(firsts: dict[int, int], alike: Iterable[Alike]) -> dict[int, int]:
    """The first pair of each pair's group. A question must be like that one, or small steps would join anything."""
    earlier = defaultdict[int, set[int]](set)
    for link in alike:
        if link.pair_id in firsts and link.other_id in firsts:
            one, other = sorted((firsts[link.pair_id], firsts[link.other_id]))
            earlier[other].add(one)
    leaders: dict[int, int] = {}
    for first in sorted(set(firsts.values())):
        leaders[first] = min((each for each in earlier.get(first, ()) if leaders.get(each) == each), default=first)
    return {pair: leaders[first] for pair, first in firsts.items()}


def _read(knowledge: Connection, leaders: dict[int, int], wanted: set[int]) -> list[Group]:
    chosen = {pair: leader for pair, leader in leaders.items() if leader in wanted}
    pairs = sql.listed.all(knowledge, pairs=list(chosen), groups=list(chosen.values()))
    return [Group(list(together)) for _, together in groupby(pairs, attrgetter("group"))]
