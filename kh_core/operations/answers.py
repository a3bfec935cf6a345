"""The library of answers: listing its pairs, deciding about them, and writing them by hand.

The hub must have been prepared for writing. `by` is who decides, and by default the operating system's user.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TypedDict

from kh_core.answers import alike, groups, stage, vectors
from kh_core.answers.questions import LONGEST_QUESTION
from kh_core.archive import kept
from kh_core.base.errors import DocumentError, HubError, Outdated, UsageError
from kh_core.catalog.versions import curator
from kh_core.convert.labels import workspaces_of
from kh_core.convert.markdown import clean_characters
from kh_core.convert.quality import has_words
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge import supplied as supplied_sql
from kh_core.db.knowledge.answers import PairPlace
from kh_core.db.locks import corpus_lock
from kh_core.db.platform.withdrawals import Withdrawal
from kh_core.erasure import purge
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.operations import withdrawal
from kh_core.operations.lookup import find_records
from kh_core.runs import queue
from kh_core.runs.run import Run

LONGEST_ANSWER = 50_000


@dataclass(frozen=True)
class Choice:
    """The pairs that a decision is about: those with these numbers, or else all that are undecided."""

    pairs: Sequence[int] = ()
    everything: bool = False
    document: str | int | None = None
    """Keeps to the undecided pairs of one document."""
    dataset: str | None = None
    seen: Mapping[int, str] = field(default_factory=dict)
    """The `version` at which the caller saw some of the pairs. If one has changed since, nothing is decided."""


@dataclass(frozen=True)
class Decided:
    state: str
    pairs: list[int]
    notice: str | None = None


@dataclass(frozen=True)
class Written:
    pair: int
    question: str
    answer: str
    state: str
    workspaces: list[str]
    notice: str | None = None


@dataclass(frozen=True)
class Withdrawn:
    pair: int
    archived: bool
    """Whether the archive has the withdrawal."""


class _Wording(TypedDict):
    question: str | None
    answer: str | None
    workspaces: list[str] | None


def listing(
    hub: Hub, dataset: str | None, states: Sequence[str], document: str | None = None, disagreeing: bool = False
) -> list[groups.Group]:
    dataset, record = _brought_up_to_date(hub, dataset if document else hub.dataset_to_read(dataset), document)
    for active in generations.of(hub, dataset, "active"):
        with suppress(HubError):  # without the model, questions are grouped by their words alone
            alike.compare(hub, active)
    return groups.groups(hub.knowledge, dataset, states, record, disagreeing=disagreeing)


def promote(hub: Hub, choice: Choice, by: str | None = None) -> Decided:
    """Approves pairs as they now read, so that a search by question finds them."""
    dataset, record = _scope_of(hub, choice)
    with corpus_lock(hub.knowledge, dataset):
        _decide(hub, pairs := _chosen(hub, dataset, record, choice, promotable=True), "promoted", by)
    return Decided("promoted", pairs, _finish(hub, dataset))


def dismiss(hub: Hub, choice: Choice, by: str | None = None) -> Decided:
    """Turns pairs down. Their records' later versions do not offer those questions again."""
    dataset, record = _scope_of(hub, choice)
    with corpus_lock(hub.knowledge, dataset):
        _decide(hub, pairs := _chosen(hub, dataset, record, choice, promotable=False), "dismissed", by)
    kept.send(hub)
    return Decided("dismissed", pairs)


def add(
    hub: Hub,
    question: str,
    answer: str,
    workspaces: Iterable[str] = (),
    dataset: str | None = None,
    by: str | None = None,
) -> Written:
    """Adds a promoted pair that no document holds. To add the very same one again changes nothing."""
    dataset, wording = hub.choose_dataset(dataset), _checked(question, answer, workspaces)
    with corpus_lock(hub.knowledge, dataset):
        pair = sql.written_before.first(hub.knowledge, dataset=dataset, **wording)
        pair = pair or sql.write.one(hub.knowledge, dataset=dataset, mark=secrets.token_bytes(32), **wording)
        written = _promote_written(hub, pair, by)
    return replace(written, notice=_finish(hub, dataset))


def reword(
    hub: Hub,
    pair: int,
    answer: str | None = None,
    question: str | None = None,
    workspaces: Iterable[str] | None = None,
    by: str | None = None,
    seen: str | None = None,
) -> Written:
    """Changes what is given, and promotes the pair. A document's pair can be kept to some of its workspaces."""
    if answer is None and question is None and workspaces is None:
        raise UsageError("Give a new answer, a new question or the workspaces.")
    wording, choice = _checked(question, answer, workspaces), Choice([pair], seen={pair: seen} if seen else {})
    dataset, _ = _scope_of(hub, choice)
    with corpus_lock(hub.knowledge, dataset):
        (place,) = _places(hub, dataset, choice, promotable=True)
        given = wording["workspaces"]
        # Where a hand-written pair loses a workspace, its old self is withdrawn, so that no restore gives that back.
        narrows = bool(place.mark and given is not None and set(place.workspaces or ()) - set(given))
        if place.mark:
            sql.rewrite.run(
                hub.knowledge, pair=pair, mark=secrets.token_bytes(32) if narrows else place.mark, **wording
            )
            if narrows:  # in this transaction, so that no kill parts the two
                purge.apply(hub, Withdrawal(0, dataset, date.today(), [place.mark], None))
        elif outside := sorted(set(given or ()) - set(place.record_workspaces or ())):
            raise UsageError(
                f"The document of pair {pair} is not in {', '.join(outside)}: use `kh answers add` for an answer there."
            )
        else:
            sql.reword.run(hub.knowledge, pair=pair, **wording)
        written = _promote_written(hub, pair, by)
    if narrows and place.mark:
        kept.send(hub)  # the archive must hold the new self before anything can take the old one from a restored server
        withdrawal.withdraw_mark(hub, dataset, place.mark)
    return replace(written, notice=_finish(hub, dataset))


