"""Between a Dagster step and a step of ours: options in, metadata and errors out."""

from collections.abc import Callable
from datetime import datetime
from typing import Protocol, TypeVar

import dagster as dg
from pydantic import Field

from kh_assets import naming, private_api, waits
from kh_assets.naming import Naming
from kh_assets.private_api import Context
from kh_core.control import steps
from kh_core.control.results import Figures, StepResult, Work, carry_out
from kh_core.hub.hub import Hub
from kh_core.runs import queue
from kh_core.runs.run import Options, Paused, Run

Result = TypeVar("Result")


class SyncConfig(dg.Config):
    retry_failed: bool = Field(default=False, description="Try failed documents again, whatever their backoff.")
    reingest: bool = Field(default=False, description="Fetch and convert everything again. A backfill always does.")
    now: bool = Field(default=False, description="Do not wait for the night window.")


def options_of(context: Context, config_of: str | None = None) -> Options:
    """Reads a run's options from its tags, and from the config of the op named `config_of`."""
    tags = context.run.tags
    config = SyncConfig(**waits.config_of(context.run, config_of or ""))
    backfill = tags.get(naming.BACKFILL_TAG)
    reingest = config.reingest or backfill is not None
    return Options(
        automatic=naming.AUTOMATIC_TAG in tags,
        listed=naming.LISTED_TAG in tags,
        retry_failed=config.retry_failed,
        reingest=reingest,
        now=config.now,
        nightly=not config.now and (reingest or naming.NIGHTLY_TAG in tags),
        backfill=backfill,
        spans_processes=private_api.spans_processes(context),
    )


class _Opener(Protocol):
    def open(self) -> Hub: ...


def redacting_errors(resource: _Opener, work: Callable[[Hub], Result]) -> Result:
    """Does the work, and turns an error into one sentence that names no document, since Dagster keeps it for good."""
    try:
        return work(resource.open())
    except Paused:
        raise
    except Exception as error:
        failure = steps.without_details(error)
    raise _failure(str(failure), failure.exit_status)


def tag_run(context: Context, hub: Hub) -> None:
    """Tags a run that was launched by hand as this hub's."""
    if naming.HUB_TAG not in context.run.tags:
        private_api.add_tags(context, {naming.HUB_TAG: queue.hub_id(hub)})


def step(
    context: Context, names: Naming, place: tuple[str, str], work: Work, options: Options, last: bool = True
) -> Figures:
    """Gives the work's figures, or ends the run if the work is put off. `place` is a dataset and a lane."""

    def perform(hub: Hub) -> StepResult:
        tag_run(context, hub)

        def on_sleep(until: datetime | None) -> None:
            waits.note_backfills(names, context.instance, hub)
            waits.announce_sleep(context, until)

        return carry_out(Run(hub, *place, options, on_sleep=on_sleep), context.run.run_id, work, last)

    result = redacting_errors(names.hub(context), perform)
    if result.error:
        raise _failure(result.error, result.exit_status)
    if result.put_off:
        raise waits.cancellation(context, result.put_off, result.wait)
    waits.announce(context, result.wait)
    return result.figures


def _failure(error: str, exit_status: int) -> dg.Failure:
    return dg.Failure(error, metadata={"exit_status": exit_status}, allow_retries=False)


def with_rates(figures: Figures, *names: str) -> Figures:
    """Adds the first name's rate. Every name is given, even as nought, so that its plot has no gaps."""
    counted = {name: figures.get(name, 0) for name in names}
    rate = round(counted[names[0]] / max(figures["seconds"], 0.01), 1)
    return {**counted, f"{names[0]}_per_second": rate, **figures}
