"""The process that records a command's syncs in Dagster and then ends, so that the command need not load Dagster.

A report that it misses stays in the database, for the next reporter or the daemon.
"""

import fcntl
import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

_FOLLOW_AFTER_SECONDS = 10.0
_NICENESS = 10


@contextmanager
def reporting(home: Path, run_id: str) -> Iterator[None]:
    """Has the sync inside recorded: afterwards if it is short, and while it runs if it is long."""
    follower = threading.Timer(_FOLLOW_AFTER_SECONDS, _start, [home, run_id])
    follower.daemon = True
    follower.start()
    try:
        yield
    finally:
        follower.cancel()
        _start(home)


def _command(home: Path) -> list[str]:
    # -P keeps the working folder's files from being taken for modules.
    return [sys.executable, "-P", "-m", "kh_app.reporter", str(home.resolve())]


def _has_turn(turn: IO[str]) -> bool:
    try:
        fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _start(home: Path, *run_ids: str) -> None:
    """Of the reporters that follow no run, one has the turn. It inherits the lock, as its standard input."""
    with suppress(OSError):  # as in a read-only container, where the daemon records the run
        (home / ".kh").mkdir(mode=0o700, exist_ok=True)
        with (home / ".kh" / "reporter.log").open("a") as log, (home / ".kh" / "reporter.lock").open("a") as turn:
            if run_ids or _has_turn(turn):
                command = [*_command(home), *run_ids]
                process = subprocess.Popen(command, stdin=turn, stdout=log, stderr=log, start_new_session=True)
                threading.Thread(target=process.wait, daemon=True).start()


def wait(home: Path) -> None:
    """Waits until the syncs that have ended are recorded."""
    with suppress(OSError), (home / ".kh" / "reporter.lock").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)


def stop(home: Path, patience: float = 30.0) -> None:
    """Gives the hub's reporters some seconds to finish, and ends those that have not."""
    import psutil

    ours = _command(home)[1:]
    found = [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [])[1:5] == ours]

    def is_at_work(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + patience
    while (found := list(filter(is_at_work, found))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in found:
        with suppress(psutil.Error):
            process.kill()


def _report(home: Path, followed: list[str]) -> None:
    from kh_app.dagster_setup.launcher import Launcher
    from kh_core.hub.hub import Hub, Services
    from kh_core.sync import reports

    with Hub.unattended(home, Services()) as hub:
        launcher, tried = Launcher(hub), set[str]()
        launcher.record(followed)
        while not followed:
            # A command that ends from here on starts a reporter of its own, and an earlier one's report is seen.
            fcntl.flock(sys.stdin, fcntl.LOCK_UN)
            waiting = [run_id for run_id in reports.finished(hub) if run_id not in tried]
            if not waiting or not _has_turn(sys.stdin):
                return
            tried.update(waiting)
            launcher.record(waiting)


def main() -> None:
    os.nice(_NICENESS)
    gc.set_threshold(200_000, 20, 100)
    from kh_core.control.steps import without_details
    from kh_core.db.embedded.servers import Embedded

    Embedded.may_start = False  # whoever stopped the servers, or deleted the hub, meant it
    try:
        _report(Path(sys.argv[1]), sys.argv[2:])
    except Exception as error:
        sys.exit(f"{datetime.now(UTC):%F %T} A sync is not yet recorded in Dagster. {without_details(error)}")
    gc.freeze()  # spares the collection at exit


if __name__ == "__main__":
    main()
