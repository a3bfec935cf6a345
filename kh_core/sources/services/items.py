"""What a service says of its documents."""

import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from kh_core.base.errors import DocumentError
from kh_core.convert.metadata import parse_date

_CONTROLS = re.compile(r"[\x00-\x1f\ud800-\udfff]")


class Access(NamedTuple):
    """Who may read a document at its source."""

    readers: tuple[str, ...] = ()
    hidden: str | None = None
    """Why that is not known. The document is then in no workspace."""
    until: str | None = None
    """When the first of its permissions ends."""


class NotUnderstood(DocumentError):
    """A permission is of a kind that we do not know."""


def access_of(grants: Iterable[tuple[set[str], str | None]]) -> Access:
    """Adds up permissions, each given as its readers and the time at which it ends."""
    readers, ends = set[str](), list[datetime]()
    for names, written in grants:
        if written and not written.startswith("0001-"):  # that year is how Microsoft writes "never"
            if (end := parse_date(written)) is None:
                raise NotUnderstood("a time of expiry that cannot be read")
            if end <= datetime.now(UTC):
                continue
            ends.append(end)
        readers |= names
    return Access(tuple(sorted(readers)), until=min(ends).isoformat() if ends else None)


class Item(NamedTuple):
    """A document of a service."""

    id: str
    path: str
    """Its last part tells the format."""
    version: str
    size: int = 0
    url: str | None = None
    modified_at: datetime | None = None
    access: Access = Access()
    skipped: str | None = None
    detail: str | None = None
    """What its reader must know beside the id, such as the page that it is attached to."""
    shown_path: str | None = None
    """What is stored in place of the path, if that holds a name which must not be kept."""
    is_parent: bool = False
    """Its name, less the extension, is a folder in other items' paths."""


class Unsure(NamedTuple):
    """A folder has changed or gone, so whatever lay in it and is not named must be asked for."""

    labels: tuple[str, ...]
    """A mark of each name in its former path."""


class Note(NamedTuple):
    """What is kept of an item in its document's `location`."""

    detail: str | None = None
    hidden: str | None = None
    until: str | None = None
    is_parent: bool = False

    def packed(self) -> bytes | None:
        said = {name: value for name, value in self._asdict().items() if value}
        return json.dumps(said).encode() if said else None

    @classmethod
    def unpacked(cls, location: bytes | None) -> "Note":
        return cls(**json.loads(location or b"{}"))

    @property
    def is_due(self) -> bool:
        """Whether the permissions must be read again, though no log will say so."""
        return bool(self.hidden or (self.until and datetime.fromisoformat(self.until) <= datetime.now(UTC)))


def path_of(names: Iterable[str]) -> str:
    """A name may hold a slash, which must not pass for a folder that the patterns let in."""
    parts = (_CONTROLS.sub(" ", name).replace("/", "∕") for name in names if name)
    return unicodedata.normalize("NFC", "/".join(parts))
