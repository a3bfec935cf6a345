"""Form templates."""

from typing import NamedTuple, TypedDict

from kh_core.db.queries import QueryFile


class FormField(TypedDict):
    section: str | None
    question: str
    place: str
    word_limit: int | None
    character_limit: int | None
    choices: list[str]


class Template(NamedTuple):
    id: int
    source: str
    key: str
    workspace: str
    stale: bool
    """The source has a newer version, which has not been read."""
    fields: list[FormField]


class Original(NamedTuple):
    """The file that a template's fields were read from."""

    location: bytes | None
    input_hash: bytes


_file = QueryFile("knowledge/forms")

templates = _file.rows("templates", Template)
original = _file.rows("original", Original)
