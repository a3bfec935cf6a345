"""The page on which a curator corrects a record, and what they can do with a correction."""

from typing import Any

from kh_app.inspector.actions import Form, Proposal
from kh_app.inspector.paging import Asked
from kh_core.base.errors import Outdated, UsageError
from kh_core.db.knowledge import corrections as sql
from kh_core.hub.hub import Hub
from kh_core.operations import correcting, lookup
from kh_core.operations.correcting import Served
from kh_core.search.library import Library

_EDITED_CHARACTERS = 2_000_000
"""A browser's text box crawls with more."""
_EFFECTS = (
    "Readers of every copy get the corrected version at once, and searches say that it was corrected.",
    "The original is not touched. If it changes, readers get its new text, and the correction lapses.",
)


def correction(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    found = lookup.find(hub, int(asked["number"]))
    library.check(found.dataset)
    served = correcting.current(hub, found)
    is_editable = len(served.markdown) <= _EDITED_CHARACTERS
    return {"served": served, "day": _day(served), "is_editable": is_editable, "dataset": found.dataset}


def _day(served: Served) -> str:
    return served.date.date().isoformat() if served.date else ""


def _as_seen(hub: Hub, form: Form) -> tuple[lookup.Found, Served]:
    found = lookup.find(hub, form.number("record"))
    if (served := correcting.current(hub, found)).state != form.text("seen"):
        raise Outdated("The document has changed since the page was shown. Read it again, and then decide.")
    return found, served


def correct(hub: Hub, library: Library, form: Form) -> Proposal:
    found, served = _as_seen(hub, form)
    markdown = form.changed("markdown", served.markdown)
    title, date = form.changed("title", served.title or ""), form.changed("date", _day(served))
    if markdown is None and title is None and date is None:
        raise UsageError("Nothing differs from what readers get now.")
    if "" in (markdown, title, date):
        raise UsageError("The text, the title and the date can be changed, but not emptied.")
    labels = {"Title": (served.title, title), "Date": (_day(served), date)}
    return Proposal(
        "Correct this document?",
        _EFFECTS,
        "Correct",
        lambda hub, by: correcting.correct(hub, found, markdown, title, date, by, served.state),
        found.dataset,
        f"Corrected record {served.id}",
        [served.id],
        served.state,
        quoted={label: f"{old or 'none'} → {new}" for label, (old, new) in labels.items() if new},
        change=(served.markdown, markdown) if markdown else None,
        then=f"/records/{served.id}",
    )


def reapply_correction(hub: Hub, library: Library, form: Form) -> Proposal:
    found, served = _as_seen(hub, form)
    row = sql.served.one(hub.knowledge, record=served.id, document=None)
    if (lapsed := sql.content.first(hub.knowledge, id=row.lapsed)) is None:
        raise Outdated("The document has no lapsed correction any more.")
    markdown, title, date = lapsed
    return Proposal(
        "Apply the lapsed correction again?",
        [*(["The corrected text replaces all of the original's new text."] if markdown else []), *_EFFECTS],
        "Apply",
        lambda hub, by: correcting.reapply(hub, found, by, served.state),
        found.dataset,
        f"Applied the lapsed correction of record {served.id} again",
        [served.id],
        served.state,
        quoted={label: str(value) for label, value in (("Title", title), ("Date", date and date.date())) if value},
        change=(served.markdown, markdown) if markdown else None,
    )


def undo_correction(hub: Hub, library: Library, form: Form) -> Proposal:
    found, served = _as_seen(hub, form)
    return Proposal(
        "Discard the correction?",
        ["Readers get the text, title and date that the original gives.", "The correction cannot be applied again."],
        "Discard",
        lambda hub, by: correcting.undo(hub, found, by, served.state),
        found.dataset,
        f"Discarded the correction of record {served.id}",
        [served.id],
        served.state,
    )
