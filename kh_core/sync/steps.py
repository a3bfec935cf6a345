"""The five steps of a sync. Dagster's assets and the in-process driver both run them from this table."""

from collections import Counter
from typing import NamedTuple

from kh_core.answers.stage import find_pairs, publish_with_pairs
from kh_core.catalog.sources.rows import PushSource
from kh_core.control.results import Figures, Work
from kh_core.control.steps import archive_pushes
from kh_core.generations import generations
from kh_core.generations.spending import with_cost
from kh_core.hub.hub import Hub, SourceRef
from kh_core.interests.stage import score_after_sync
from kh_core.pipeline import failures, sync
from kh_core.runs.run import Run
from kh_core.sources import source_status


class Step(NamedTuple):
    work: Work
    description: str
    plotted: tuple[str, ...] = ()
    """The figures that are shown even when they are nought. The first also gets a rate."""


def figures_of(hub: Hub, ref: SourceRef, totals: source_status.Totals) -> Figures:
    """Those of the whole source, and not only of what one sync did."""
    figures = {
        **totals.documents,
        "total_documents": totals.total,
        "total_searchable": totals.searchable,
        "total_failed": totals.documents["failed"],
        "total_held": totals.documents["held"],
        "total_chunks": totals.chunks,
        "total_unembedded": totals.unembedded,
        "total_tokens": totals.tokens,
    } | _failures(hub, ref)
    return figures if totals.cost is None else {**figures, "total_cost": round(totals.cost, 6)}


def _failures(hub: Hub, ref: SourceRef) -> Figures:
    failed = failures.failed_records(hub.knowledge, ref.dataset, ref.name)
    return {"failed": len(failed), "failed_records": failed[:200]}


def _convert(run: Run) -> Figures:
    return {**sync.extract_markdown(run), **_failures(run.hub, run.ref)}


def _follow_words(run: Run) -> None:
    """Nothing here needs the vectors, which may be hours away. The one job is Python's and the other Postgres's."""
    jobs = [lambda: run.count(Counter(pairs=find_pairs(run)["pairs"]))]
    if run.ref in run.hub.sources(lambda source: isinstance(source, PushSource)):
        jobs.append(lambda: archive_pushes(run))
    run.in_threads(lambda job: job(), jobs, len(jobs), stoppable=False)


def _embed(run: Run) -> Figures:
    run.after_wave = lambda: _follow_words(run)
    return with_cost({"tokens": 0, **sync.embed_chunks(run)}, generations.active(run.hub, run.dataset))


def _publish(run: Run) -> Figures:
    figures: Figures = {**publish_with_pairs(run), **score_after_sync(run)}
    figures |= figures_of(run.hub, run.ref, source_status.totals(run.hub, [run.ref])[run.ref])
    return figures | {"generation": generations.active(run.hub, run.dataset).number}


STEPS = {
    "source_documents": Step(
        sync.list_documents,
        "What the source holds, compared with the last listing. Moves are matched here, and nothing is deleted.",
    ),
    "extracted_markdown": Step(
        _convert,
        "New and changed documents as Markdown, cached by content and converter. One that fails, fails alone.",
        ("converted", "cached", "pages"),
    ),
    "chunks": Step(
        sync.split_into_chunks,
        "The Markdown split along its structure, with heading paths, pages and BM25 terms. Held work is left out.",
        ("chunks", "documents"),
    ),
    "embeddings": Step(
        _embed, "A vector for each chunk whose exact text this model has not embedded before.", ("embedded", "tokens")
    ),
    "search_index": Step(
        _publish,
        "The source's changes and removals, published into the live generations. Readers see the old or the new.",
        ("published", "removed", "chunks_added", "chunks_removed"),
    ),
}
"""In order, under the names of their assets."""
FIRST, *_, LAST = STEPS
