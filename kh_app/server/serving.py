"""Starting the server, over HTTP or stdio."""

import asyncio
import gc
from collections.abc import Iterable

import uvicorn
from mcp.server.stdio import stdio_server

from kh_app.commands.output import tell
from kh_app.server.agents.protocol import build_server
from kh_app.server.api import MAX_BODY_BYTES, build_api
from kh_app.server.gate import AccessLog, Bearers
from kh_app.server.identity.groups import CatalogMap
from kh_app.server.loopback import is_loopback, listen
from kh_app.server.reader import Reader
from kh_app.server.running import run_until_stopped
from kh_app.server.tokens import VARIABLE, Grant
from kh_app.server.writer import Writer
from kh_core.base.errors import UsageError
from kh_core.hub.home import folder_of
from kh_core.search.counts import LibraryWithCounts

MAX_CONNECTIONS = 512


def over_http(access: Bearers | Grant, host: str, port: int, threads: int, access_log: bool) -> None:
    if isinstance(access, Grant) and not is_loopback(host):
        raise UsageError(
            f"Anyone who can reach {host} could read the corpus: set {VARIABLE}, --tokens-file or --jwt-issuer first."
        )
    with listen(host, port) as listener:
        reader = _warm_reader(threads, access.datasets)
        api = build_api(reader, Writer(folder_of(), reader, threads), access, CatalogMap(folder_of(), reader))
        config = uvicorn.Config(
            AccessLog(api) if access_log else api,
            log_level="warning",
            access_log=False,
            ws="none",
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            h11_max_incomplete_event_size=MAX_BODY_BYTES,
            timeout_graceful_shutdown=10,
        )
        gc.freeze()  # a collection need never walk through the libraries while a caller waits
        run_until_stopped(uvicorn.Server(config), listener, "{url}/search, {url}/openapi.json and MCP at {url}/mcp")


def over_stdio(grant: Grant, threads: int) -> None:
    server = build_server(_warm_reader(threads, grant.datasets), lambda _: grant)

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(serve())


def _warm_reader(threads: int, datasets: Iterable[str] | None) -> Reader:
    library = LibraryWithCounts()
    reader = Reader(library, threads, {*library.catalogued, *(datasets or ())})
    for notice in reader.warm():
        tell(notice)
    return reader
