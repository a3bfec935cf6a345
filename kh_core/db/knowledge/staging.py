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


class Weighing(NamedTuple):
    version: int
    average_terms: float | None


class Lexemes(NamedTuple):
    """One entry in each list for every lexeme of every word."""

    places: list[int]
    lexemes: list[str]
    repeats: list[int]
    terms: list[int]
    prominent: list[str]


class StoredTerms(NamedTuple):
    chunk_key: int
    lexemes: bytes
    weights: bytes


_file = QueryFile("knowledge/staging")

unstaged = _file.rows("unstaged", ConversionSize)
unstage = _file.statement("unstage")
holds_any = _file.values("holds_any", bool)
truncate = _file.statement("truncate")
conversions = _file.rows("conversions", PagedText)
lexemes = _file.rows("lexemes", Lexemes)
stored_terms = _file.rows("stored_terms", StoredTerms)
weighing = _file.rows("weighing", Weighing)
freeze_average = _file.statement("freeze_average")
stage = _file.values("stage", int)
store_outlines = _file.statement("store_outlines")
without_outline = _file.rows("without_outline", ConversionSize)
copy_chunks = _file.copy(
    "copy_chunks", "int4 text int8 int8 int4 int4 int4 int2 bytea jsonb text[] text text text bytea bytea"
)
