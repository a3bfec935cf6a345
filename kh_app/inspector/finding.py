"""What a search shows: passages, and the files whose names match."""

from functools import partial
from typing import Any, cast, get_args

from kh_app.inspector import query_words
from kh_app.inspector.paging import Asked, paged
from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import inspection as sql
from kh_core.hub.hub import Hub
from kh_core.search import conditions
from kh_core.search.library import Hit, Library
from kh_core.search.options import MAX_RANK, Mode
from kh_core.search.query import Query

HITS_TO_A_PAGE = 20
_FILES_AT_FIRST = 5


def search(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    dataset = hub.dataset_to_read(
        asked.get("dataset") or (None if "default" in hub.datasets else next(iter(hub.datasets), None))
    )
    for name in hub.datasets:  # files are sought in all
        library.check(name)
    view = "files" if asked.get("view") == "files" else "passages"
    words = asked["q"].split()
    source = asked.get("source") or None
    named = partial(
        sql.documents.all, hub.knowledge, datasets=list(hub.datasets), source=source, view="all", words=words
    )
    shown: dict[str, Any] = {
        "view": view,
        "dataset": dataset,
        "datasets": list(hub.datasets),
        "sources": [ref.name for ref in hub.sources() if view == "files" or ref.dataset == dataset],
        "modes": get_args(Mode),
        "files": paged(asked, named) if view == "files" else paged({}, named, _FILES_AT_FIRST),
    }
    try:
        shown["workspaces"] = [workspace.name for workspace in library.workspaces(dataset)]
        return shown | (_passages(hub, library, dataset, asked) if view == "passages" else {})
    except HubError as error:  # the form stays, to be corrected, and files can be found without a search
        return shown | {"error": error}


def _passages(hub: Hub, library: Library, dataset: str, asked: Asked) -> dict[str, Any]:
    try:
        where = conditions.parse(filter(str.strip, [asked.get("where", "")]))
    except ValueError as error:
        raise UsageError(f"Where: {error}") from None
    if (mode := asked.get("mode") or "hybrid") not in get_args(Mode):
        raise UsageError(f"The mode must be one of {', '.join(get_args(Mode))}.")
    workspaces, sources = ([asked[name]] if asked.get(name) else None for name in ("workspace", "source"))
    query = partial(Query, workspaces=workspaces, sources=sources, where=where, path=asked.get("path") or None)
    notices = []

    def fetch(limit: int, offset: int) -> list[Hit]:
        if offset >= MAX_RANK:
            return []
        answer = library.search(
            query(asked["q"], k=min(limit, MAX_RANK - offset), mode=cast(Mode, mode), offset=offset), dataset
        )
        notices.append(answer.notice)
        return answer.hits

    hits = paged(asked, fetch, HITS_TO_A_PAGE)
    words = query_words.pattern(hub, library.head(dataset)["generation"], asked["q"], (hit.text for hit in hits.rows))
    return {"hits": hits, "words": words, "notices": list(filter(None, notices))}
