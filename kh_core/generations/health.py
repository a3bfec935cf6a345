"""Checks of what has been indexed. They name records by number only."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from kh_core.catalog.recipe import AUTO
from kh_core.db.knowledge import health as sql
from kh_core.db.knowledge import partitions as partitions_sql
from kh_core.db.locks import corpus_lock
from kh_core.db.queries import Select
from kh_core.generations import languages, writing
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub

LEAST_RECALL = 0.9


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    summary: str
    figures: dict[str, Any] = field(default_factory=dict)


def coverage(hub: Hub, generation: Generation) -> Check:
    """A record that was published a moment ago is not held against the generation."""
    with corpus_lock(hub.knowledge, generation.dataset, shared=True):
        behind = writing.all_behind(hub.knowledge, generation.number, generation.dataset)
        refused = set(sql.ever_staged.all(hub.knowledge, fingerprint=generation.fingerprint,
                                  conversions=[record.conversion_id for record in behind]))  # fmt: skip
    records = [record.id for record in behind if record.conversion_id in refused]
    summary = f"The model refuses records {records[:20]}." if records else "Every record is covered."
    return Check("every_record_covered", not records, summary, {"uncovered": len(records)})


def recall_of(hub: Hub, generation: int) -> float:
    """The share of the exact ten nearest that search finds, for a sample of the generation's own vectors."""
    queries = sql.sample_vectors.all(hub.knowledge, generation=generation, count=25)
    return fmean(
        [sql.recall.one(hub.knowledge, generation=generation, query=query) for query in queries if query] or [1]
    )


def index_recall(hub: Hub, generations: Sequence[Generation]) -> Check:
    recalls = {f"generation {generation.number}": recall_of(hub, generation.number) for generation in generations}
    worst = min(recalls.values(), default=1.0)
    remedy = "" if worst >= LEAST_RECALL else " `kh maintain` rebuilds a poor index."
    return Check("index_recall", worst >= LEAST_RECALL, f"Recall against exact search is {worst:.2f}.{remedy}", recalls)


def _count_faults(hub: Hub, generations: Sequence[Generation], faulty: Select[int], what: str) -> Check:
    records = [record for g in generations for record in faulty.all(hub.knowledge, generation=g.number)]
    summary = f"Records {records[:20]} have {what}: run `kh maintain`." if records else f"No record has {what}."
    return Check(faulty.name, not records, summary, {"records": len(records)})


def no_chunk_without_a_vector(hub: Hub, generations: Sequence[Generation]) -> Check:
    return _count_faults(hub, generations, sql.no_chunk_without_a_vector, "chunks without a vector or terms")


def no_orphan(hub: Hub, generations: Sequence[Generation]) -> Check:
    return _count_faults(hub, generations, sql.no_orphan, "chunks, vectors or terms that belong to no document")


def mend(hub: Hub, generation: Generation) -> int:
    """Takes damaged records out of a generation, for the next catch-up to write them afresh."""
    with corpus_lock(hub.knowledge, generation.dataset):
        records = [
            record
            for faulty in (sql.no_chunk_without_a_vector, sql.no_orphan)
            for record in faulty.all(hub.knowledge, generation=generation.number)
        ]
        writing.compare_all_next_time(hub.knowledge, generation.number)
        sql.recount.run(hub.knowledge, dataset=generation.dataset)
        if records:
            writing.remove(hub.knowledge, generation.number, records)
            for step in (sql.drop_strays, sql.forget_term_counts, sql.count_terms_again):
                step.run(hub.knowledge, generation=generation.number, records=records)
    return len(records)


def language_coverage(hub: Hub) -> Check:
    """Judged on a sample. Text in a language that the recipe lacks is found, but not by its other word forms."""
    stemmed = set(partitions_sql.languages.all(hub.knowledge))
    shares: dict[str, float] = {}
    for name, dataset in hub.datasets.items():
        if (covered := dataset.recipe.language) != [AUTO]:
            for language, share in languages.shares(languages.sample(hub, name)).items():
                if language not in covered and (language in stemmed or "simple" not in covered):
                    shares[f"{name}: {language}"] = round(share, 2)
    large = sorted(label for label, share in shares.items() if share > 0.2)
    summary = (
        f"Over a fifth of a dataset is in a language that its recipe lacks ({'; '.join(large)}): add it to "
        "`language` (or `simple`, where Postgres has no stemmer for it), or set that to `auto`."
        if large
        else "The recipes cover the corpus's languages."
    )
    return Check("language_coverage", not large, summary, shares)
