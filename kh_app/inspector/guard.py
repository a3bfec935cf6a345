"""Who may read the pages, and which requests may act."""

import base64
import hmac
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response

from kh_app.server.loopback import is_local_request
from kh_core.base import links
from kh_core.catalog.versions import operator

USER = "kh"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",  # under no-referrer, a browser would hide the origin of our own forms
    "Cache-Control": "no-store",  # a withdrawn document must not live on in a browser's cache
}


class Guard:
    def __init__(self, home: Path, password: str | None) -> None:
        self._home = home
        self._login = password and b"Basic " + base64.b64encode(f"{USER}:{password}".encode())
        self.user = USER if password else operator()
        self.token = secrets.token_urlsafe(32)
        """Every form carries it. No other site can read a page, so none can learn it."""

    def refusal(self, headers: Headers) -> Response | None:
        """Why a request may not even read, if it may not."""
        if not self._login:
            if not is_local_request(headers):
                return PlainTextResponse("Without a password, the inspector answers only as localhost.", 403)
        elif not hmac.compare_digest(headers.get("authorization", "").encode(), self._login):
            challenge = {"WWW-Authenticate": 'Basic realm="Knowledge Hub", charset="UTF-8"'}
            return PlainTextResponse(f"Sign in as {USER}, with the inspector's password.", 401, challenge)
        return None

    def is_from_own_page(self, headers: Headers) -> bool:
        """Another port of this host is another origin. A proxy may hide the host that the browser asked for."""
        own = (headers.get("host"), urlsplit(links.inspector(self._home)).netloc)
        is_own_origin = "origin" not in headers or headers["origin"].rpartition("://")[2] in own
        return is_own_origin and headers.get("sec-fetch-site", "none") in ("same-origin", "none")

    def knows(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(), self.token.encode())
