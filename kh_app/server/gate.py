"""Who may call: the holder of a token, or without tokens a program on this machine."""

import time
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kh_app.commands.output import tell
from kh_app.server import docs
from kh_app.server.identity.groups import CatalogMap
from kh_app.server.identity.provider import IdentityProvider
from kh_app.server.identity.sign_in import SIGN_IN_PATHS, SignIn
from kh_app.server.loopback import is_local_request
from kh_app.server.tokens import Forbidden, Grant, Tokens, Unrecognised
from kh_core.base.errors import HubError

GRANT = "kh.grant"
"""Where a request's scope holds its grant."""
_OPEN_PATHS = ("/health", *docs.PATHS, *SIGN_IN_PATHS)
_SCHEMA = "/openapi.json"
"""Anyone may read it, and a token makes its examples the caller's own."""


@dataclass(frozen=True)
class Bearers:
    """The bearer tokens that a server accepts: listed ones, an identity provider's, or both."""

    listed: Tokens | None
    provider: IdentityProvider | None
    sign_in: SignIn | None

    @property
    def datasets(self) -> set[str]:
        return {name for kind in (self.listed, self.provider) if kind for name in kind.datasets or ()}

    async def grant_for(self, token: str, groups: CatalogMap) -> Grant:
        if self.listed and (grant := self.listed.grant_for(token)):
            return grant
        if self.provider is None:
            raise Unrecognised("it is not one of the listed tokens")
        return await self.provider.grant_for(token, groups.current, groups.mirrored)


class Gate:
    def __init__(self, app: ASGIApp, access: Bearers | Grant, groups: CatalogMap) -> None:
        self._app, self._access, self._groups = app, access, groups

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await self._refusal(scope)
        if refusal and scope["path"] == _SCHEMA and isinstance(self._access, Bearers):
            refusal = None
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        """Gives the answer to a caller who may not call, and otherwise puts its grant in the scope."""
        request = Request(scope)
        if isinstance(self._access, Grant):
            if not is_local_request(request.headers):
                return JSONResponse({"detail": "Without tokens, this server answers only as localhost."}, 403)
            scope[GRANT] = self._access
        elif scope["path"] not in _OPEN_PATHS:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                return _challenge(request, self._access, "Send a token, as `Authorization: Bearer TOKEN`.")
            try:
                scope[GRANT] = await self._access.grant_for(token.strip(), self._groups)
            except Unrecognised as error:
                tell(f"{_now()} {error}")
                return _challenge(request, self._access, str(error), error="invalid_token")
            except Forbidden as error:
                tell(f"{_now()} {error}")
                return JSONResponse({"detail": str(error)}, 403)
            except HubError as error:
                return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "1"})
        return None


def _challenge(request: Request, access: Bearers, detail: str, **parameters: str) -> JSONResponse:
    parameters |= access.sign_in.challenge(request) if access.sign_in else {}
    listed = ", ".join(f'{name}="{value}"' for name, value in parameters.items())
    return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": f"Bearer {listed}".strip()})


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S%z")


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
                tell(f"{_now()} {caller} {route} {message['status']} {took:.0f}ms")
            await send(message)

        await self._app(scope, receive, noting)
