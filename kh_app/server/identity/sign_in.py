"""Tells a client where to sign in, by the protected-resource metadata of RFC 9728, which MCP requires."""

from urllib.parse import quote

from fastapi import FastAPI, Request

from kh_app.server.identity.provider import IdentityProvider
from kh_core.base.errors import UsageError
from kh_core.base.urls import is_web_url

_METADATA = "/.well-known/oauth-protected-resource"
_RESOURCES = ("", "/mcp")
SIGN_IN_PATHS = tuple(_METADATA + resource for resource in _RESOURCES)


class SignIn:
    """`url` is the server's address as callers know it. Without it, each request shows what its own caller used."""

    def __init__(self, provider: IdentityProvider, url: str | None) -> None:
        if url and not is_web_url(url):
            raise UsageError("--url must be a whole address that starts with https:// or http://.")
        self._provider, self._url = provider, url and url.rstrip("/")

    def add_routes(self, api: FastAPI) -> None:
        async def metadata(request: Request) -> dict[str, object]:
            return {
                "resource": self._address(request) + request.scope["path"].removeprefix(_METADATA),
                "resource_name": "Knowledge Hub",
                "authorization_servers": [self._provider.issuer],
                "bearer_methods_supported": ["header"],
                **({"scopes_supported": self._provider.scopes} if self._provider.scopes else {}),
            }

        for path in SIGN_IN_PATHS:
            api.add_api_route(path, metadata, include_in_schema=False)

    def challenge(self, request: Request) -> dict[str, str]:
        """Gives the parameters that a refusal adds to WWW-Authenticate."""
        resource = request.scope["path"] if request.scope["path"] in _RESOURCES else ""
        scope = {"scope": " ".join(self._provider.scopes)} if self._provider.scopes else {}
        return {"resource_metadata": self._address(request) + _METADATA + resource, **scope}

    def _address(self, request: Request) -> str:
        is_secure = request.headers.get("x-forwarded-proto", request.scope["scheme"]).startswith("https")
        host = quote(request.headers.get("host", ""), safe=":[]")
        return self._url or f"{'https' if is_secure else 'http'}://{host}"
