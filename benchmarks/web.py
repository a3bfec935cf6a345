"""Scores article extraction and times a poll of unchanged feeds: `python -m benchmarks.web DATA SCORER`.

DATA holds html/*.html and ground-truth.json. SCORER is a Python file that defines
`article_f1(markdown_by_page_id, ground_truth_path)`. Everything is served from loopback.
"""

import asyncio
import multiprocessing
import runpy
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import click
import yaml

from benchmarks.endpoint import running_endpoint
from benchmarks.environments import PROGRAMS
from benchmarks.process import run
from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub
from kh_core.operations import documents, lookup
from kh_core.runs import queue
from kh_core.sync import web_polling

HOSTS, FEEDS_A_HOST, LATENCY = 100, 10, 0.2


def _feed(name: str) -> bytes:
    items = "".join(f"<item><title>Note {number} of {name}</title></item>" for number in range(2))
    return f'<rss version="2.0"><channel>{items}</channel></rss>'.encode()


async def _serve(pages: Path, parent: Connection) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while request := (await reader.readuntil(b"\r\n\r\n")).decode():
                name = request.split()[1].lstrip("/")
                if name.endswith(".html"):
                    head, body = "200 OK\r\ncontent-type: text/html", (pages / name).read_bytes()
                elif name.endswith(".xml"):
                    await asyncio.sleep(LATENCY)
                    unchanged = "if-none-match" in request.lower()
                    head, body = ("304 Not Modified", b"") if unchanged else ('200 OK\r\netag: "1"', _feed(name))
                else:
                    head, body = "404 Not Found", b""
                writer.write(f"HTTP/1.1 {head}\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body)
        writer.close()

    servers = [await asyncio.start_server(answer, f"127.0.0.{number + 1}", 0) for number in range(HOSTS)]
    parent.send(["http://{}:{}".format(*server.sockets[0].getsockname()) for server in servers])
    await asyncio.Event().wait()


def _serve_for_ever(pages: Path, parent: Connection) -> None:
    asyncio.run(_serve(pages, parent))


@contextmanager
def running_sites(pages: Path) -> Iterator[list[str]]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve_for_ever, args=(pages, sender), daemon=True)
    process.start()
    sender.close()
    try:
        yield receiver.recv()
    finally:
        process.terminate()
        process.join()


@contextmanager
def ingested_hub(sources: Mapping[str, object], embedding: Mapping[str, object]) -> Iterator[Path]:
    catalog = {
        "web": {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0},
        "datasets": {"default": {"recipe": {"embedding": embedding}, "sources": sources}},
    }
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "kh.yaml").write_text(yaml.safe_dump(catalog))
        try:
            kh(home, "ingest")
            yield home
        finally:
            kh(home, "down")


def kh(home: Path, *arguments: str) -> None:
    run([PROGRAMS / "kh", *arguments], {"KH_HOME": str(home)})


def time_tick(hub: Hub) -> float:
    hub.knowledge.execute("update feeds set polled_at = '2000-01-01'")
    hub.knowledge.execute("update sources set listed_at = '2000-01-01' where name = 'feeds'")
    started = time.perf_counter()
    web_polling.watch_feeds(hub)
    seconds = time.perf_counter() - started
    left = hub.knowledge.execute("select from feeds where polled_at < '2001-01-01' or error is not null").rowcount
    if left or queue.open_runs(hub):
        raise click.ClickException("The tick left feeds unpolled, or asked for a run.")
    return seconds


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("scorer", type=click.Path(exists=True, dir_okay=False))
def main(data: Path, scorer: str) -> None:
    with running_sites(data / "html") as sites, running_endpoint() as endpoint:
        pages = {file.stem: f"{sites[0]}/{file.name}" for file in sorted((data / "html").glob("*.html"))}
        feeds = [f"{site}/{host}-{number}.xml" for host, site in enumerate(sites) for number in range(FEEDS_A_HOST)]
        sources = {"pages": {"urls": list(pages.values())}, "feeds": {"feeds": feeds}}
        with ingested_hub(sources, endpoint.embedding) as home, Hub(home) as hub:
            prepare_for_writing(hub)
            served = {name: documents.served_markdown(hub, lookup.find(hub, url)) or "" for name, url in pages.items()}
            score = runpy.run_path(scorer)["article_f1"](served, data / "ground-truth.json")
            click.echo(f"Article F1 of the served Markdown, {len(pages)} pages: {score.f1:.3f}")
            ticks = ", ".join(f"{time_tick(hub):.2f}" for _ in range(3))
            click.echo(f"A sensor tick over {len(feeds):,} unchanged feeds on {HOSTS} hosts, in seconds: {ticks}")
            started = time.perf_counter()
            kh(home, "ingest", "--source", "feeds")
            click.echo(f"The same by `kh ingest`, start-up included: {time.perf_counter() - started:.2f}")


if __name__ == "__main__":
    main()
