"""What a conversion gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

Place = int | str  # a page or slide from 1, a sheet's name, or a member's path


class Member(NamedTuple):
    """A file inside a container, by what a withdrawal knows it by. One that was not read has an empty span."""

    input_hash: bytes
    """The SHA-256 of its bytes."""
    markdown_hash: bytes | None
    """The SHA-256 of the Markdown that it would have alone, if it was read."""
    front_matter: dict[str, Any]
    start: int = 0
    end: int = 0
    own_hash: bytes | None = None


IsWithdrawn = Callable[[Member], bool]


class Enclosed(NamedTuple):
    """A file that a reader found inside the one that it was given."""

    name: str
    size: int
    read: Callable[[], bytes]
    position: int | None = None
    """Its number, where names may repeat. It is no part of the text, or a deletion would change all that follows."""

    @property
    def place(self) -> str:
        return self.name if self.position is None else f"{self.position} {self.name}"


@dataclass
class Converted:
    markdown: str
    method: str
    title: str | None = None
    date: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    pages: list[tuple[int, Place]] = field(default_factory=list)  # where in `markdown` each one starts
    front_matter: dict[str, Any] = field(default_factory=dict)  # content, unlike the rest of `metadata`
    members: list[Member] = field(default_factory=list)  # at every depth, in order
    own_hash: bytes | None = None
    """The SHA-256 of a container's own text, by which it is known whichever of its members have been withdrawn."""


@dataclass
class Draft:
    """A reader's output, before it is normalised and judged. An unpaged document is one part with no place."""

    parts: list[tuple[Place | None, str]]
    method: str
    title: str | None = None
    date: datetime | None = None
    metadata: dict[str, Any] = field(default_factory=dict)  # already fit for JSON
    left_out: list[str] = field(default_factory=list)
    front_matter: dict[str, Any] = field(default_factory=dict)
    run_on: set[Place] = field(default_factory=set)  # parts that carry on the table which ends the part before
    enclosed: list[Enclosed] = field(default_factory=list)
