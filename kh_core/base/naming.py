"""How a document is named in a command or a call: `record:NUMBER`, `key:KEY`, or either without its prefix."""

import re
import shlex
from typing import NamedTuple

Doc = str | int
"""An integer is always a record's number."""


class Named(NamedTuple):
    """What a name may mean. Bare digits may mean both."""

    record: int | None
    key: str | None


def read(doc: Doc) -> Named:
    if isinstance(doc, int):
        return Named(doc, None)
    if doc.startswith("key:"):
        return Named(None, doc.removeprefix("key:"))
    if number := re.fullmatch(r"(record:)?([0-9]{1,100})", doc):
        return Named(int(number[2]), None if number[1] else doc)
    return Named(None, doc)


def in_command(record: int | None, key: str = "") -> str:
    """The record, or else the key, as a shell's argument that can mean nothing else."""
    return shlex.quote(f"key:{key}") if record is None else f"record:{record}"
