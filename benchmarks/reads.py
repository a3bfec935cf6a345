"""Times each way of reading a hub that the race kept: `python -m benchmarks.reads HUB`. It changes nothing."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import click
import httpx

from benchmarks.environments import PROGRAMS
from benchmarks.options import FOLDER
from benchmarks.process import run
from benchmarks.report import table
from benchmarks.serving import serving

# By keyword, since the race's embedding endpoint has stopped.
SEARCH = "/search?mode=keyword&query=restore a snapshot"
OPTIONS = ("", '&where={"layout":"default"}', "&path=copy1/", "&offset=100", "&offset=900", "&context=2", "&k=100")
ROUTES = (
    *(SEARCH + option for option in (*OPTIONS, "&per_document=1")),
    "/search?mode=keyword&query=search",
    "/sources",
    "/workspaces",
    "/fields",
    "/entities",
    "/documents",
    "/documents?path=copy9/",
    '/documents?where={"title":"Snapshots"}',
    "/documents/1",
    "/changes",
    "/metrics",
)
PAGES = ("/", "/?q=snapshot", "/sources/default/corpus", "/records/1", "/duplicates", "/answers", "/generations")
COMMANDS = ("search shards --mode keyword", "status", "documents", "documents --json")

Read = tuple[str, Callable[[], object]]


def reads(home: Path) -> Iterator[Read]:
    environment = os.environ | {"KH_HOME": str(home)}

    def get(client: httpx.Client, address: str) -> None:
        client.get(address).raise_for_status()

    for command, addresses in (("serve", ROUTES), ("inspector", PAGES)):
        with (
            serving(environment, command) as port,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
        ):
            for address in addresses:
                yield f"{command}: `{address}`", partial(get, client, address)
    for command in COMMANDS:
        yield f"`kh {command}`", partial(run, [PROGRAMS / "kh", *command.split()], environment)


def milliseconds(read: Callable[[], object]) -> float:
    started = time.perf_counter()
    read()
    return (time.perf_counter() - started) * 1000


@click.command(help=__doc__)
@click.argument("home", metavar="HUB", type=FOLDER)
@click.option("--repeats", type=click.IntRange(1), default=7, show_default=True)
def main(home: Path, repeats: int) -> None:
    rows = [[name, f"{median(milliseconds(read) for _ in range(repeats)):.0f}"] for name, read in reads(home)]
    click.echo(table(["Read", "Median ms"], rows))


if __name__ == "__main__":
    main()
