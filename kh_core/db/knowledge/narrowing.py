"""Taking workspaces from documents that a listing does not reach."""

from typing import NamedTuple

from kh_core.db.queries import QueryFile


class Unlisted(NamedTuple):
    id: int
    key: str
    workspaces: list[str]
    excluded: bool
    missing: bool


class Present(NamedTuple):
    key: str
    workspaces: list[str]


_file = QueryFile("knowledge/narrowing")

documents = _file.rows("documents", Unlisted)
present = _file.rows("present", Present)
narrow = _file.statement("narrow")
narrow_gone = _file.statement("narrow_gone")
narrow_to_successors = _file.statement("narrow_to_successors")
