"""Cutting a withdrawn file out of the stored text of a pushed archive or message."""

from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class ContainerText(NamedTuple):
    markdown: str
    method: str
    title: str | None
    metadata: dict[str, Any]
    pages: list[Any]
    member_marks: list[bytes]
    member_pages: dict[str, Any] | None
    is_transformed: bool
    withdrawn: list[bytes]
    records: list[int]


_file = QueryFile("knowledge/containers")

only_copies = _file.values("only_copies", int)
text = _file.rows("text", ContainerText)
replace = _file.statement("replace")
note_edited = _file.statement("note_edited")
delete_holders = _file.statement("delete_holders")
forget_unlisted = _file.statement("forget_unlisted")
