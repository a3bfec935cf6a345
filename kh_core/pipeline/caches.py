"""Clears the conversions, vectors and corrections that nothing uses, and the versions whose time is up."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from kh_core.base.errors import UsageError
from kh_core.convert.transforms import Transforms
from kh_core.db.knowledge import corrections as corrections_sql
from kh_core.db.knowledge import upkeep as sql
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub

KEEP_UNUSED = timedelta(days=30)


def clear_unused(hub: Hub, dataset: str) -> Counter[str]:
    """Clears what has lain unused for long enough, and at once what the dataset's transforms have not seen."""
    history = hub.datasets[dataset].history
    where = {"dataset": dataset, "keep": KEEP_UNUSED, "history": None if history == "forever" else history}
    with corpus_lock(hub.knowledge, dataset):
        sql.expire_versions.run(hub.knowledge, **where)
        corrections_sql.expire.run(hub.knowledge, **where)
        sql.note_unused.run(hub.knowledge, **where)
        if tag := _tag(hub, dataset):
            sql.expire_untransformed.run(hub.knowledge, dataset=dataset, tag=tag)
        conversions = sql.clear_conversions.one(hub.knowledge, **where)
        sql.clear_references.run(hub.knowledge, **where)
        vectors = sql.clear_vectors.run(hub.knowledge, **where)
    return Counter(conversions_cleared=conversions, vectors_cleared=vectors)


def clear_untransformed(hub: Hub, dataset: str) -> None:
    """Clears the texts that have been redone, since they hold what the transforms now remove."""
    if (tag := _tag(hub, dataset)) and sql.has_untransformed.one(hub.knowledge, dataset=dataset, tag=tag):
        clear_unused(hub, dataset)


def _tag(hub: Hub, dataset: str) -> str | None:
    """None also where their code cannot be found, which the sources' own runs report."""
    references = hub.datasets[dataset].transforms
    with suppress(UsageError):
        return Transforms(references, hub.home).tag if references else None
    return None
