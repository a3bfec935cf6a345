"""Keeps the stored interests in step with the catalog."""

from psycopg.types.json import Jsonb

from kh_core.catalog.model import Dataset
from kh_core.db.knowledge import interests as sql
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub


def register(hub: Hub) -> None:
    """What an interest granted goes at once if it is removed or reworded, or no longer names the feed."""
    knowledge, datasets = hub.knowledge, hub.datasets
    given = {name: _rows(name, dataset) for name, dataset in datasets.items()}
    for name in sql.unregistered.all(knowledge, interests=Jsonb([row for rows in given.values() for row in rows])):
        rows = given.get(name, [])
        where = {"dataset": name, "interests": Jsonb(rows)}
        with corpus_lock(knowledge, name):
            sql.forget_reworded.run(knowledge, **where)
            sql.forget_verdicts.run(knowledge, **where)
            changed = sql.register.all(knowledge, **where)
            sql.forget_unseen.run(knowledge, interests=changed)
            sql.regrant_matches.run(knowledge, interests=changed)
            sifted = datasets[name].sifted if name in datasets else []
            sql.tidy.run(knowledge, dataset=name, sifted=sifted, is_unused=not rows)


def _rows(name: str, dataset: Dataset) -> list[dict[str, object]]:
    feeds = dataset.feeds
    return [
        {
            "dataset": name,
            "workspace": workspace,
            "name": interest,
            "about": settings.about[interest].text,
            "threshold": settings.threshold_of(interest),
            "sources": (sources := settings.sources_of(interest)),
            "feeds": [source for source in sources if source in feeds],
            "judge": dataset.enrichment.model if dataset.enrichment and settings.judge else None,
        }
        for workspace, settings in dataset.interests.items()
        for interest in settings.about
    ]