def withdraw(hub: Hub, pair: int) -> Withdrawn:
    """Erases a hand-written pair for good: no restore or rebuild brings it back."""
    dataset, _ = _scope_of(hub, choice := Choice([pair]))
    (place,) = _places(hub, dataset, choice, promotable=False)
    if place.mark is None:
        raise UsageError(f"Pair {pair} comes from a document: dismiss it, or withdraw the document with `kh withdraw`.")
    return Withdrawn(pair, withdrawal.withdraw_mark(hub, dataset, place.mark))


def _checked(question: str | None, answer: str | None, workspaces: Iterable[str] | None) -> _Wording:
    """As they are stored. What is not given stays None."""
    if question is not None:
        question = " ".join(clean_characters(question).split())
        if not has_words(question) or len(question) > LONGEST_QUESTION:
            raise UsageError(f"A question needs words, and may have up to {LONGEST_QUESTION:,} characters.")
    if answer is not None:
        answer = clean_characters(answer).strip()
        if not 0 < len(answer) <= LONGEST_ANSWER:
            raise UsageError(f"An answer needs from 1 to {LONGEST_ANSWER:,} characters.")
    try:
        names = None if workspaces is None else workspaces_of(workspaces)
    except DocumentError as error:
        raise UsageError(f"The answer was refused, because {error.reason}.") from None
    return _Wording(question=question, answer=answer, workspaces=names)


def _decide(hub: Hub, pairs: list[int], state: str, by: str | None) -> None:
    supplied_sql.commit_durably.run(hub.knowledge)
    sql.decide.run(hub.knowledge, pairs=pairs, state=state, by=curator(by))


def _promote_written(hub: Hub, number: int, by: str | None) -> Written:
    _decide(hub, [number], "promoted", by)
    pair = sql.listed.one(hub.knowledge, pairs=[number], groups=[number])
    return Written(number, pair.question, pair.answer, pair.state, pair.workspaces)


def _finish(hub: Hub, dataset: str) -> str | None:
    """Copies the decisions to the archive, and embeds what they promoted. Gives a notice if the model fails."""
    kept.send(hub)
    try:
        vectors.embed_questions(hub, dataset)
    except HubError as error:
        return f"Only keywords find them until `kh ingest` has embedded them. {error}"
    return None


def _scope_of(hub: Hub, choice: Choice) -> tuple[str, int | None]:
    if bool(choice.pairs) == (choice.everything or choice.document is not None):
        raise UsageError("Give either the numbers of pairs, from `kh answers`, or else --all or --document.")
    if unknown := [number for number in choice.pairs if not 0 < number < 2**63]:
        raise _no_pair(unknown[0])
    first = sql.places.first(hub.knowledge, pairs=list(choice.pairs))
    return _brought_up_to_date(hub, choice.dataset or (first and first.dataset), choice.document)


def _brought_up_to_date(hub: Hub, dataset: str | None, document: str | int | None) -> tuple[str, int | None]:
    """Finds the pairs of any record that is behind, and gives the dataset and the document's record."""
    dataset, records = find_records(hub, [] if document is None else [document], dataset)
    stage.find_pairs(Run(hub, dataset, queue.ANSWERS))
    return dataset, next(iter(records), None)


def _chosen(hub: Hub, dataset: str, record: int | None, choice: Choice, promotable: bool) -> list[int]:
    if not choice.pairs:
        return sql.undecided.all(hub.knowledge, dataset=dataset, record=record, promotable=promotable)
    return [place.id for place in _places(hub, dataset, choice, promotable)]


def _places(hub: Hub, dataset: str, choice: Choice, promotable: bool) -> list[PairPlace]:
    known = {pair.id: pair for pair in sql.places.all(hub.knowledge, pairs=list(choice.pairs))}
    for number in choice.pairs:
        if number not in known or known[number].dataset != dataset:
            raise _no_pair(number)
        if promotable and not known[number].is_in_text:
            raise UsageError(f"Pair {number} is no longer in its document, so it can only be dismissed.")
        if choice.seen.get(number, known[number].version) != known[number].version:
            raise Outdated(f"Pair {number} has changed since you saw it, so nothing was changed: look at it again.")
    return sorted(known.values())


def _no_pair(number: int) -> UsageError:
    return UsageError(f"The dataset has no pair {number}, so nothing was changed: `kh answers` lists them.")
