"""The library of answers: listing its pairs, and promoting or dismissing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kh_core.answers import groups, stage, vectors
from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import answers as sql
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import find_records
from kh_core.runs import queue
from kh_core.runs.run import Run


@dataclass(frozen=True)
class Choice:
    """The pairs that a decision is about: those with these numbers, or else all that are undecided."""

    pairs: Sequence[int] = ()
    everything: bool = False
    document: str | int | None = None
    """Keeps to the undecided pairs of one document."""
    dataset: str | None = None


@dataclass(frozen=True)
class Decided:
    state: str
    pairs: list[int]
    notice: str | None = None


def listing(hub: Hub, dataset: str | None, states: Sequence[str], document: str | None = None) -> list[groups.Group]:
    dataset, record = _brought_up_to_date(hub, dataset if document else hub.dataset_to_read(dataset), document)
    return groups.groups(hub.knowledge, dataset, states, record)


def promote(hub: Hub, choice: Choice) -> Decided:
    """Approves pairs as they now read, so that a search by question finds them."""
    dataset, record = _scope_of(hub, choice)
    with corpus_lock(hub.knowledge, dataset):
        decided = Decided("promoted", _chosen(hub, dataset, record, choice, promotable=True))
        sql.promote.run(hub.knowledge, pairs=decided.pairs)
    try:
        vectors.embed_questions(hub, dataset)
    except HubError as error:
        return replace(decided, notice=f"Only keywords find them until `kh ingest` has embedded them. {error}")
    return decided


def dismiss(hub: Hub, choice: Choice) -> Decided:
    """Turns pairs down. Their records' later versions do not offer those questions again."""
    dataset, record = _scope_of(hub, choice)
    with corpus_lock(hub.knowledge, dataset):
        decided = Decided("dismissed", _chosen(hub, dataset, record, choice, promotable=False))
        sql.dismiss.run(hub.knowledge, pairs=decided.pairs)
    return decided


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
    known = {pair.id: pair for pair in sql.places.all(hub.knowledge, pairs=list(choice.pairs))}
    for number in choice.pairs:
        if number not in known or known[number].dataset != dataset:
            raise _no_pair(number)
        if promotable and not known[number].is_in_text:
            raise UsageError(f"Pair {number} is no longer in its document, so it can only be dismissed.")
    return sorted(known)


def _no_pair(number: int) -> UsageError:
    return UsageError(f"The dataset has no pair {number}, so nothing was changed: `kh answers` lists them.")
