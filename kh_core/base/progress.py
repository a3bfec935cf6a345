"""Progress on standard error, for whoever is waiting at a terminal. Silent until a command turns it on."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LINE_EVERY = 10.0
_shown = False
_showing = threading.Lock()


def show() -> None:
    global _shown
    _shown = True


def say(message: str) -> None:
    if _shown:
        print(message, file=sys.stderr)


@contextmanager
def task(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work done. A task that is part of another shows nothing."""
    if not _showing.acquire(blocking=False):
        yield lambda _: None
        return
    try:
        with _display(label, total) as advance:
            yield advance
    finally:
        _showing.release()


@contextmanager
def _display(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    if _shown and total != 0 and sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, speed_estimate_period=120
        ) as bar:
            line = bar.add_task(label, total=total)
            yield lambda amount: bar.advance(line, amount)
        return

    done, started = 0, time.monotonic()
    reported = started

    def advance(amount: int) -> None:
        nonlocal done, reported
        done, now = done + amount, time.monotonic()
        if total and done and now - reported >= _LINE_EVERY:
            reported = now
            left = timedelta(seconds=round((now - started) * max(total - done, 0) / done))
            say(f"{label}: {done:,} of {total:,}, {left} left")

    yield advance
