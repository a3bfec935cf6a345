"""The inspector's routes, and their server."""

import asyncio
import base64
import hmac
import html
import re
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import psycopg
import uvicorn
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from kh_app.inspector import finding, pages, review
from kh_app.inspector.answers import answers
from kh_app.inspector.markdown import sanitised, without_heading
from kh_app.inspector.paging import Asked
from kh_app.server.loopback import is_local_request
from kh_core.base import links
from kh_core.base.errors import HubError, UsageError
from kh_core.base.times import written
from kh_core.duplicates.report import as_percentage
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library

Page = Callable[[Hub, Library, Asked], dict[str, Any]]
USER = "kh"
_FOLDER = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",  # a withdrawn document must not live on in a browser's cache
}
_STATUSES: dict[type[Exception], int] = {NotFound: 404, UsageError: 400}


def _with_code(text: object) -> Markup:
    """A message of ours, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(str(text))))


def _nothing(*_: object) -> dict[str, Any]:
    raise NotFound("There is no page at this address.")


class Site:
    def __init__(self, home: Path, password: str | None) -> None:
        self._home, self._library = home, Library(home)
        self._login = password and b"Basic " + base64.b64encode(f"{USER}:{password}".encode())
        self._pool = ThreadPoolExecutor(2, "kh-inspector")
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_FOLDER / "templates"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        self._templates.filters |= {
            "likeness": as_percentage,
            "sanitised": sanitised,
            "without_heading": without_heading,
            "number": "{:,}".format,
            "moment": lambda time: written(time and time.astimezone()),
            "with_code": _with_code,
        }
        self.app = Starlette(
            routes=[
                self._route("/", pages.overview, with_query=finding.search),
                self._route("/records/{number:int}", pages.record),
                self._route("/sources/{dataset}/{source}", pages.source),
                self._route("/duplicates", review.duplicates),
                self._route("/duplicates/{one:int}/{other:int}", review.pair),
                self._route("/answers", answers),
                self._route("/answers/{dataset}", answers),
                self._route("/generations", review.generations),
                Route("/style.css", lambda _: FileResponse(_FOLDER / "style.css")),
                self._route("/{anything:path}", _nothing),
            ]
        )

    def _route(self, path: str, page: Page, with_query: Page | None = None) -> Route:
        async def endpoint(request: Request) -> Response:
            if refusal := self._refusal(request.headers):
                return refusal
            chosen = with_query if with_query and request.query_params.get("q", "").strip() else page
            return await asyncio.get_running_loop().run_in_executor(self._pool, self._show, chosen, request)

        return Route(path, endpoint)

    def _refusal(self, headers: Headers) -> Response | None:
        if not self._login:
            if not is_local_request(headers):
                return PlainTextResponse("Without a password, the inspector answers only as localhost.", 403)
        elif not hmac.compare_digest(headers.get("authorization", "").encode(), self._login):
            challenge = {"WWW-Authenticate": 'Basic realm="Knowledge Hub", charset="UTF-8"'}
            return PlainTextResponse(f"Sign in as {USER}, with the inspector's password.", 401, challenge)
        return None

    def _show(self, page: Page, request: Request) -> Response:
        try:
            with Hub(self._home) as hub:  # afresh, as kh.yaml may have changed
                pages.refuse_writes(hub)
                shown = page(hub, self._library, {**request.query_params, **request.path_params})
                return self._render(page.__name__, request, shown)
        except HubError as error:
            problem = error
        except psycopg.DataError:
            problem = UsageError("The address holds a character that is not text.")
        except psycopg.Error as error:  # its text may quote a document
            problem = HubError(f"A database server failed ({type(error).__name__}): run `kh doctor`.")
        return self._render("problem", request, {"error": problem})

    def _render(self, template: str, request: Request, shown: dict[str, Any]) -> Response:
        def address(**changes: object) -> str:
            """This page's address, with some parameters changed or, by None, left out."""
            return "?" + urlencode({name: value for name, value in {**asked, **changes}.items() if value})

        asked = dict(request.query_params)
        common = {"asked": asked, "address": address, "template": template, "dagster": links.dagster(self._home)}
        text = self._templates.get_template(f"{template}.html").render(shown | common)
        return HTMLResponse(text, _STATUSES.get(type(shown["error"]), 503) if "error" in shown else 200, _HEADERS)


def server_for(home: Path, password: str | None = None) -> uvicorn.Server:
    app = Site(home, password).app
    # An access log would hold the operator's queries.
    return uvicorn.Server(
        uvicorn.Config(app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=2)
    )


@contextmanager
def serving(home: Path, listener: socket.socket) -> Iterator[None]:
    server = server_for(home)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
