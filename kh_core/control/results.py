"""How a step ended, as plain data that names no document. Dagster shows it at once, or from a report."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from kh_core.base.errors import HubError
from kh_core.control import steps, waiting
from kh_core.control.waiting import Wait
from kh_core.runs.run import Paused, Run, WindowClosed

Figures = dict[str, Any]
Work = Callable[[Run], Mapping[str, Any]]


@dataclass(frozen=True)
class StepResult:
    figures: Figures = field(default_factory=dict)
    wait: Wait | None = None
    """The work that it left for the night."""
    put_off: str | None = None
    """Why it stopped with nothing wrong."""
    error: str | None = None
    exit_status: int = 0

    @property
    def ends_the_run(self) -> bool:
        return bool(self.put_off or self.error)


def carry_out(run: Run, dagster_run_id: str, work: Work, last: bool = True) -> StepResult:
    place, started = (run.dataset, run.lane), time.monotonic()
    try:
        figures = {**steps.perform(run, dagster_run_id, work, last), "seconds": round(time.monotonic() - started, 2)}
    except WindowClosed as pause:
        return StepResult(put_off=str(pause), wait=waiting.put_off(run.hub, place, str(pause)))
    except Paused as pause:
        return StepResult(put_off=str(pause))
    except HubError as error:
        return StepResult(error=str(error), exit_status=error.exit_status)
    # An automatic run may have done the light work and left the heavy.
    return StepResult(figures, waiting.in_lane(run.hub, place) if last and run.options.automatic else None)
