"""Finds the promoted questions that are alike though their words differ, so that their answers are compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import combinations, groupby
from operator import attrgetter, itemgetter
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from kh_core.base.batches import batches_of
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge.answers import Comparable
from kh_core.db.locks import corpus_lock
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from kh_core.embed.model import Model

_UNRELATED = ("When are orchards pruned?", "Who approves an invoice?", "Which chord opens this song?")
_LEAST_NEARNESS = 0.7
"""Below this, the SQL function `likeness` finds no questions alike that differ in their words."""
_NEIGHBOURS = 5
_BLOCK = 256
_CELL, _CELLS_SEARCHED = 1000, 8
"""Questions are sorted into cells of about this size, and each is compared with those in the cells nearest to it."""


class _Near(NamedTuple):
    pair: int
    others: dict[int, float]


def unrelated_cosine(model: "Model") -> float:
    """Some models give a high cosine to any two texts, so nearness is measured from this."""
    vectors = [model.embed_query(question) for question in _UNRELATED]
    return max(0.0, fmean(float(one @ other) for one, other in combinations(vectors, 2)))


def compare(hub: Hub, generation: Generation) -> None:
    """Compares each question that has a new vector with those around it. Raises if the model is needed and fails."""
    knowledge, where = hub.knowledge, {"dataset": generation.dataset, "space": generation.space}
    if not sql.has_uncompared.one(knowledge, **where):
        return
    if (unrelated := sql.unrelated.first(knowledge, **where)) is None:
        unrelated = unrelated_cosine(hub.model(generation.recipe.embedding))
        sql.note_unrelated.run(knowledge, unrelated=unrelated, **where)
    families = groupby(sql.comparable.all(knowledge, **where), attrgetter("family"))
    found = (near for _, family in families for near in _nearest(list(family), unrelated))
    for batch in batches_of(found, lambda _: 1, 2000):
        with corpus_lock(knowledge, generation.dataset, shared=True):
            sql.note_alike.run(
                knowledge,
                space=generation.space,
                compared=[near.pair for near in batch],
                pairs=[near.pair for near in batch for _ in near.others],
                others=[other for near in batch for other in near.others],
                nearness=[nearness for near in batch for nearness in near.others.values()],
            )


def _nearest(family: Sequence[Comparable], unrelated: float) -> Iterator[_Near]:
    """The neighbours of each new question, apart from those in the same words, which need no vector to be grouped."""
    if not (new := [place for place, question in enumerate(family) if not question.is_compared]):
        return
    import numpy as np

    from kh_core.relevance.vectors import matrix

    vectors = matrix([question.embedding for question in family])
    wordings = np.array([question.wording for question in family])
    least = unrelated + _LEAST_NEARNESS * (1 - unrelated)
    found = defaultdict[int, dict[int, float]](dict)
    for seekers, members in _cells(vectors, np.array(new)):
        theirs = vectors[members].T
        for block in np.split(seekers, range(_BLOCK, len(seekers), _BLOCK)):
            cosines = vectors[block] @ theirs
            is_near = (cosines > least) & (wordings[block, None] != wordings[members])
            for row in np.flatnonzero(is_near.any(axis=1)):
                near = np.flatnonzero(is_near[row])
                for column in near[np.argsort(-cosines[row, near])[:_NEIGHBOURS]]:
                    nearness = float(cosines[row, column] - unrelated) / (1 - unrelated)
                    found[block[row]][family[members[column]].id] = nearness
    for place in new:
        yield _Near(family[place].id, dict(nlargest(_NEIGHBOURS, found[place].items(), itemgetter(1))))


def _cells(vectors: "NDArray[Any]", new: "NDArray[Any]") -> "Iterator[tuple[NDArray[Any], NDArray[Any]]]":
    """For each cell, the new questions that search it, and its members. Each forms around one of the questions."""
    import numpy as np

    centres = vectors[::_CELL]
    blocks = np.split(vectors, range(_BLOCK, len(vectors), _BLOCK))
    nearest = np.concatenate([np.argsort(-block @ centres.T)[:, :_CELLS_SEARCHED].copy() for block in blocks])
    searched = nearest[new]
    for cell in np.unique(searched):
        yield new[(searched == cell).any(axis=1)], np.flatnonzero(nearest[:, 0] == cell)
