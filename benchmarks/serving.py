"""Times hybrid search through `kh serve`: one client, several, and several while an ingest runs."""

import http.client
import itertools
import json
import os
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import click

from benchmarks.corpus import markdown_files
from benchmarks.environments import PROGRAMS
from benchmarks.options import FOLDER
from benchmarks.queries import latency, sample_queries
from kh_core.catalog.sources.files import FolderSource
from kh_core.hub.hub import Hub


@contextmanager
def serving(environment: dict[str, str], command: str = "serve") -> Iterator[int]:
    arguments = [str(PROGRAMS / "kh"), command, "--port", "0"]
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            for line in server.stderr:
                if address := re.match(r"Serving http://127\.0\.0\.1:(\d+)", line):
                    break
                click.echo(line, err=True, nl=False)
            else:
                raise click.ClickException(f"kh {command} did not start.")
            yield int(address[1])
        finally:
            server.terminate()


def ask(port: int, queries: Sequence[str], goes_on: Callable[[], bool]) -> list[float | None]:
    """Each search's seconds, or None for an error. This client takes little from the server's cores."""
    times: list[float | None] = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for query in itertools.takewhile(lambda _: goes_on(), itertools.cycle(queries)):
            started = time.perf_counter()
            try:
                connection.request(
                    "POST", "/search", json.dumps({"query": query}), {"Content-Type": "application/json"}
                )
                answer = json.loads(connection.getresponse().read())
            except (OSError, ValueError, http.client.HTTPException):
                connection.close()
                answer = {}
            # An empty answer, or one from keywords alone, is an error too.
            is_whole = answer.get("hits") and "keywords alone" not in (answer["notice"] or "")
            times.append(time.perf_counter() - started if is_whole else None)
    return times


def load(port: int, queries: Sequence[str], clients: int, goes_on: Callable[[], bool]) -> dict[str, float]:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = pool.map(lambda client: ask(port, queries[client::clients], goes_on), range(clients))
        times = list(itertools.chain.from_iterable(shares))
    answered = [seconds for seconds in times if seconds is not None]
    rate = len(answered) / (time.perf_counter() - started)
    figures = {"clients": clients, "searches": len(times), "errors": len(times) - len(answered), "per_second": rate}
    return {name: round(value, 1) for name, value in (figures | (latency(answered) if answered[1:] else {})).items()}


def lasting(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


@contextmanager
def edited(home: Path, share: float) -> Iterator[int]:
    """Adds a paragraph to that share of the hub's Markdown files, and takes it out afterwards."""
    with Hub(home) as hub:
        folders = [source.folder for source in map(hub.source, hub.sources()) if isinstance(source, FolderSource)]
    paths = [path for folder in folders for path in markdown_files(home / folder)]
    chosen = random.Random(0).sample(paths, min(len(paths), max(1, round(len(paths) * share))))
    originals = {path: path.read_bytes() for path in chosen}
    try:
        for number, (path, content) in enumerate(originals.items()):
            path.write_bytes(content + f"\n\nParagraph {number} was added at {time.time_ns()}.\n".encode())
        yield len(originals)
    finally:
        for path, content in originals.items():
            path.write_bytes(content)


@click.command()
@click.argument("hub", type=FOLDER)
@click.argument("corpus", type=FOLDER)
@click.option("--seconds", type=click.FloatRange(1), default=15, show_default=True, help="For each quiet stage.")
@click.option("--clients", type=click.IntRange(1, 64), default=4, show_default=True)
@click.option(
    "--edit", "share", type=click.FloatRange(0, 1), default=0.1, show_default=True,
    help="The share of the hub's files to edit, ingest and restore. With 0, no file is touched.",
)  # fmt: skip
def main(hub: Path, corpus: Path, seconds: float, clients: int, share: float) -> None:
    """Measure `kh serve` on HUB, with queries drawn from the Markdown in CORPUS."""
    queries = sample_queries(corpus, 1000)
    if len(queries) < clients:
        raise click.UsageError("The corpus gives too few queries.")
    environment = os.environ | {"KH_HOME": str(hub)}
    ingest = [str(PROGRAMS / "kh"), "ingest", "--json"]
    with serving(environment) as port:
        load(port, queries, clients, lasting(2))
        report = {
            "one_client": load(port, queries, 1, lasting(seconds)),
            "several_clients": load(port, queries, clients, lasting(seconds)),
        }
        if share:
            with (
                edited(hub, share) as files,
                subprocess.Popen(ingest, env=environment, stdout=subprocess.DEVNULL) as run,
            ):
                figures = load(port, queries, clients, lambda: run.poll() is None)
            report["during_ingest"] = figures | {"edited_files": files, "ingest_exit_status": run.returncode}
            subprocess.run(ingest, env=environment, stdout=subprocess.DEVNULL, check=True)
    click.echo(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
