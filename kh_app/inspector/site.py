"""The inspector's routes, and their server."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from kh_app.inspector import finding
from kh_app.inspector.contents import SECTIONS, Page, overview
from kh_app.inspector.desk import Desk
from kh_app.inspector.guard import Guard
from kh_app.inspector.rendering import FOLDER, Renderer, opened
from kh_core.base.errors import HubError
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library


def _nothing(*_: object) -> dict[str, Any]:
    raise NotFound("There is no page at this address.")


class Site:
    def __init__(self, home: Path, password: str | None, curate: bool = False) -> None:
        self._home, self._library, self._guard = home, Library(home), Guard(home, password)
        self._renderer = Renderer(home, self._guard.token if curate else None)
        self._desk = Desk(home, self._library, self._guard, self._renderer, curate)
        self._pool = ThreadPoolExecutor(2, "kh-inspector")
        pages = {path: page for section in SECTIONS for path, page in section.pages.items()}
        self.app = Starlette(
            routes=[
                *(self._route(path, partial(self._get, page)) for path, page in pages.items()),
                self._route("/actions/{action}", self._desk.propose, "POST"),
                self._route("/confirm", self._desk.confirm, "POST"),
                Route("/style.css", lambda _: FileResponse(FOLDER / "style.css")),
                self._route("/{anything:path}", partial(self._get, _nothing)),
            ]
        )

    def _route(self, path: str, answer: Callable[[Request], Awaitable[Response]], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            return self._guard.refusal(request.headers) or await answer(request)

        return Route(path, endpoint, methods=[method])

    async def _get(self, page: Page, request: Request) -> Response:
        if page is overview and request.query_params.get("q", "").strip():
            page = finding.search
        return await asyncio.wrap_future(self._pool.submit(self._show, page, request))

    def _show(self, page: Page, request: Request) -> Response:
        done = {"done": self._desk.done(request.query_params.get("done", ""))}
        try:
            with opened(self._home) as hub:
                self._renderer.sections = [section for section in SECTIONS if section.is_used(hub)]
                shown = page(hub, self._library, {**request.query_params, **request.path_params})
                return self._renderer.page(page.__name__, request, shown | done)
        except HubError as error:
            return self._renderer.page("problem", request, {"error": error} | done)


def server_for(home: Path, password: str | None = None, curate: bool = False) -> uvicorn.Server:
    app = Site(home, password, curate).app
    # An access log would hold the operator's queries.
    return uvicorn.Server(
        uvicorn.Config(app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=2)
    )


@contextmanager
def serving(home: Path, listener: socket.socket, curate: bool = False) -> Iterator[None]:
    server = server_for(home, curate=curate)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
