"""Groups logged questions by what they are about."""

from collections.abc import Sequence

import numpy as np

from kh_core.answers.alike import unrelated_cosine
from kh_core.base import progress
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import search_log as sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub

_LEAST_NEARNESS = 0.5
"""Looser than for approved answers, which must ask the same: one new document can answer all of a group."""


def groups_of(hub: Hub, dataset: str, queries: Sequence[str]) -> list[list[int]]:
    """Gives each group's places in `queries`. A query joins the nearest group's first, so that no chain drifts away.

    Raises HubError if the model is needed and fails.
    """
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
    nearness = (np.inner(vectors, vectors) - unrelated) / max(1 - unrelated, 1e-6)
    groups: dict[int, list[int]] = {}
    for place, near in enumerate(nearness):
        nearest = max(groups, key=near.__getitem__, default=place)
        groups.setdefault(nearest if near[nearest] >= _LEAST_NEARNESS else place, []).append(place)
    return list(groups.values())
