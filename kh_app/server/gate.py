"""Who may call: the holder of a token, or without tokens a program on this machine."""

import time

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kh_app.loopback import is_local_request
from kh_app.output import tell
from kh_app.server.tokens import Grant, Tokens

GRANT = "kh.grant"
"""Where a request's scope holds its grant."""
_OPEN_PATHS = ("/health", "/openapi.json")


class Gate:
    def __init__(self, app: ASGIApp, access: Tokens | Grant) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._admit(scope)
        await (refusal or self._app)(scope, receive, send)

    def _admit(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if isinstance(self._access, Grant):
            if not is_local_request(headers):
                return JSONResponse({"detail": "Without tokens, this server answers only as localhost."}, 403)
            scope[GRANT] = self._access
        elif grant := self._access.grant_for(headers.get("authorization", "")):
            scope[GRANT] = grant
        elif scope["path"] not in _OPEN_PATHS:
            detail = "Send a valid token, as `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None


class AccessLog:
    """Prints a route's pattern and never the address asked for, so nothing that a caller wrote reaches the log."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start":
                caller, route = scope.get(GRANT, Grant()).name, getattr(scope.get("route"), "path", "-")
                took = (time.monotonic() - started) * 1000
                tell(f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {caller} {route} {message['status']} {took:.0f}ms")
            await send(message)

        await self._app(scope, receive, noting)
