"""The list of what is due for review, and marking a record as reviewed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from kh_app.inspector.actions import Form, Proposal
from kh_app.inspector.paging import Asked, chosen_dataset, paged
from kh_app.inspector.waiting import Waiting
from kh_core.base.wording import counted
from kh_core.db.knowledge import reviews as sql
from kh_core.hub.hub import Hub
from kh_core.operations import correcting, lookup
from kh_core.operations import reviews as operations
from kh_core.reviews import overdue
from kh_core.search.library import Library


def is_used(hub: Hub) -> bool:
    return overdue.is_used(hub) or any(operations.listing(hub, each, state="lapsed", limit=1) for each in hub.datasets)


def _counts(hub: Hub, dataset: str) -> Counter[str]:
    counts = Counter(lapsed=len(operations.listing(hub, dataset, state="lapsed")))
    for total in overdue.totals(hub):
        if total.dataset == dataset:
            counts.update(overdue=total.overdue, expired=total.expired, unclear=total.unclear)
    return counts


def waiting(hub: Hub) -> Iterator[Waiting]:
    for dataset in hub.datasets:
        counts, path = _counts(hub, dataset), quote(f"/reviews/{dataset}")
        if count := counts["overdue"]:
            what = counted(count, "document is", "documents are") + " overdue for review"
            yield Waiting(what, "Say whether each is still right.", path, dataset)
        if count := counts["lapsed"]:
            what = counted(count, "correction has", "corrections have") + " lapsed"
            yield Waiting(what, "The original changed, so readers get its new text.", f"{path}?view=lapsed", dataset)


def reviews(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    dataset = chosen_dataset(hub, library, asked)
    view = asked["view"] if asked.get("view") in overdue.STATES else "overdue"
    counts = _counts(hub, dataset)
    counts["overdue"] += counts["lapsed"]  # a lapsed correction is due at once
    due = partial(operations.listing, hub, dataset, state=view, owner=asked.get("owner") or None)
    return {
        "dataset": dataset,
        "datasets": list(hub.datasets),
        "view": view,
        "counts": {name: None if name == "all" else counts[name] for name in overdue.STATES},
        "due": paged(asked, due),
    }


def mark_reviewed(hub: Hub, library: Library, form: Form) -> Proposal:
    found, seen = lookup.find(hub, form.number("record")), form.number("seen")
    served = correcting.current(hub, found)
    effects = [f"You vouch that {served.title or f'record {served.id}'} is still right as it now reads."]
    if overdue.of_record(hub, found.dataset, served.id):
        effects.append("The time to its next review counts from today. This does not change when it expires.")
    if served.lapsed:
        effects.append("Its lapsed correction leaves the list, and is not applied.")
    return Proposal(
        "Mark this document as reviewed?",
        effects,
        "Mark as reviewed",
        lambda hub, by: operations.mark_reviewed(hub, served.id, found.dataset, by=by, seen=seen),
        found.dataset,
        f"Marked record {served.id} as reviewed",
        [served.id],
        state=str(seen) if seen in texts_of(hub, served.id) else "",
        also_rests_on=served.state,
    )


def texts_of(hub: Hub, record: int) -> list[int]:
    """What stands for the present text of each of a record's copies, as a review's `seen`."""
    return [text.conversion_id for text in sql.texts.all(hub.knowledge, record=record)]
