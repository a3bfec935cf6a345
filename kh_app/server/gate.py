"""Who may call: the holder of a token, or without tokens a program on this machine."""

import time
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kh_app.commands.output import tell
from kh_app.server import docs
from kh_app.server.identity import IdentityProvider
from kh_app.server.loopback import is_local_request
from kh_app.server.tokens import Grant, Tokens
from kh_core.base.errors import HubError

GRANT = "kh.grant"
"""Where a request's scope holds its grant."""
_OPEN_PATHS = ("/health", "/openapi.json", *docs.PATHS)


@dataclass(frozen=True)
class Bearers:
    """The bearer tokens that a server accepts: listed ones, an identity provider's, or both."""

    listed: Tokens | None
    provider: IdentityProvider | None

    @property
    def datasets(self) -> set[str]:
        return {name for kind in (self.listed, self.provider) if kind for name in kind.datasets or ()}

    async def grant_for(self, authorization: str) -> Grant | None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            return None
        if self.listed and (grant := self.listed.grant_for(token.strip())):
            return grant
        return await run_in_threadpool(self.provider.grant_for, token.strip()) if self.provider else None


class Gate:
    def __init__(self, app: ASGIApp, access: Bearers | Grant) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await self._refusal(scope)
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        """Gives the answer to a caller who may not call, and otherwise puts its grant in the scope."""
        headers = Headers(scope=scope)
        if isinstance(self._access, Grant):
            if not is_local_request(headers):
                return JSONResponse({"detail": "Without tokens, this server answers only as localhost."}, 403)
            scope[GRANT] = self._access
        elif scope["path"] not in _OPEN_PATHS:
            try:
                grant = await self._access.grant_for(headers.get("authorization", ""))
            except HubError as error:
                return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})
            if grant is None:
                detail = "Send a valid token, as `Authorization: Bearer TOKEN`."
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
            scope[GRANT] = grant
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
