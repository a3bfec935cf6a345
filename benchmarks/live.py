"""Times how soon `kh ui` serves a change, and what it costs when idle: `python -m benchmarks.live HUB`.

HUB is one that the race kept. This edits some of its files, and gives it a push source.
"""

import random
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean, median

import click
import psutil
import yaml

import knowledge_hub as kh
from benchmarks import hub as driven
from benchmarks.corpus import markdown_files
from benchmarks.environments import PROGRAMS
from benchmarks.options import FOLDER
from benchmarks.process import BenchmarkError
from benchmarks.report import table
from kh_core.hub.hub import Hub
from kh_core.runs import queue

BURST, BURST_GAP_SECONDS = 30, 0.1
Change = Callable[[str], None]
"""Makes a change that brings this word."""


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120, every: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"{what} took over {seconds:g} seconds.")
        time.sleep(every)


@contextmanager
def running_ui(home: Path) -> Iterator[psutil.Process]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([PROGRAMS / "kh", "ui", "--port", str(port)], cwd=home, stderr=subprocess.PIPE) as ui:
        try:
            if b"Inspector" not in (said := ui.stderr.readline()):
                raise BenchmarkError(f"`kh ui` did not start: {said.decode()}")
            yield psutil.Process(ui.pid)
        finally:
            ui.terminate()


def family(root: psutil.Process) -> list[psutil.Process]:
    return [root, *root.children(recursive=True)]


def total(roots: list[psutil.Process], figure: Callable[[psutil.Process], float]) -> float:
    found = 0.0
    for process in (process for root in roots for process in family(root)):
        with suppress(psutil.NoSuchProcess):
            found += figure(process)
    return found


def cpu_seconds(process: psutil.Process) -> float:
    """Its own, and those of its children that have ended."""
    return sum(process.cpu_times()[:4])


def idle(home: Path, ui: psutil.Process, seconds: int) -> Iterator[tuple[str, str]]:
    servers = [psutil.Process(int(path.read_text().split()[0])) for path in home.glob(".kh/*/postmaster.pid")]
    before, started, memory = [total(roots, cpu_seconds) for roots in ([ui], servers)], time.monotonic(), []
    while time.monotonic() - started < seconds:
        time.sleep(2)
        memory.append(total([ui], lambda process: process.memory_full_info().pss) / 1e6)
    scale = 100 / (time.monotonic() - started)
    own, postgres = (
        (total(roots, cpu_seconds) - was) * scale for roots, was in zip(([ui], servers), before, strict=True)
    )
    yield "Idle, share of a core", f"{own + postgres:.1f}%, of which Postgres {postgres:.1f}%"
    yield "Idle, memory of `kh ui` (PSS)", f"{fmean(memory):.0f} MB, at most {max(memory):.0f}"


def new_word() -> str:
    return f"live{uuid.uuid4().hex[:12]}x"


def measure(home: Path, ui: psutil.Process, changes: int, idle_seconds: int) -> Iterator[tuple[str, str]]:
    files = markdown_files(home / "corpus")
    with kh.connect(home) as client, Hub(home) as hub:

        def save(word: str) -> None:
            with random.choice(files).open("a", encoding="utf-8") as file:
                file.write(f"\nThis paragraph, {word}, was added while the hub ran.\n")

        def put(word: str) -> None:
            client.put("inbox", [kh.Document(key=word, text=f"This note, {word}, was pushed while the hub ran.")])

        def await_word(word: str) -> None:
            wait_until(lambda: client.search(word, mode="keyword"), "A change")

        def seconds_to_serve(change: Change) -> float:
            time.sleep(random.uniform(2, 3))  # so that changes keep no step with any timer
            started = time.perf_counter()
            change(word := new_word())
            await_word(word)
            return time.perf_counter() - started

        def runs(lanes: str = "corpus|inbox") -> int:
            return hub.platform.execute("select count(*) from runs where lane ~ %s", [lanes]).fetchone()[0]

        def settle() -> None:
            """The daemon loads its code, and checks the corpus if that has changed."""
            time.sleep(15)
            wait_until(lambda: not queue.busy_lanes(queue.open_runs(hub)), "The first runs", 300, every=1)
            time.sleep(3)

        settle()
        before = runs(".")
        yield from idle(home, ui, idle_seconds)
        if others := runs(".") - before:
            yield "Runs that fell in the idle time, such as the hourly checks", str(others)
        for name, change in {"saved file": save, "pushed document": put}.items():
            taken = [seconds_to_serve(change) for _ in range(changes)]
            yield f"A {name} is searchable after", f"{median(taken):.1f} s, from {min(taken):.1f} to {max(taken):.1f}"
        for name, change in {"saves": save, "puts": put}.items():
            time.sleep(2)
            before = runs()
            for _ in range(BURST):
                change(word := new_word())
                time.sleep(BURST_GAP_SECONDS)
            await_word(word)
            yield f"Runs for {BURST} {name}, {BURST_GAP_SECONDS} s apart", str(runs() - before)


@click.command(context_settings={"show_default": True})
@click.argument("home", metavar="HUB", type=FOLDER)
@click.option("--changes", type=click.IntRange(1), default=7, help="How many saves to time, and how many puts.")
@click.option("--idle", "idle_seconds", type=click.IntRange(2), default=60, help="Seconds of idling to measure.")
def main(home: Path, changes: int, idle_seconds: int) -> None:
    with driven.open_kept_hub(home) as hub:
        catalog = yaml.safe_load((home / "kh.yaml").read_text())
        catalog["datasets"]["default"]["sources"]["inbox"] = {"push": True}
        opens = datetime.now(UTC) + timedelta(hours=6)  # at any hour, the night's work stays out of the figures
        catalog["night_window"] = {"start": f"{opens:%H}:00", "end": f"{opens:%H}:30", "timezone": "UTC"}
        (home / "kh.yaml").write_text(yaml.safe_dump(catalog))
        hub.ingest()
        with running_ui(home) as ui:
            print(table(["With `kh ui` running", "Result"], list(measure(home, ui, changes, idle_seconds))))


if __name__ == "__main__":
    main()
