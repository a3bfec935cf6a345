"""Groups logged questions by what they are about."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kh_core.answers.alike import unrelated_cosine
from kh_core.base import progress
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import search_log as sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub

_LEAST_NEARNESS = 0.55
"""Looser than for approved answers, which must ask the same: one new document can answer all of a group.
It was chosen on half of COVID-QA's judged pairs of questions."""


def groups_of(hub: Hub, dataset: str, queries: Sequence[str]) -> list[list[int]]:
    """Gives each group's places in `queries`. Raises HubError if the model is needed and fails."""
    if len(queries) < 2:
        return [[place] for place in range(len(queries))]
    active = generations.active(hub, dataset)
    model, where = hub.model(active.recipe.embedding), {"dataset": dataset, "fingerprint": active.fingerprint}
    logged = dict(sql.vectors.all(hub.knowledge, queries=list(queries), **where))
    vectors = []
    with progress.task("Grouping questions", len(queries)) as advance:
        for query in queries:
            vectors.append(np.asarray(logged.get(query) or model.embed_query(query)))
            advance(1)
    if (unrelated := answers_sql.unrelated.first(hub.knowledge, dataset=dataset, space=active.space)) is None:
        unrelated = unrelated_cosine(model)
    return grouped((np.inner(vectors, vectors) - unrelated) / max(1 - unrelated, 1e-6))


def grouped(nearness: NDArray[np.float64]) -> list[list[int]]:
    """Joins the two groups whose members are nearest on average, until none are near enough.

    So no chain drifts away, and no vague question gathers all that touch on it.
    """
    between, groups = nearness.copy(), [[place] for place in range(len(nearness))]
    np.fill_diagonal(between, -np.inf)
    while between.max() >= _LEAST_NEARNESS:
        kept, taken = sorted(divmod(int(between.argmax()), len(groups)))
        sizes = [len(groups[kept]), len(groups[taken])]
        between[kept] = between[:, kept] = np.average(between[[kept, taken]], 0, sizes)
        between[taken] = between[:, taken] = -np.inf
        groups[kept], groups[taken] = groups[kept] + groups[taken], []
    return list(filter(None, groups))
