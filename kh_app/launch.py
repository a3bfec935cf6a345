"""How a command, Python, HTTP or the watcher starts a run: in its own process, or a sync in a child."""

import gc
import os
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kh_app import tuning
from kh_app.commands.output import tell
from kh_core.control.planner import Launch, RunEnd
from kh_core.control.startup import prepare_for_writing
from kh_core.control.steps import without_details
from kh_core.control.work import INGEST, Task
from kh_core.hub.hub import Hub, Services, SourceRef
from kh_core.operations import syncing

if TYPE_CHECKING:
    from kh_app.dagster_setup.launcher import Launcher

Starter = Literal["command", "python", "http", "watcher"]


def in_this_process(hub: Hub, started_by: Starter = "command") -> Launch:
    """Dagster takes longer to load than a small sync to run, so only the other jobs run in it."""

    @cache
    def launcher() -> "Launcher":
        from kh_app.dagster_setup.launcher import Launcher

        return Launcher(hub, as_guest=started_by == "python")

    def launch(task: Task) -> RunEnd:
        from kh_core.sync.reports import run_and_report

        return run_and_report(hub, task, started_by) if task.kind is INGEST else launcher().launch(task)

    return launch


def start_sync(home: Path, ref: SourceRef, started_by: Starter) -> subprocess.Popen[str]:
    """Syncs a source in a child, so that no model stays in memory here, and prints whatever needs attention."""
    child = subprocess.Popen(
        # -P keeps the working folder's files from being taken for modules.
        [sys.executable, "-P", "-m", __name__, str(home), str(ref), started_by],
        env={name: value for name, value in os.environ.items() if name != "KH_SERVE_TOKENS"} | {"KH_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # what a library prints may name a document
        text=True,
        process_group=0,  # Ctrl-C would cancel its run, and keep the source waiting for an hour
    )

    def relay() -> None:
        if (said := child.communicate()[0].strip()) or child.returncode:
            tell(said or f"The sync of {ref} ended with status {child.returncode}: `kh ingest` will show why.")

    threading.Thread(target=relay, daemon=True).start()
    return child


def _sync(home: Path, ref: SourceRef, started_by: Starter) -> str | None:
    """Gives what needs attention, if anything does."""
    with Hub.unattended(home, Services()) if started_by == "watcher" else Hub(home) as hub:
        prepare_for_writing(hub)
        launch = in_this_process(hub, started_by)
        if started_by == "watcher":
            syncing.sync_changed(hub, launch, ref)
            return None
        (result,) = syncing.ingest(hub, launch, [ref]).sources
        return result.attention()


def _child(home: str, source: str, started_by: Starter) -> int:
    tuning.for_a_quick_start()
    # The parent hears only the one sentence below. Whatever else is printed goes the way of standard error.
    with os.fdopen(os.dup(1), "w") as parent:
        os.dup2(2, 1)
        try:
            parent.write(_sync(Path(home), SourceRef.parse(source), started_by) or "")
        except Exception as error:
            parent.write(f"The sync of {source} failed. {without_details(error)}")
            return 1
    gc.freeze()  # spares the collection at exit
    return 0


if __name__ == "__main__":
    sys.exit(_child(*sys.argv[1:]))  # type: ignore[arg-type]
