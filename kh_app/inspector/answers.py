"""The pages of questions and answers, and what a curator decides about a pair."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from kh_app.inspector.actions import Done, Form, Proposal
from kh_app.inspector.paging import Asked, chosen_dataset, paged
from kh_app.inspector.waiting import Waiting
from kh_core.answers import groups
from kh_core.answers.questions import differ
from kh_core.base.errors import Outdated, UsageError
from kh_core.base.wording import counted, listed
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge.answers import ListedPair
from kh_core.hub.hub import Hub
from kh_core.operations import answers as operations
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library

_ANSWER_CHARACTERS = 10_000
_DISAGREEING = "disagreeing"
_WAITING = {
    _DISAGREEING: ("question has answers that disagree", "questions have answers that disagree", "Say which is right."),
    "review": ("promoted answer has changed", "promoted answers have changed", "Promote or dismiss the new wording."),
    "candidate": ("answer was found", "answers were found", "Promote those that can be reused."),
}


def _counts(hub: Hub, dataset: str) -> dict[str, int]:
    by_state = dict.fromkeys(groups.STATES, 0) | dict(sql.counts.all(hub.knowledge, dataset=dataset))
    return {_DISAGREEING: groups.count_disagreeing(hub.knowledge, dataset), **by_state}


def waiting(hub: Hub) -> Iterator[Waiting]:
    for dataset in hub.datasets:
        counts = _counts(hub, dataset)
        for view, (one, several, why) in _WAITING.items():
            if counts[view]:
                address = f"{quote(f'/answers/{dataset}')}?view={view}"
                yield Waiting(counted(counts[view], one, several), why, address, dataset)


def answers(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    dataset = chosen_dataset(hub, library, asked)
    counts = _counts(hub, dataset)
    urgent = next((state for state in groups.STATES if counts[state]), "candidate")
    view = asked["view"] if asked.get("view") in counts else urgent
    states = [state for state in groups.STATES if state != "dismissed"] if view == _DISAGREEING else [view]
    page = paged(asked, partial(groups.groups, hub.knowledge, dataset, states, None, disagreeing=view == _DISAGREEING))
    return {
        "dataset": dataset,
        "datasets": list(hub.datasets),
        "counts": counts,
        "view": view,
        "groups": page,
        "rivals": {pair.pair: rival for group in page.rows for pair, rival in _rivals(group.standing)},
        "longest": _ANSWER_CHARACTERS,
    }


def _rivals(standing: Sequence[ListedPair]) -> Iterator[tuple[ListedPair, str]]:
    """Each pair with the first answer that disagrees with it, against which it is compared."""
    odd = next((pair for pair in standing if differ([standing[0].answer, pair.answer])), None)
    for pair in standing if odd else ():
        yield pair, (standing[0] if differ([standing[0].answer, pair.answer]) else odd or pair).answer


def wording(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    """The form that rewords a pair or, without a number, adds one."""
    dataset, pair = _pair(hub, int(asked["number"])) if "number" in asked else (asked["dataset"], None)
    return {"dataset": chosen_dataset(hub, library, {"dataset": dataset}), "pair": pair}


def _pair(hub: Hub, number: int) -> tuple[str, ListedPair]:
    place = sql.places.first(hub.knowledge, pairs=[number])
    if place is None or (pair := sql.listed.first(hub.knowledge, pairs=[number], groups=[number])) is None:
        raise NotFound(f"There is no pair {number} any more.")
    return place.dataset, pair


def _as_seen(hub: Hub, form: Form) -> tuple[str, ListedPair]:
    dataset, pair = _pair(hub, form.number("pair"))
    if pair.version != form.text("seen"):
        raise Outdated("The answer has changed since the page was shown. Read it again, and then decide.")
    return dataset, pair


def _offered_to(workspaces: Sequence[str]) -> str:
    readers = f"readers in {listed(workspaces)}" if workspaces else "readers who may see every workspace"
    return f"It will be offered as an approved answer to {readers}."


def _about(dataset: str, pair: ListedPair, done: str) -> dict[str, Any]:
    """The parts of a proposal that name a pair."""
    records = [pair.id] if pair.id else []
    return {"dataset": dataset, "summary": f"{done} answer {pair.pair}", "records": records, "state": pair.version}


def promote_answer(hub: Hub, library: Library, form: Form) -> Proposal:
    dataset, pair = _as_seen(hub, form)
    choice = operations.Choice([pair.pair], dataset=dataset, seen={pair.pair: pair.version})
    return Proposal(
        "Promote this answer?",
        [_offered_to(pair.workspaces), *(["If its document changes it, it waits for you again."] if pair.id else [])],
        "Promote",
        lambda hub, by: operations.promote(hub, choice, by),
        quoted={"Question": pair.question, "Answer": pair.answer},
        **_about(dataset, pair, "Promoted"),
    )


def dismiss_answer(hub: Hub, library: Library, form: Form) -> Proposal:
    dataset, pair = _as_seen(hub, form)
    choice = operations.Choice([pair.pair], dataset=dataset, seen={pair.pair: pair.version})
    return Proposal(
        "Dismiss this answer?",
        [
            "It will not be offered as an answer. You can still promote it, under Dismissed.",
            *(["Its document stays as it is, and searches still find that."] if pair.id else []),
        ],
        "Dismiss",
        lambda hub, by: operations.dismiss(hub, choice, by),
        quoted={"Question": pair.question, "Answer": pair.answer},
        **_about(dataset, pair, "Dismissed"),
    )


def reword_answer(hub: Hub, library: Library, form: Form) -> Proposal:
    dataset, pair = _as_seen(hub, form)
    question, answer = form.changed("question", pair.question), form.changed("answer", pair.answer)
    workspaces = None if form.changed("workspaces", ", ".join(pair.workspaces)) is None else form.names("workspaces")
    if question is None and answer is None and workspaces is None:
        raise UsageError("Nothing differs from the pair as it is.")
    return Proposal(
        "Reword and promote this answer?",
        [
            _offered_to(pair.workspaces if workspaces is None else workspaces),
            *(["Its document keeps its own wording."] if pair.id else []),
        ],
        "Reword",
        lambda hub, by: operations.reword(hub, pair.pair, answer, question, workspaces, by, pair.version),
        change=(f"{pair.question}\n\n{pair.answer}", f"{form.text('question')}\n\n{form.text('answer')}"),
        then=quote(f"/answers/{dataset}") + "?view=promoted",
        **_about(dataset, pair, "Reworded"),
    )


def add_answer(hub: Hub, library: Library, form: Form) -> Proposal:
    dataset, workspaces = hub.choose_dataset(form.text("dataset")), form.names("workspaces")
    question, answer = form.text("question").strip(), form.text("answer").strip()
    if not (question and answer):
        raise UsageError("Write both a question and its answer.")

    def perform(hub: Hub, by: str) -> Done:
        written = operations.add(hub, question, answer, workspaces, dataset, by)
        return Done(f"Added answer {written.pair}", written.notice)

    return Proposal(
        "Add this answer?",
        [_offered_to(workspaces), "No document stands behind it, so it stays until someone dismisses it."],
        "Add",
        perform,
        dataset,
        "Added an answer",
        quoted={"Question": question, "Answer": answer},
        then=quote(f"/answers/{dataset}") + "?view=promoted",
    )
