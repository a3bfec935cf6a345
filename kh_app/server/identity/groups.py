"""From the groups that a JWT lists to the workspaces that its holder may read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from kh_app.commands.output import tell
from kh_app.server.reader import Reader
from kh_core.base import principals
from kh_core.base.errors import HubError, UsageError
from kh_core.catalog import file, syntax

WorkspaceMap = Mapping[str, Sequence[str]] | None
_SPACED_BY_STANDARD = ("scope", "scp")


def claimed(claims: dict[str, Any], claim: str) -> object:
    """A claim's name may hold dots, as a URL does, or lead into an object, as in realm_access.roles."""
    value: object = claims
    for name in [claim] if claim in claims else claim.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def workspaces_of(claim: str, value: object, mapped: WorkspaceMap) -> tuple[str, ...]:
    """With a map, only the groups that it names count. Without one, each group is a workspace.

    A text may be one group or several with spaces between, and a wrong guess would give "Sales Contractors" what
    "Sales" has. So it is one, unless a standard says otherwise or the map accounts for every word of it.
    """
    known = mapped or {}
    if isinstance(value, str) and value not in known:
        words = value.split()
        value = words if claim in _SPACED_BY_STANDARD or all(word in known for word in words) else value
    groups = value if isinstance(value, list) else [value]
    if mapped is None:
        # Whoever may name a group must not thereby become another user.
        return tuple(
            name for name in groups if isinstance(name, str) and name and not name.startswith(principals.PREFIX)
        )
    listed = (str(group) for group in groups if isinstance(group, str | int))
    return tuple(dict.fromkeys(name for group in listed for name in mapped.get(group, ())))


def names_of(claims: dict[str, Any], user_claim: str | None) -> list[str]:
    """What mirrored permissions call a token's holder. Some providers let users type any address, so one counts only
    if it is verified, or is in the claim that the operator vouches for."""
    address = claims.get("email") if claims.get("email_verified") in (True, "true") else None
    given = (claims.get("oid"), address, user_claim and claimed(claims, user_claim))
    names = [name for name in given if isinstance(name, str) and name.isprintable()]
    domains = [name.rpartition("@")[2] for name in names if "@" in name]
    return sorted(principals.named(principals.USER, *names) | principals.named(principals.DOMAIN, *domains))


class CatalogMap:
    """Follows `identity.workspaces` in kh.yaml, or without that file in the latest catalog version."""

    def __init__(self, home: Path, reader: Reader) -> None:
        path = home / file.FILE_NAME
        self._path, self._reader = path if path.exists() else None, reader
        self._read: object = ()
        self._map: WorkspaceMap = None
        self._problem: UsageError | None = None

    async def mirrored(self, names: list[str]) -> list[str]:
        """Asked at each request, so that someone who leaves a group loses it as soon as the hub knows."""
        return await self._reader.mirrored_workspaces(names)

    async def current(self) -> WorkspaceMap:
        """A broken file grants nothing, since the edit that broke it may have been meant to take a workspace away."""
        written = _bytes_of(self._path) if self._path else await self._reader.identity()
        if written != self._read:
            self._read, self._problem = written, None
            try:
                self._map = _parsed(written) if self._path else _map_in(written)
            except UsageError as problem:
                self._problem = problem
                tell(f"No JWT is accepted until this is mended. {problem}")
        if self._problem:
            raise HubError("The hub's map of groups cannot be read at present: the server's log says why.")
        return self._map


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _parsed(written: Any) -> WorkspaceMap:
    raw = syntax.load(written)
    if not isinstance(raw, dict):
        raise UsageError("kh.yaml is missing, cannot be read, or holds no keys.")
    return _map_in(raw.get("identity"))


def _map_in(identity: object) -> WorkspaceMap:
    """Only this key is checked, since a reader has none of the variables that the rest of the file uses."""
    return file.parse({"identity": identity, "datasets": {}}).identity.workspaces
