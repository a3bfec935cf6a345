"""JWTs from an identity provider, and what each lets its holder read."""

from typing import Any
from urllib.parse import urlsplit

import jwt

from kh_app.server.loopback import is_loopback
from kh_app.server.tokens import Grant
from kh_core.base.errors import HubError, UsageError
from kh_core.base.urls import is_web_url

# No shared secrets: the provider's keys are public, so anyone could sign with one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 30
_FETCH_SECONDS = 5


class IdentityProvider:
    """Checks a JWT's signature, issuer, audience and expiry. `claim` names the one that lists its workspaces."""

    def __init__(self, issuer: str, audience: str, jwks_url: str, claim: str, datasets: tuple[str, ...] | None) -> None:
        if not is_web_url(jwks_url) or not (
            jwks_url.startswith("https:") or is_loopback(urlsplit(jwks_url).hostname or "")
        ):
            raise UsageError("--jwks-url must be an https:// address, or anyone on the way could supply the keys.")
        self._issuer, self._audience, self._claim = issuer, audience, claim
        self._keys = jwt.PyJWKClient(jwks_url, timeout=_FETCH_SECONDS)
        self.datasets = datasets

    def grant_for(self, token: str) -> Grant | None:
        """Gives None for a token that is not valid. It may wait for the provider's keys."""
        try:
            key = self._key(jwt.get_unverified_header(token).get("kid", ""))
            if key is None:
                return None
            claims = jwt.decode(
                token, key, _ALGORITHMS, {"require": ["exp"]},
                issuer=self._issuer, audience=self._audience, leeway=_CLOCK_SKEW_SECONDS,
            )  # fmt: skip
        except jwt.PyJWTError:
            return None
        return Grant(name="jwt", workspaces=_workspaces(claims, self._claim), datasets=self.datasets)

    def _key(self, key_id: str) -> jwt.PyJWK | None:
        try:
            return self._keys.get_signing_key(key_id)
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError):
            raise HubError("The identity provider's keys cannot be fetched: try again, or check --jwks-url.") from None
        except jwt.PyJWKClientError:
            return None


def _workspaces(claims: dict[str, Any], claim: str) -> tuple[str, ...]:
    """A claim's name may hold dots, as a URL does, or lead into an object, as in realm_access.roles."""
    value: object = claims
    for name in [claim] if claim in claims else claim.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return tuple(name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str))
