"""Checks an identity provider's JWTs, and works out what each lets its holder read."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any
from urllib.parse import quote

import jwt

from kh_app.server.identity.groups import WorkspaceMap, claimed, names_of, workspaces_of
from kh_app.server.identity.keys import SigningKeys
from kh_app.server.tokens import Forbidden, Grant, Unrecognised

# No shared secrets: the provider's keys are public, so anyone could sign with one.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_SECONDS = 30
# The library's own messages may quote the token, which must not reach the log.
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet, or the two clocks differ",
    jwt.InvalidIssuerError: "its issuer (`iss`) is not the one that --jwt-issuer names",
    jwt.MissingRequiredClaimError: "it lacks an issuer (`iss`) or an expiry (`exp`)",
    jwt.InvalidSignatureError: "its signature is wrong",
    jwt.InvalidAlgorithmError: "it is not signed with the algorithm of the provider's key",
}


@dataclass(frozen=True)
class IdentityProvider:
    issuer: str
    audiences: Sequence[str]
    keys: SigningKeys
    _: KW_ONLY
    claim: str = "workspaces"
    """The one that lists a caller's groups."""
    user_claim: str | None = None
    """One more that says who the caller is, for mirrored permissions."""
    scopes: Sequence[str] = ()
    """What a client should ask the provider for."""
    datasets: tuple[str, ...] | None = None

    async def grant_for(
        self,
        token: str,
        current_map: Callable[[], Awaitable[WorkspaceMap]],
        mirrored: Callable[[list[str]], Awaitable[list[str]]] | None = None,
    ) -> Grant:
        """Raises Unrecognised for a token that is not valid, and Forbidden for one that gives no workspace."""
        claims = await self._verified(token)
        name = "jwt:" + quote(str(claims.get("sub", "-")), safe="@:|+", errors="replace")[:200]
        groups = claimed(claims, self.claim)
        workspaces = workspaces_of(self.claim, groups, await current_map())
        if mirrored and (names := names_of(claims, self.user_claim)):
            workspaces = tuple(dict.fromkeys([*workspaces, *await mirrored(names)]))
        if workspaces:
            return Grant(name=name, workspaces=workspaces, datasets=self.datasets)
        if groups:
            cause = f"none of its `{self.claim}` is a workspace, or is given one by `identity.workspaces` in kh.yaml"
        elif claims.get("hasgroups") or claimed(claims, f"_claim_names.{self.claim}"):
            cause = (
                f"the provider left `{self.claim}` out of it, as Entra does for a user in too many groups (overage). "
                "Have it send only the groups that are assigned to this application, or use app roles"
            )
        else:
            cause = f"it lists nothing under `{self.claim}`, the claim that --jwt-claim names"
        raise Forbidden(f"The token of {name} gives no workspace: {cause}.")

    async def _verified(self, token: str) -> dict[str, Any]:
        try:
            key = await self.keys.get(jwt.get_unverified_header(token).get("kid"))
            if key is None:
                raise Unrecognised("it names a signing key (`kid`) that the provider does not publish")
            claims: dict[str, Any] = jwt.decode(
                token, key, _ALGORITHMS, {"require": ["exp"], "verify_aud": False},
                issuer=self.issuer, leeway=_CLOCK_SKEW_SECONDS,
            )  # fmt: skip
        except jwt.PyJWTError as error:
            raise Unrecognised(_CAUSES.get(type(error), "it is neither a listed token nor a well-formed JWT")) from None
        # Cognito's access tokens name their application in `client_id`, and have no `aud`.
        audience = claims.get("aud", claims.get("client_id"))
        if not any(each in self.audiences for each in (audience if isinstance(audience, list) else [audience])):
            raise Unrecognised("its audience (`aud`, or else `client_id`) is not one that --jwt-audience names")
        return claims
