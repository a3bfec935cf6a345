"""Times every other path on a hub that the race kept: `python -m benchmarks.paths HUB`. It changes that hub."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click
import httpx
import yaml

from benchmarks import hub as driven
from benchmarks.environments import PROGRAMS
from benchmarks.options import FOLDER
from benchmarks.report import table
from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub
from kh_core.sync import polling

LAUNCH = """mutation { launchRun(executionParams: {
    selector: {repositoryLocationName: "knowledge_hub", repositoryName: "__repository__", jobName: "ingest"},
    executionMetadata: {tags: [{key: "dagster/partition", value: "default/corpus"}]}
}) { ... on LaunchRunSuccess { run { id } } } }"""
RUN = "query ($id: ID!) { runOrError(runId: $id) { ... on Run { status startTime endTime } } }"
_PAUSES = (0, 1.2, 1.4, 1.6, 1.8)  # so that the clicks fall all over the second for which Dagster's queue sleeps


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    taken = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        taken.append(time.perf_counter() - started)
    return median(taken)


def sensor_tick(home: Path) -> None:
    with Hub(home) as hub:
        hub.knowledge.execute("update sources set listed_at = null")
        prepare_for_writing(hub)
        polling.list_due(hub, "source")


def run_from_the_ui(home: Path) -> Iterator[tuple[str, float]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(query: str, **variables: str) -> Any:
        body = {"query": query, "variables": variables}
        return httpx.post(f"http://127.0.0.1:{port}/graphql", json=body, trust_env=False, timeout=60).json()["data"]

    def click_and_wait(pause: float) -> tuple[float, Any]:
        time.sleep(pause)
        launched, run_id = time.time(), ask(LAUNCH)["launchRun"]["run"]["id"]
        while not (run := ask(RUN, id=run_id)["runOrError"])["endTime"]:
            time.sleep(0.5)
        if run["status"] != "SUCCESS":
            raise click.ClickException("The run that was launched from the UI failed.")
        return launched, run

    with subprocess.Popen([PROGRAMS / "kh", "ui", "--port", str(port)], cwd=home, stderr=subprocess.DEVNULL) as ui:
        try:
            while ui.poll() is None:
                with suppress(httpx.TransportError):
                    ask("{ version }")
                    break
                time.sleep(0.5)
            time.sleep(15)  # the daemon loads the code too
            runs = [click_and_wait(pause) for pause in _PAUSES]
        finally:
            ui.terminate()
    yield "A run from the UI, click to end", median(run["endTime"] - launched for launched, run in runs)
    yield "A run from the UI, start to end", median(run["endTime"] - run["startTime"] for _, run in runs)


def measure(hub: driven.Hub, home: Path) -> Iterator[tuple[str, float]]:
    for command in (
        "--help",
        "search shards",
        "search shards --mode keyword",
        "documents --json",
        "status",
        "find zebra",
    ):
        yield f"`kh {command}`", seconds(partial(hub.run, *command.split()), 3)
    yield "A tick of the folder sensor", seconds(partial(sensor_tick, home), 3)
    record = json.loads(hub.run("search", "shards", "--json").output)[0]["id"]
    yield "`kh withdraw`", seconds(partial(hub.run, "withdraw", str(record), "--yes"))
    yield from run_from_the_ui(home)

    catalog = yaml.safe_load((home / "kh.yaml").read_text())
    catalog["datasets"]["default"]["recipe"]["language"] = "simple"
    (home / "kh.yaml").write_text(yaml.safe_dump(catalog))
    yield "`kh generations build --now`, vectors cached", seconds(partial(hub.run, "generations", "build", "--now"))
    yield "`kh generations rollback`", seconds(partial(hub.run, "generations", "rollback"))


@click.command()
@click.argument("home", metavar="HUB", type=FOLDER)
@click.option("--only-ui", is_flag=True, help="Time only a run from the UI, which leaves the corpus as it is.")
def main(home: Path, only_ui: bool) -> None:
    with driven.open_kept_hub(home) as hub:
        hub.ingest()
        timed = run_from_the_ui(home) if only_ui else measure(hub, home)
        print(table(["Path", "Seconds"], [(path, f"{taken:.2f}") for path, taken in timed]))


if __name__ == "__main__":
    main()
