"""What the pages of sources and records show."""

from datetime import UTC, datetime
from functools import partial
from typing import Any

from kh_app.inspector.markdown import sanitised
from kh_app.inspector.paging import Asked, paged
from kh_core.db.knowledge import inspection as sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import documents, lookup, status
from kh_core.records import brake
from kh_core.runs import faults
from kh_core.search.library import Library
from kh_core.sources import source_status

MARKDOWN_CHARACTERS = 200_000
VIEWS = ("held", "failed", "missing", "pending", "skipped", "indexed")
"""Most urgent first. A source's page opens on the first of the first four that holds anything."""
_FEEDS_TO_A_PAGE = 10


def refuse_writes(hub: Hub) -> None:
    for connection in (hub.platform, hub.knowledge):
        sql.read_only.run(connection)


def overview(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    # A source's own faults are on its row, which is current even where no daemon reviews them.
    others = status.current_faults(hub, apart_from=faults.OF_SOURCES)
    return {"sources": sorted(status.sources(hub), key=lambda source: str(source.ref)), "faults": others}


def source(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    ref = SourceRef(asked["dataset"], asked["source"])
    found = next(iter(status.sources(hub, ref)), None)
    if found is None:
        raise lookup.NotFound("There is no such source.")
    library.check(ref.dataset)
    counts = {view: found.documents[view] for view in VIEWS} | {"all": found.total}
    urgent = next((view for view in VIEWS[:4] if counts[view]), "all")
    view = asked["view"] if asked.get("view") in counts else urgent
    every = hub.source(ref).every if found.kind else None
    feeds = partial(sql.feeds.all, hub.knowledge, every=every, **ref.where)
    return {
        "source": found,
        "dataset": ref.dataset,
        "counts": counts,
        "view": view,
        "documents": paged(asked, partial(sql.documents.all, hub.knowledge, view=view, words=None, **ref.where)),
        "feeds": every and paged(asked, feeds, _FEEDS_TO_A_PAGE, "feeds"),
        "plan": brake.held_plans(hub).get(ref),
        "problems_at": state.listed_at if (state := source_status.states(hub).get(ref)) else None,
        "now": datetime.now(UTC),
    }


def record(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    found = lookup.find(hub, int(asked["number"]))
    library.check(found.dataset)  # a server that is behind the withdrawal log shows nothing
    explained = documents.describe(hub, found)
    shown = {"record": explained, "dataset": found.dataset}
    if not (explained.chunks and found.record and (served := library.document(found.record, found.dataset))):
        return shown
    if asked.get("view") == "chunks":
        number = library.head(found.dataset)["generation"]
        chunks = paged(asked, partial(sql.chunks.all, hub.knowledge, number=number, record=found.record))
        return shown | {"view": "chunks", "chunks": chunks}
    cited = library.resolve(asked["at"], found.dataset) if asked.get("at") else None
    passage = cited if cited and cited.get("id") == found.record and "offset" in cited else None
    text = _text(served["markdown"], passage)
    return shown | text | {"view": "markdown", "passage": passage, "passage_is_gone": cited and not passage}


def _text(markdown: str, passage: dict[str, Any] | None) -> dict[str, Any]:
    """As much of a text as a page holds: its start, or else from a paragraph shortly before the passage."""
    first, last = (passage["offset"], passage["offset"] + len(passage["text"])) if passage else (0, 0)
    start = 0
    if last > MARKDOWN_CHARACTERS:
        lead = max(first - MARKDOWN_CHARACTERS // 10, 0)
        start = max(markdown.find("\n\n", lead, first), lead)
    end = start + MARKDOWN_CHARACTERS
    html = sanitised(markdown[start:end], (first - start, last - start) if passage else None)
    return {"html": html, "left_before": start, "left_after": max(0, len(markdown) - end)}
