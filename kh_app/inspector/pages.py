"""What the pages of records and decisions show."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from kh_app.inspector import query_words
from kh_app.inspector.markdown import sanitised
from kh_app.inspector.paging import Asked, paged
from kh_app.inspector.reviews import texts_of
from kh_core.base.errors import UsageError
from kh_core.chunk.frames import openings
from kh_core.chunk.outline import Outline
from kh_core.db.knowledge import decision_log as log_sql
from kh_core.db.knowledge import inspection as sql
from kh_core.hub.hub import Hub
from kh_core.operations import correcting, documents, lookup
from kh_core.reviews import overdue
from kh_core.search.library import Library

MARKDOWN_CHARACTERS = 200_000
_DECISIONS_BESIDE_A_RECORD = 5
_QUERY_CHARACTERS = 4000


def decisions(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    latest = partial(log_sql.latest.all, hub.knowledge, record=None)
    return {"decisions": paged(asked, latest), "datasets": list(hub.datasets)}


def record(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    found = lookup.find(hub, int(asked["number"]))
    library.check(found.dataset)  # a server that is behind the withdrawal log shows nothing
    explained = documents.describe(hub, found)
    decided = log_sql.latest.all(hub.knowledge, record=found.record, limit=_DECISIONS_BESIDE_A_RECORD, offset=0)
    shown: dict[str, Any] = {"record": explained, "dataset": found.dataset, "decisions": decided}
    if not (explained.chunks and found.record and (served := library.document(found.record, found.dataset))):
        return shown
    with suppress(UsageError):  # its last copy may just have gone
        shown |= {"served": correcting.current(hub, found), "seen": max(texts_of(hub, found.record), default=0)}
    shown["due"] = overdue.of_record(hub, found.dataset, found.record)
    if asked.get("view") == "chunks":
        number = library.head(found.dataset)["generation"]
        chunks = paged(asked, partial(sql.chunks.all, hub.knowledge, number=number, record=found.record))
        return shown | {"view": "chunks", "chunks": chunks}
    cited = library.resolve(asked["at"], found.dataset) if asked.get("at") else None
    passage = cited if cited and cited.get("id") == found.record and "offset" in cited else None
    generation, query = library.head(found.dataset)["generation"], asked.get("q", "")[:_QUERY_CHARACTERS]
    words = query_words.pattern(hub, generation, query, [passage["text"]]) if passage and query else None
    text = _text(served["markdown"], passage, words)
    return shown | text | {"view": "markdown", "passage": passage, "passage_is_gone": cited and not passage}


def _text(markdown: str, passage: dict[str, Any] | None, words: re.Pattern[str] | None) -> dict[str, Any]:
    """As much of a text as a page holds: its start, or else from a line shortly before the passage."""
    first, last = (passage["offset"], passage["offset"] + len(passage["text"])) if passage else (0, 0)
    start, opening = 0, ""
    if last > MARKDOWN_CHARACTERS:
        lead = max(first - MARKDOWN_CHARACTERS // 10, 0)
        breaks = (markdown.find(line_break, lead, first) for line_break in ("\n\n", "\n"))
        start = next((place + 1 for place in breaks if place >= 0), first)
        # A table or a code block that is cut needs its header or its fence, just as a chunk does.
        opening = openings(Outline(markdown), start, start + MARKDOWN_CHARACTERS)[0]
    end, shift = start + MARKDOWN_CHARACTERS, len(opening) - start
    html = sanitised(opening + markdown[start:end], (first + shift, last + shift) if passage else None, words)
    return {"html": html, "left_before": start, "left_after": max(0, len(markdown) - end)}
