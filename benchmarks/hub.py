"""Knowledge Hub, driven through the `kh` command as a user would."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import yaml
from psycopg.conninfo import make_conninfo

from benchmarks import database
from benchmarks.endpoint import running_endpoint
from benchmarks.environments import PROGRAMS
from benchmarks.process import Finished, run
from benchmarks.tool import folder_bytes
from kh_core.db.names import SERVERS
from kh_core.db.servers import Servers


class Hub:
    name = "kh"
    chunks = "select d.key as path, c.text from content_chunks c join source_documents d using (record_id)"

    def __init__(self, folder: Path, corpus: Path, embedding: Mapping[str, object], **source: object) -> None:
        self._folder = folder
        self._state = folder / ".kh"
        self._servers = Servers(self._state, "embedded")
        dataset = {
            "recipe": {"embedding": dict(embedding), "chunking": {"size": 1000}},
            "sources": {"corpus": {"folder": str(corpus), **source}},
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "kh.yaml").write_text(yaml.safe_dump({"datasets": {"default": dataset}}), encoding="utf-8")

    def run(self, *arguments: str | Path) -> Finished:
        return run([PROGRAMS / "kh", *arguments], {"KH_HOME": str(self._folder)})

    def report(self, *arguments: str | Path) -> Any:
        return json.loads(self.run(*arguments, "--json").output)

    def database_url(self) -> str:
        with self._servers.connect("knowledge", "owner") as connection:
            ((schemas,),) = connection.execute("select array_to_string(current_schemas(false), ',')")
        return make_conninfo(self._servers.url("knowledge", "owner"), options=f"-csearch_path={schemas}")

    def reset(self) -> None:
        self.stop()
        if self._state.exists():
            shutil.rmtree(self._state)
        self.run("up")

    def stop(self) -> None:
        self._servers.down()

    def ingest(self) -> Finished:
        return self.run("ingest")

    def settle(self) -> None:
        for server in SERVERS:
            database.settle(self._servers.url(server, "owner"))

    def database_bytes(self) -> int:
        """Every database on both servers, Dagster's included."""
        query = "select sum(pg_database_size(oid)) from pg_database where not datistemplate and datname <> 'postgres'"
        return sum(int(database.value(self._servers.url(server, "owner"), query)) for server in SERVERS)

    def file_bytes(self) -> int:
        return sum(folder_bytes(path) for path in self._state.iterdir() if path.is_dir() and path.name not in SERVERS)


@contextmanager
def open_hub(folder: Path, corpus: Path, embedding: Mapping[str, object], **source: object) -> Iterator[Hub]:
    """A hub whose servers are stopped afterwards. Its files stay."""
    hub = Hub(folder, corpus, embedding, **source)
    try:
        yield hub
    finally:
        hub.stop()


@contextmanager
def open_kept_hub(home: Path) -> Iterator[Hub]:
    """A hub that the race kept, with a new endpoint in place of the one that ended with the race."""
    if not (home / "corpus").is_dir():
        raise click.UsageError("Give a hub that the race left with --keep, since this rewrites its kh.yaml.")
    with running_endpoint() as endpoint, open_hub(home, home / "corpus", endpoint.embedding) as hub:
        hub.run("up")  # stores the new address, which searches use
        yield hub
