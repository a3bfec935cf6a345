"""Cutting a withdrawn file out of the stored text of a pushed or corrected archive or message."""

from typing import Any, NamedTuple
from uuid import UUID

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


class CorrectedText(NamedTuple):
    correction: UUID
    conversion: int
    member_pages: dict[str, Any]


_file = QueryFile("knowledge/containers")

only_copies = _file.values("only_copies", int)
text = _file.rows("text", ContainerText)
replace = _file.values("replace", int)
corrected_texts = _file.rows("corrected_texts", CorrectedText)
shorten_correction = _file.statement("shorten_correction")
note_edited = _file.statement("note_edited")
delete_holders = _file.statement("delete_holders")
forget_unlisted = _file.statement("forget_unlisted")
