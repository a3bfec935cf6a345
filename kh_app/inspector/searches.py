"""What readers asked, missed and never found."""

from collections.abc import Callable, Sequence
from typing import Any

from kh_app.inspector.paging import Asked, chosen_dataset, paged
from kh_core.hub.hub import Hub
from kh_core.questions.search_log import Question, SearchLog
from kh_core.search.library import Library


def logged_datasets(hub: Hub) -> list[str]:
    return [name for name, dataset in hub.datasets.items() if dataset.search.log]


def searches(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    logged = logged_datasets(hub)
    dataset = chosen_dataset(hub, library, {"dataset": asked.get("dataset") or next(iter(logged), "")})
    log, notices = SearchLog(hub, dataset), list[str | None]()

    def unanswered(limit: int, offset: int) -> list[Question]:
        questions, notice = log.unanswered(limit, offset)
        notices.append(notice)
        return questions

    views: dict[str, Callable[..., Sequence[object]]] = {
        "commonest": log.commonest,
        "unanswered": unanswered,
        "never found": log.never_found,
        "feedback": log.marks,
    }
    view = asked["view"] if asked.get("view") in views else "commonest"
    shown = {"dataset": dataset, "datasets": logged, "period": log.period, "views": list(views), "view": view}
    return shown | {"listed": paged(asked, views[view]), "notices": list(filter(None, notices))}
