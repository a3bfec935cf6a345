"""The steps of a run that syncs one source, each with the figures that Dagster shows for it."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial

import psycopg

from kh_core.answers.stage import find_pairs, publish_with_pairs
from kh_core.base.errors import HubError
from kh_core.control.planner import RunEnd
from kh_core.control.results import Figures, StepResult, Work, carry_out
from kh_core.control.work import Task
from kh_core.generations import generations
from kh_core.generations.spending import Spending, with_cost
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import failures, sync
from kh_core.runs.run import Run
from kh_core.sources import source_status
from kh_core.sync import reports

_INTERRUPTED = StepResult(put_off="The command was interrupted.")


def totals(hub: Hub, ref: SourceRef) -> Figures:
    documents, served, spending = source_status.of_source(hub, ref), source_status.served(hub, ref), Spending(hub)
    figures = {
        "total_documents": sum(documents[state] for state in source_status.STATES),
        "total_searchable": served[ref].documents if ref in served else 0,
        "total_failed": documents["failed"],
        "total_held": documents["held"],
        "total_chunks": served[ref].chunks if ref in served else 0,
        "total_tokens": spending.tokens[ref.dataset, ref.name],
    }
    cost = spending.cost(ref.dataset, ref.name)
    return figures if cost is None else {**figures, "total_cost": round(cost, 6)}


def _failures(run: Run) -> Figures:
    failed = failures.failed_records(run.hub.knowledge, run.dataset, run.lane)
    return {"failed": len(failed), "failed_records": failed[:200]}


def _convert(run: Run) -> Figures:
    return {**sync.extract_markdown(run), **_failures(run)}


def _embed(run: Run) -> Figures:
    run.after_wave = lambda: run.count(Counter(pairs=find_pairs(run)["pairs"]))
    return with_cost({"tokens": 0, **sync.embed_chunks(run)}, generations.active(run.hub, run.dataset))


def _publish(run: Run) -> Figures:
    figures: Figures = dict(publish_with_pairs(run))
    figures = totals(run.hub, run.ref) | figures
    return figures | _failures(run) | {"generation": generations.active(run.hub, run.dataset).number}


STEPS: dict[str, Work] = {
    "source_documents": sync.list_documents,
    "extracted_markdown": _convert,
    "chunks": sync.split_into_chunks,
    "embeddings": _embed,
    "search_index": _publish,
}
"""In order, under the names of their assets."""


def run_and_report(hub: Hub, task: Task, dagster_run_id: str) -> RunEnd:
    """Does every step in this process, and stores each result for Dagster to record."""
    start = partial(Run, hub, task.lane.dataset, task.lane.name, replace(task.options, publishes=True))
    reports.begin(start(), dagster_run_id)
    for number, (step, work) in enumerate(STEPS.items(), 1):
        result = _INTERRUPTED
        try:
            result = carry_out(start(), dagster_run_id, work, last=number == len(STEPS))
        finally:
            with suppress(HubError, psycopg.Error):  # with the server away, the report ends as that of a dead worker
                reports.add_step(hub, dagster_run_id, step, result, last=number == len(STEPS) or result.ends_the_run)
        if result.ends_the_run:
            break
    return RunEnd(dagster_run_id, result.error, result.exit_status)
