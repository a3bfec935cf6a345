"""What the inspector holds: its sections, in the order of the navigation, and its actions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from kh_app.inspector import (
    answers,
    corrections,
    digests,
    duplicates,
    generations,
    history,
    pages,
    reviews,
    searches,
    sources,
    trial,
)
from kh_app.inspector.actions import Action
from kh_app.inspector.paging import Asked
from kh_app.inspector.waiting import Waiting
from kh_core.hub.hub import Hub
from kh_core.search.library import Library

Page = Callable[[Hub, Library, Asked], dict[str, Any]]
"""Gives what the template of its own name shows. It cannot write."""


@dataclass(frozen=True)
class Section:
    title: str
    pages: Mapping[str, Page]
    """By path. The navigation leads to the first."""
    waiting: Callable[[Hub], Iterable[Waiting]] = lambda _: ()
    """What the first page lists as waiting for a decision."""
    is_used: Callable[[Hub], bool] = lambda _: True
    """The navigation leaves out a feature that is not set up."""

    @property
    def path(self) -> str:
        return next(iter(self.pages))

    def holds(self, template: str) -> bool:
        return any(page.__name__ == template for page in self.pages.values())


def overview(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    waiting = [each for section in SECTIONS for each in section.waiting(hub)]
    return sources.states(hub) | {"waiting": waiting, "datasets": list(hub.datasets)}


SECTIONS = [
    Section(
        "Overview",
        {
            "/": overview,
            "/sources/{dataset}/{source}": sources.source,
            "/records/{number:int}": pages.record,
            "/records/{number:int}/correct": corrections.correction,
            "/records/{number:int}/history": history.history,
        },
        sources.waiting,
    ),
    Section(
        "Duplicates",
        {
            "/duplicates": duplicates.duplicates,
            "/duplicates/{dataset}": duplicates.duplicates,
            "/duplicates/{one:int}/{other:int}": duplicates.pair,
        },
        duplicates.waiting,
    ),
    Section(
        "Answers",
        {
            "/answers": answers.answers,
            "/answers/{dataset}": answers.answers,
            "/answers/{dataset}/new": answers.wording,
            "/answers/{dataset}/{number:int}": answers.wording,
        },
        answers.waiting,
    ),
    Section(
        "Reviews",
        {"/reviews": reviews.reviews, "/reviews/{dataset}": reviews.reviews},
        reviews.waiting,
        reviews.is_used,
    ),
    Section(
        "Searches",
        {"/searches": searches.searches, "/searches/{dataset}": searches.searches},
        is_used=lambda hub: bool(searches.logged_datasets(hub)),
    ),
    Section("Digests", {"/digests": digests.digests}, is_used=digests.is_used),
    Section(
        "Generations",
        {"/generations": generations.generations, "/generations/{number:int}": trial.trial},
        generations.waiting,
    ),
    Section("Decisions", {"/decisions": pages.decisions}),
]

ACTIONS: list[Action] = [
    *(sources.approve, sources.upload),
    *(duplicates.confirm_duplicate, duplicates.dismiss_duplicate, duplicates.undo_duplicate),
    duplicates.dismiss_duplicates,
    *(corrections.correct, corrections.reapply_correction, corrections.undo_correction),
    *(answers.promote_answer, answers.dismiss_answer, answers.reword_answer, answers.add_answer),
    reviews.mark_reviewed,
    digests.mark_entry,
]
