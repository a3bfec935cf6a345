"""Each workspace's digest, and marking its entries."""

from datetime import date
from functools import partial
from typing import Any

from kh_app.inspector.actions import Form, Proposal
from kh_app.inspector.paging import Asked, paged
from kh_core.base.errors import UsageError
from kh_core.digests import reading
from kh_core.hub.hub import Hub
from kh_core.operations import briefing
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library

_MARKS = {
    "yes": (True, "relevant", "It stays in the workspace, and entries like it score higher."),
    "no": (
        False,
        "not relevant",
        "Entries like it score lower. A feed's entry leaves the workspace, unless something else gives it.",
    ),
    "undo": (None, "neither", "Its score decides again, and it no longer sways the others."),
}


def is_used(hub: Hub) -> bool:
    return any(dataset.interests for dataset in hub.datasets.values())


def digests(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    places = [(dataset, workspace) for dataset, each in hub.datasets.items() for workspace in each.interests]
    if not places:
        return {"places": places}
    named = (place for place in places if asked.get("dataset", place[0]) == place[0])
    if (place := next((each for each in named if asked.get("workspace", each[1]) == each[1]), None)) is None:
        raise NotFound("That workspace has no interests.")
    (dataset, workspace), view = place, "left out" if asked.get("view") == "left out" else "digest"
    shown: dict[str, Any] = {"places": places, "dataset": dataset, "workspace": workspace, "view": view}
    shown |= {"interests": [each for each in briefing.totals(hub, dataset) if each.workspace == workspace]}
    if not shown["interests"]:  # no sync has met them yet
        return shown
    library.check(dataset)
    if view == "left out":
        found = partial(briefing.matches, hub, dataset, workspace, left_out=True)
        return shown | {"page": paged(asked, found), "extract_of": reading.extract_of}
    digest = reading.read(library, workspace, dataset, until=_day(asked.get("day")))
    return shown | {
        "page": paged(asked, lambda limit, offset: digest.items[offset : offset + limit]),
        "earlier": digest.earlier,
    }


def _day(written: str | None) -> date | None:
    try:
        return date.fromisoformat(written) if written else None
    except ValueError:
        raise UsageError("Write the day as 2027-01-31.") from None


def mark_entry(hub: Hub, library: Library, form: Form) -> Proposal:
    record, workspace, interest, version = form.number("record"), *map(form.text, ("workspace", "interest", "version"))
    dataset = briefing.dataset_of(hub, workspace, form.text("dataset"))
    if form.text("relevant") not in _MARKS:
        raise UsageError(f"The form's `relevant` must be one of {', '.join(_MARKS)}.")
    relevant, called, effect = _MARKS[form.text("relevant")]
    if (document := library.document(record, dataset)) is None:
        raise NotFound(f"Record {record} has gone.")
    done = f"Took back the mark on record {record}" if relevant is None else f"Marked record {record} as {called}"
    return Proposal(
        "Take this mark back?" if relevant is None else f"Mark this entry as {called}?",
        [f"This is for {interest or 'the interests'} of {workspace}.", effect],
        "Take back" if relevant is None else "Mark",
        lambda hub, by: briefing.mark(
            hub, workspace, record, relevant, dataset, interest=interest or None, by=by, seen=version
        ),
        dataset,
        f"{done} for {workspace}",
        records=[record],
        quoted={"Entry": document["title"] or f"Record {record}"},
    )
