"""How a command, Python or the watcher launches a run."""

from functools import cache
from typing import TYPE_CHECKING
from uuid import uuid4

from kh_core.control.planner import Launch, RunEnd
from kh_core.control.work import INGEST, Task
from kh_core.hub.hub import Hub

if TYPE_CHECKING:
    from kh_app.dagster_setup.launcher import Launcher


def in_this_process(hub: Hub, as_guest: bool = False) -> Launch:
    """Launches runs here. Dagster takes longer to load than a small sync to run, so a sync is reported to it."""

    @cache
    def launcher() -> "Launcher":
        from kh_app.dagster_setup.launcher import Launcher

        return Launcher(hub, as_guest)

    def launch(task: Task) -> RunEnd:
        if task.kind is not INGEST:
            return launcher().launch(task)
        from kh_app.reporter import reporting
        from kh_core.sync.steps import run_and_report

        with reporting(hub.home, run_id := str(uuid4())):
            return run_and_report(hub, task, run_id)

    return launch
