"""Finds the promoted questions that are alike though their words differ, so that their answers are compared."""

from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from operator import attrgetter
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge.answers import Comparable
from kh_core.db.locks import corpus_lock
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.runs.run import batches_of

if TYPE_CHECKING:
    from kh_core.embed.model import Model

_UNRELATED = ("When are orchards pruned?", "Who approves an invoice?", "Which chord opens this song?")
_LEAST_NEARNESS = 0.7
"""Below this, the SQL function `likeness` finds no questions alike that differ in their words."""
_NEIGHBOURS = 5
_BLOCK = 256


class _Near(NamedTuple):
    pair: int
    others: dict[int, float]


def unrelated_cosine(model: "Model") -> float:
    """Some models give a high cosine to any two texts, so nearness is measured from this."""
    vectors = [model.embed_query(question) for question in _UNRELATED]
    return max(0.0, fmean(float(one @ other) for one, other in combinations(vectors, 2)))


def compare(hub: Hub, generation: Generation) -> None:
    """Compares each question that has a new vector with all the others. Raises if the model is needed and fails."""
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

    # Postgres sends a halfvec as four bytes of header, and then its values.
    vectors = np.array([np.frombuffer(question.embedding, ">f2", offset=4) for question in family], np.float32)
    wordings = np.array([question.wording for question in family])
    least = unrelated + _LEAST_NEARNESS * (1 - unrelated)
    for start in range(0, len(new), _BLOCK):
        block = new[start : start + _BLOCK]
        for place, cosines in zip(block, vectors[block] @ vectors.T, strict=True):
            near = np.flatnonzero((cosines > least) & (wordings != wordings[place]))
            best = near[np.argsort(-cosines[near])[:_NEIGHBOURS]]
            others = {family[other].id: float(cosines[other] - unrelated) / (1 - unrelated) for other in best}
            yield _Near(family[place].id, others)
