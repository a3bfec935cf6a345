"""Staging the chunks of conversions for a generation."""

from typing import Any, NamedTuple

from kh_core.db.queries import QueryFile


class ConversionSize(NamedTuple):
    id: int
    characters: int


class PagedText(NamedTuple):
    id: int
    markdown: str
    pages: list[list[Any]]
    title: str | None
    keywords: str


_file = QueryFile("knowledge/staging")

unstaged = _file.rows("unstaged", ConversionSize)
unstage = _file.statement("unstage")
conversions = _file.rows("conversions", PagedText)
prepare = _file.statement("prepare")
average_terms = _file.values("average_terms", float)
freeze_average = _file.statement("freeze_average")
copy_split = _file.copy("copy_split", "int8 int8 int4 int4 int4 bytea jsonb text[] text text text text text")
stage = _file.statement("stage")
