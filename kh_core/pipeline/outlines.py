"""Stores the headings of texts, by which readers list, name and fetch their sections."""

from collections.abc import Iterable

from psycopg.types.json import Jsonb

from kh_core.base.batches import batches_of
from kh_core.chunk.outline import Outline
from kh_core.db.knowledge import staging as sql
from kh_core.db.knowledge.staging import PagedText
from kh_core.db.queries import Connection

_BATCH_CHARACTERS = 4_000_000


def store(knowledge: Connection, conversions: Iterable[PagedText]) -> None:
    sql.store_outlines.run(knowledge, outlines=Jsonb([_outline(each.id, each.markdown) for each in conversions]))


def catch_up(knowledge: Connection) -> None:
    """Reads the texts that were chunked before outlines were stored."""
    unread = sql.without_outline.all(knowledge)
    for batch in batches_of(unread, lambda conversion: conversion.characters + 500, _BATCH_CHARACTERS):
        store(knowledge, sql.conversions.all(knowledge, conversions=[conversion.id for conversion in batch]))


def _outline(conversion: int, markdown: str) -> dict[str, object]:
    headings = [heading for heading in Outline(markdown).headings if heading.title]
    ends, unclosed = [0] * len(headings), list[int]()
    for number, (start, level) in enumerate([*((each.start, each.level) for each in headings), (len(markdown), 0)]):
        end = start
        while end and markdown[end - 1].isspace():
            end -= 1
        while unclosed and headings[unclosed[-1]].level >= level:
            ends[unclosed.pop()] = end
        unclosed.append(number)
    return {
        "conversion_id": conversion,
        "starts": [heading.start for heading in headings],
        "ends": ends,
        "levels": [heading.level for heading in headings],
        "titles": [heading.title for heading in headings],
    }
