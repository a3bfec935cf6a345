"""Bearer tokens, and what each lets its holder read and write."""

import hashlib
import hmac
import os
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kh_app.commands.output import tell
from kh_core.base.errors import HubError, UsageError

VARIABLE = "KH_SERVE_TOKENS"
# An empty list is refused, so that a slip never reads as no limit.
Names = Annotated[tuple[str, ...], Field(min_length=1)]
_RULES = {
    "token": "`token` needs at least 16 letters, digits or other printable ASCII characters, and no space",
    "name": "`name` must be text",
    "workspaces": "`workspaces` must be a list of one name or more",
    "datasets": "`datasets` must be a list of one name or more",
    "write": "`write` must be a list of the sources that the token may change",
}


class Forbidden(HubError):
    """The caller may not read that dataset, or make that change."""


class Unrecognised(HubError):
    """A bearer token is not valid. The cause quotes nothing from it, and so may be logged."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The token is refused: {cause}.")


class Grant(BaseModel):
    """None is no limit."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    name: str = "-"
    workspaces: tuple[str, ...] | None = None
    datasets: tuple[str, ...] | None = None
    write: tuple[str, ...] = ()
    """The sources that it may change, within its workspaces and datasets."""

    def dataset(self, asked: str | None) -> str | None:
        """The dataset to read. A limited caller never learns which others there are."""
        if self.datasets is None or asked in self.datasets:
            return asked
        if asked is not None:
            raise Forbidden(f"You may read only these datasets: {', '.join(self.datasets)}.")
        if "default" in self.datasets:
            return "default"
        if len(self.datasets) > 1:
            raise UsageError(f"There are several datasets: name one of {', '.join(self.datasets)}.")
        return self.datasets[0]

    def check_workspace(self, workspace: str) -> None:
        if self.workspaces is not None and workspace not in self.workspaces:
            raise Forbidden("That workspace is not one of this token's.")

    def check_curator(self, doing: str) -> None:
        """A curator's decision reaches every copy of a record, in whichever workspace."""
        if not self.write or self.workspaces is not None:
            raise Forbidden(f"{doing} needs a token with no `workspaces`, which names the source under `write`.")


class _Entry(Grant):
    token: str = Field(pattern=r"^[!-~]{16,}$", repr=False)
    workspaces: Names | None = None
    datasets: Names | None = None


class Tokens:
    """The listed tokens. Those of a file follow its contents, so that one is added or revoked without a restart."""

    def __init__(self, written: str | bytes, file: Path | None = None) -> None:
        self._grants = _parse(written, str(file or VARIABLE))
        self._written: str | bytes | None = written
        self._file = file if file and file.is_file() else None  # a pipe can be read only once

    @property
    def datasets(self) -> set[str]:
        return {name for grant in self._grants.values() for name in grant.datasets or ()}

    def grant_for(self, token: str) -> Grant | None:
        """Compares digests of one length with every token's, so that the time taken tells nothing."""
        if self._file:
            self._reload(self._file)
        offered = _digest(token)
        matches = [grant for digest, grant in self._grants.items() if hmac.compare_digest(digest, offered)]
        return matches[0] if matches else None

    def _reload(self, file: Path) -> None:
        """A broken file grants nothing, since the edit that broke it may have been meant to revoke a token."""
        before, self._written = self._written, None
        try:
            self._written = _read(file)
            if self._written != before:
                self._grants = _parse(self._written, str(file))
        except UsageError as error:
            self._grants = {}
            if self._written != before:
                tell(f"No listed token is accepted until this is mended. {error}")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def load(file: Path | None) -> Tokens | None:
    written = os.environ.get(VARIABLE, "").strip()
    if file is None:
        return Tokens(written) if written else None
    if written:
        raise UsageError(f"Tokens are set both in {VARIABLE} and in a file: keep one.")
    return Tokens(_read(file), file)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the tokens file ({error.strerror}): check its path and permissions.") from None


def _parse(written: str | bytes, origin: str) -> dict[bytes, Grant]:
    """Gives each token's grant by its digest. The libraries' own messages would quote the secrets."""
    try:
        listed = yaml.load(written, yaml.BaseLoader)  # every value is text, a token of digits included
    except yaml.YAMLError:
        raise UsageError(f"{origin} is neither YAML nor JSON: check its brackets, quotes and indentation.") from None
    if not listed:
        raise UsageError(f"{origin} holds no token: add one, made with `openssl rand -hex 32`.")
    entries = []
    for number, entry in enumerate(listed if isinstance(listed, list) else [listed], 1):
        try:
            entries.append(_Entry.model_validate(entry if isinstance(entry, dict) else {"token": entry}))
        except ValidationError as error:
            rule = _RULES.get(str(error.errors()[0]["loc"][0]), f"the only keys are {', '.join(_RULES)}")
            raise UsageError(f"{origin}, entry {number}: {rule}.") from None
    grants = {_digest(entry.token): Grant(**entry.model_dump(exclude={"token"})) for entry in entries}
    if len(grants) < len(entries):
        raise UsageError("The same token is listed twice: give each entry its own.")
    return grants
