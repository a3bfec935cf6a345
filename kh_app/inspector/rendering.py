"""From what a page shows, or from its failure, to a response."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import psycopg
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from kh_app.inspector.actions import state_of
from kh_app.inspector.differences import compared
from kh_app.inspector.guard import HEADERS
from kh_app.inspector.markdown import sanitised, without_heading
from kh_core.base import links
from kh_core.base.errors import HubError, Outdated, UsageError
from kh_core.base.times import written
from kh_core.base.wording import counted, listed, place_of
from kh_core.db.knowledge import inspection as sql
from kh_core.duplicates.report import as_percentage
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import NotFound

FOLDER = Path(__file__).parent


class Forbidden(HubError):
    pass


class TooLarge(HubError):
    pass


_STATUSES = {Forbidden: 403, NotFound: 404, Outdated: 409, TooLarge: 413, UsageError: 400, HubError: 503}


@contextmanager
def opened(home: Path, writing: bool = False) -> Iterator[Hub]:
    """Opens the hub afresh, as kh.yaml may have changed. Unless it is for `writing`, the servers refuse any write."""
    try:
        with Hub(home) as hub:
            for connection in () if writing else (hub.platform, hub.knowledge):
                sql.read_only.run(connection)
            yield hub
    except psycopg.DataError:
        raise UsageError("The request holds a character that is not text, or a number that is too large.") from None
    except psycopg.Error as error:  # its text may quote a document
        raise HubError(f"A database server failed ({type(error).__name__}): run `kh doctor`.") from None


def _with_code(text: object) -> Markup:
    """A message of ours, with what it has in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(str(text))))


class Renderer:
    def __init__(self, home: Path, token: str | None) -> None:
        """Without a token the pages offer no action."""
        self._home = home
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(FOLDER / "templates"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        self._templates.globals |= {"token": token, "curating": bool(token), "state_of": state_of, "compared": compared}
        self._templates.filters |= {
            "counted": counted,
            "listed": listed,
            "place_of": place_of,
            "likeness": as_percentage,
            "sanitised": sanitised,
            "without_heading": without_heading,
            "number": "{:,}".format,
            "moment": lambda time: written(time and time.astimezone()),
            "with_code": _with_code,
        }
        self.sections: list[Any] = []
        """The navigation as it last was, for the pages that are shown without a hub."""

    def page(self, template: str, request: Request, shown: Mapping[str, Any]) -> Response:
        def address(**changes: object) -> str:
            """This page's address, with some parameters changed or, by None, left out."""
            return "?" + urlencode({name: value for name, value in {**asked, **changes}.items() if value})

        asked = {name: value for name, value in request.query_params.items() if name != "done"}
        common = {
            "asked": asked,
            "address": address,
            "here": request.scope["raw_path"].decode("latin-1") + address().rstrip("?"),
            "template": template,
            "sections": self.sections,
            "dagster": links.dagster(self._home),
        }
        error = shown.get("error")
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 200)
        return HTMLResponse(
            self._templates.get_template(f"{template}.html").render({**shown, **common}), status, HEADERS
        )
