"""The identity provider's signing keys. A caller whose key is known never waits for the provider."""

import asyncio
import ssl
import time
from typing import Any
from urllib.parse import urlsplit

import httpx
import jwt

from kh_app.commands.output import tell
from kh_app.server.loopback import is_loopback
from kh_core.base.errors import HubError, UsageError
from kh_core.base.urls import is_web_url

FETCH_SECONDS = 5.0
COOLING_SECONDS = 30.0
"""The least time from the end of one fetch, good or failed, to the start of the next."""
FRESH_SECONDS = 300.0
"""Older keys still answer, while they are fetched again."""
USABLE_SECONDS = 3600.0
"""Keys that have not been seen for this long may have been revoked."""


class SigningKeys:
    """Without `jwks_url`, the issuer's own metadata gives it."""

    def __init__(self, issuer: str, jwks_url: str | None) -> None:
        if not _is_protected(jwks_url or issuer):
            option = "--jwks-url" if jwks_url else "Without --jwks-url, --jwt-issuer"
            raise UsageError(f"{option} must be an https:// address, or anyone on the way could supply the keys.")
        self._issuer, self._jwks_url = issuer, jwks_url
        self._trusted = ssl.create_default_context()  # the system's authorities, since a company may have its own
        self._keys: list[jwt.PyJWK] = []
        self._fetched = self._tried = float("-inf")
        self._fetching: asyncio.Task[None] | None = None

    async def get(self, key_id: object) -> jwt.PyJWK | None:
        """Gives None if the provider has no such key, and raises HubError if the provider cannot say."""
        key, now = self._known(key_id), time.monotonic()
        is_due = key is None or now - self._fetched > FRESH_SECONDS
        if is_due and now - self._tried > COOLING_SECONDS and self._fetching is None:
            self._fetching = asyncio.create_task(self._refresh())
        if key is None and self._fetching:
            await asyncio.shield(self._fetching)  # other callers wait for it too
            key = self._known(key_id)
        if key is None and self._fetched < self._tried:
            raise HubError("The identity provider's keys cannot be fetched: try again. The server's log says why.")
        return key

    def _known(self, key_id: object) -> jwt.PyJWK | None:
        if time.monotonic() - self._fetched > USABLE_SECONDS:
            return None
        if key_id is None and len(self._keys) == 1:  # a provider with one key need not name it
            return self._keys[0]
        return next((key for key in self._keys if key.key_id == key_id), None)

    async def _refresh(self) -> None:
        started = time.monotonic()
        try:
            async with asyncio.timeout(FETCH_SECONDS), httpx.AsyncClient(verify=self._trusted, timeout=None) as client:
                published = await _read(client, self._jwks_url or await self._discovered(client))
            self._keys = [key for key in jwt.PyJWKSet.from_dict(published).keys if key.public_key_use in ("sig", None)]
            self._fetched = time.monotonic()
        except (httpx.HTTPError, httpx.InvalidURL, jwt.PyJWTError, TimeoutError, ValueError) as error:
            cause = str(error).partition("\n")[0] or f"no answer within {FETCH_SECONDS:g} seconds"
            tell(f"The identity provider's keys cannot be fetched: {cause.rstrip('.')}.")
        finally:
            self._fetching, self._tried = None, self._fetched if self._fetched >= started else time.monotonic()

    async def _discovered(self, client: httpx.AsyncClient) -> str:
        """Reads OpenID Connect's metadata, or where there is none that of RFC 8414."""
        issuer = urlsplit(self._issuer.rstrip("/"))
        try:
            metadata = await _read(client, f"{issuer.geturl()}/.well-known/openid-configuration")
        except httpx.HTTPStatusError:
            other = issuer._replace(path=f"/.well-known/oauth-authorization-server{issuer.path}")
            metadata = await _read(client, other.geturl())
        if metadata.get("issuer") != self._issuer:
            raise ValueError(f"it calls itself {metadata.get('issuer')!r}, which --jwt-issuer must equal")
        if not _is_protected(url := str(metadata.get("jwks_uri"))):
            raise ValueError("its metadata has no https:// `jwks_uri`")
        return url


def _is_protected(url: str) -> bool:
    return is_web_url(url) and (url.startswith("https:") or is_loopback(urlsplit(url).hostname or ""))


async def _read(client: httpx.AsyncClient, url: str) -> dict[str, Any]:
    document = (await client.get(url)).raise_for_status().json()
    if not isinstance(document, dict):
        raise ValueError("its answer is no JSON object")
    return document
