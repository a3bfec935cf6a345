"""What the pages show on which an operator decides: near-duplicates and generations."""

from typing import Any

from kh_app.inspector.pages import MARKDOWN_CHARACTERS
from kh_app.inspector.paging import Asked, paged
from kh_core.db.knowledge import duplicates as sql
from kh_core.duplicates import report, version
from kh_core.hub.hub import Hub
from kh_core.operations import lookup
from kh_core.search.library import Library

STATES = ("proposed", "confirmed", "dismissed")


def duplicates(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    pairs = []
    for dataset in hub.datasets:
        library.check(dataset)
        pairs += sql.listed.all(hub.knowledge, dataset=dataset, states=list(STATES))
    by_state = {state: [pair for pair in pairs if pair.state == state] for state in STATES}
    view = asked["view"] if asked.get("view") in STATES else STATES[0]
    page = paged(asked, lambda limit, offset: by_state[view][offset : offset + limit])
    versions = version.load(hub.knowledge, {record for pair in page.rows for record in (pair.older, pair.newer)})
    return {
        "view": view,
        "counts": {s: len(found) for s, found in by_state.items()},
        "pairs": page,
        "versions": versions,
    }


def pair(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    dataset, (one, other) = lookup.find_records(hub, (int(asked["one"]), int(asked["other"])))
    library.check(dataset)
    found, versions = sql.pair.first(hub.knowledge, older=one, newer=other), version.load(hub.knowledge, (one, other))
    if found is None or len(versions) < 2:
        raise lookup.NotFound("These two records are not a pair of near-duplicates.")
    older, newer = versions[found.older], versions[found.newer]
    return {
        "dataset": dataset,
        "pair": found,
        "differences": report.differences(older.markdown, newer.markdown),
        "sides": [
            (side, shown, list(report.marked(shown.markdown[:MARKDOWN_CHARACTERS], rival.markdown)))
            for side, shown, rival in (("Older", older, newer), ("Newer", newer, older))
        ],
        "most": MARKDOWN_CHARACTERS,
    }
