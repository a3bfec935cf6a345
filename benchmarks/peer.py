"""A peer, driven through its commands in peers/, on a Postgres server with the same settings as a hub's."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks import database
from benchmarks.endpoint import Endpoint
from benchmarks.environments import PEERS, peers_python
from benchmarks.process import Finished, run
from benchmarks.tool import folder_bytes
from kh_core.db.servers import Servers

CHUNKS = {
    "cocoindex": "select path, text from chunks",
    "langchain": "select cmetadata ->> 'path' as path, document as text from langchain_pg_embedding",
    "llamaindex": "select metadata_ ->> 'path' as path, text from data_chunks",
}
WITH_HYBRID_SEARCH = ("langchain", "llamaindex")
_OFFLINE = {"COCOINDEX_DISABLE_USAGE_TRACKING": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "LANGSMITH_TRACING": "false"}


class Peer:
    def __init__(self, name: str, server_url: str, state: Path, corpus: Path, endpoint: Endpoint | None) -> None:
        """Without an endpoint it embeds with its own local model."""
        self.name = name
        self.chunks = CHUNKS[name]
        self._server_url = server_url
        self._state = state
        self._python = peers_python(local=endpoint is None)
        self._environment = {
            "BENCH_CORPUS": str(corpus),
            "BENCH_STATE": str(state),
            "BENCH_DATABASE_URL": self.database_url(),
            "BENCH_ENDPOINT": endpoint.url if endpoint else "",
            # Each driver spells this differently in a URL, but all of them read it here.
            "PGSSLMODE": "disable",
        } | _OFFLINE

    def database_url(self) -> str:
        return urlsplit(self._server_url)._replace(path=f"/{self.name}", query="").geturl()

    def reset(self) -> None:
        database.execute(
            self._server_url, f"drop database if exists {self.name} (force)", f"create database {self.name}"
        )
        database.execute(self.database_url(), "create extension vector")
        if self._state.exists():
            shutil.rmtree(self._state)
        self._state.mkdir(parents=True)

    def ingest(self) -> Finished:
        return run([self._python, PEERS / f"{self.name}_ingest.py"], self._environment)

    def search(self, queries: Sequence[str], k: int) -> list[dict[str, Any]]:
        """Gives each query's `seconds` and its chunks' `paths`. It alters the table, so it comes after any ingest."""
        request = json.dumps({"queries": queries, "k": k})
        return list(
            json.loads(run([self._python, PEERS / f"{self.name}_search.py"], self._environment, request).output)
        )

    def settle(self) -> None:
        # Autovacuum would gather these statistics within a minute, and the next run should not have to go without.
        database.execute(self.database_url(), "analyze")
        database.settle(self.database_url())

    def database_bytes(self) -> int:
        return database.size_in_bytes(self.database_url())

    def file_bytes(self) -> int:
        return folder_bytes(self._state)


@contextmanager
def open_peer(name: str, folder: Path, corpus: Path, endpoint: Endpoint | None) -> Iterator[Peer]:
    """Each has a server to itself, as the hub has, so that none empties another's buffers."""
    servers = Servers(folder / "servers", "embedded")
    try:
        yield Peer(name, servers.url("knowledge", "owner"), folder / "state", corpus, endpoint)
    finally:
        servers.down()
