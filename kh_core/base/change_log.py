"""What a source that follows a change log says, beside its documents."""

from typing import Any, NamedTuple


class Removed(NamedTuple):
    """The source reports that this document was deleted."""

    key: str


class Cursor(NamedTuple):
    """Where the next listing is to start. The value must be fit for JSON."""

    value: Any


class CursorExpired(Exception):
    """The log no longer reaches back to the cursor, so the source must be listed in full."""
