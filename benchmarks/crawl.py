"""Times a crawl of a manual against the ingest of the same files as a folder: `python -m benchmarks.crawl FOLDER`.

FOLDER holds the manual's HTML, such as /usr/share/doc/python3/html from Debian's python3-doc. Python's own HTTP server
serves it on loopback, and the crawl starts at one of its sub-folders.
"""

import json
import multiprocessing
import resource
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import unquote

import click
import yaml

from benchmarks.endpoint import running_endpoint
from benchmarks.hub import Hub, open_hub


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        """Keeps quiet."""


def _serve(folder: Path, parent: Connection) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        parent.send(server.server_port)
        server.serve_forever()


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(folder, sender), daemon=True)
    process.start()
    sender.close()
    try:
        yield f"http://127.0.0.1:{receiver.recv()}"
    finally:
        process.terminate()
        process.join()


@dataclass(frozen=True)
class Timed:
    seconds: float
    cpu_seconds: float
    """Of the command and its children. The database servers are no part of it."""
    embedded: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.embedded:,} chunks embedded"

    def against(self, other: "Timed") -> str:
        return f"{self.seconds / other.seconds:.2f} of the time, {self.cpu_seconds / other.cpu_seconds:.2f} of the CPU"


def timed_ingest(hub: Hub) -> Timed:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    finished = hub.run("ingest", "--json")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timed(finished.seconds, cpu_seconds, json.loads(finished.output)[0]["embedded"])


@contextmanager
def hub_of(source: Mapping[str, object], embedding: Mapping[str, object]) -> Iterator[Hub]:
    """An empty hub whose servers are running."""
    catalog = {
        "web": {"allow_private_hosts": ["127.0.0.1"], "host_delay": 0},
        "datasets": {"default": {"recipe": {"embedding": embedding}, "sources": {"manual": source}}},
    }
    with tempfile.TemporaryDirectory() as folder, open_hub(Path(folder), Path(folder), embedding) as hub:
        Path(folder, "kh.yaml").write_text(yaml.safe_dump(catalog), encoding="utf-8")
        hub.run("up")
        yield hub
        hub.run("down")  # which waits for the run to be recorded, before its folder is deleted


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--start", default="library", show_default=True, help="The sub-folder to crawl.")
@click.option("--free-embedding", is_flag=True, help="Use an endpoint that costs nothing, not the default model.")
def main(folder: Path, start: str, free_embedding: bool) -> None:
    with serving(folder) as site, running_endpoint() as endpoint:
        embedding = endpoint.embedding if free_embedding else {}
        with hub_of({"crawl": f"{site}/{start}/"}, embedding) as hub:
            first, second = timed_ingest(hub), timed_ingest(hub)
            indexed = {unquote(found["key"]) for found in hub.report("documents", "--state", "indexed")}
        pages = {f"{site}/{page.relative_to(folder).as_posix()}" for page in (folder / start).rglob("*.html")}
        outside = [key for key in indexed if not key.startswith(f"{site}/{start}/")]
        click.echo(f"Indexed: {len(pages & indexed)} of {len(pages)} pages, and {len(outside)} outside")
        click.echo(f"First crawl: {first}\nSecond crawl: {second}; {second.against(first)} of the first")
        with hub_of({"folder": str(folder / start)}, embedding) as hub:
            files = timed_ingest(hub)
    click.echo(f"As a folder: {files}. The first crawl takes {first.against(files)}")


if __name__ == "__main__":
    main()
