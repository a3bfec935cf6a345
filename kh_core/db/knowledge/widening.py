"""Where texts have lain in a workspace map, and the workspaces that are withheld from those that turn up elsewhere."""

from datetime import datetime
from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class File(NamedTuple):
    """A file that may have to wait. It has no id until its listing is recorded, and no text until it is converted."""

    id: int | None
    key: str
    workspaces: list[str]
    input_mark: bytes | None
    withheld: list[str]
    left_prefix: bytes | None
    has_arrived: bool
    is_edited: bool
    conversion_id: int | None
    arrived_at: datetime | None
    served_conversion_id: int | None


class Place(NamedTuple):
    """Where a text is or was. The mark of a prefix, if there is one, counts instead of the key."""

    input_mark: bytes
    key: str | None
    prefix: bytes | None
    conversion_id: int | None
    arrived_at: datetime | None
    readers: list[str]


class Leaving(NamedTuple):
    input_mark: bytes
    key: str
    left_prefix: bytes | None
    conversion_id: int | None
    has_gone: bool


class LeftPrefix(NamedTuple):
    """The marks are in hexadecimal."""

    dataset: str
    source: str
    input_mark: str
    prefix: str


class Sketch(NamedTuple):
    id: int
    hashes: list[int] | None


_file = QueryFile("knowledge/widening")

marked_map = _file.values("marked_map", dict[str, Any])
keep_map = _file.statement("keep_map")
planned = _file.rows("planned", File)
unpublished = _file.rows("unpublished", File)
packed_texts = _file.values("packed_texts", list[int])
places = _file.rows("places", Place)
leaving = _file.rows("leaving", Leaving)
remember = _file.statement("remember")
left_prefixes = _file.rows("left_prefixes", LeftPrefix)
take_over = _file.statement("take_over")
open_keys = _file.values("open_keys", str)
withhold = _file.statement("withhold")
sketches = _file.rows("sketches", Sketch)
keep_sketches = _file.statement("keep_sketches")
