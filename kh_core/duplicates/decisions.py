"""Confirming, dismissing and undoing a pair."""

from collections import Counter

from kh_core.base.errors import Outdated, UsageError
from kh_core.base.words import overlap
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.locks import corpus_lock
from kh_core.db.queries import Connection
from kh_core.duplicates import likeness, recency, version
from kh_core.duplicates.report import have_same_sentences
from kh_core.records import supersession, workspaces
from kh_core.records.supersession import Decision

_NEARLY_ALL = 0.999


def confirm(
    knowledge: Connection, dataset: str, older: int, newer: int, share_workspaces: bool = False, as_given: bool = False
) -> Decision:
    """The evidence says which is the newer, unless the two are to be taken `as_given`."""
    with corpus_lock(knowledge, dataset):
        known = sql.pair.first(knowledge, older=older, newer=newer)
        pair = _weigh_records(knowledge, dataset, older, newer)
        if known and known.state != "dismissed":  # what is confirmed is what was shown
            pair |= {"older": known.older, "newer": known.newer, "evidence": known.evidence, "granted": known.granted}
        if as_given and pair["newer"] != newer:
            supersession.revoke(knowledge, known)
            pair |= {"older": older, "newer": newer, "evidence": "chosen by hand", "granted": []}
        if sql.would_loop.one(knowledge, **pair):
            raise UsageError(
                f"Record {pair['older']} already supersedes record {pair['newer']} through other versions: "
                "undo one of those confirmations first."
            )
        if share_workspaces:
            for workspace in (lacking := sql.lacking_workspaces.all(knowledge, **pair)):
                workspaces.link(knowledge, pair["newer"], workspace)
            pair["granted"] = sorted({*pair["granted"], *lacking})
        return supersession.store(knowledge, pair, "confirmed")


def confirm_proposal(knowledge: Connection, dataset: str, older: int, newer: int) -> bool:
    """For `confirm: automatic`. It gives no workspace, and leaves to a person a pair that only looks like versions."""
    with corpus_lock(knowledge, dataset):
        known = sql.pair.first(knowledge, older=older, newer=newer)
        if known is None or known.state != "proposed" or known.manual:
            return False
        versions = version.load(knowledge, (older, newer))
        # Either may have been edited since the scan.
        if len(versions) < 2 or not likeness.are_versions(versions[older], versions[newer]):
            sql.retract.run(knowledge, older=known.older, newer=known.newer)
            return False
        one, other = versions[older], versions[newer]
        pair = {"dataset": dataset, "granted": [], **weigh(one, other)}
        is_safe = likeness.is_evident(one, other) and not sql.would_loop.one(knowledge, **pair)
        pair["while_same"] = is_safe and not likeness.are_marked_as_versions(one, other)
        supersession.store(knowledge, pair, "confirmed" if is_safe else "proposed")
        return is_safe


def dismiss(knowledge: Connection, dataset: str, one: int, other: int) -> Decision:
    with corpus_lock(knowledge, dataset):
        pair = _weigh_records(knowledge, dataset, one, other)
        supersession.revoke(knowledge, sql.pair.first(knowledge, **pair))
        return supersession.store(knowledge, pair, "dismissed")


def undo(knowledge: Connection, dataset: str, one: int, other: int) -> Decision:
    with corpus_lock(knowledge, dataset):
        known = sql.pair.first(knowledge, older=one, newer=other)
        if known is None or known.state == "proposed":
            raise UsageError(
                f"Records {one} and {other} are neither confirmed nor dismissed: there is nothing to undo."
            )
        versions = version.load(knowledge, (one, other))
        return supersession.reopen(knowledge, known, weigh(*versions.values()) if len(versions) == 2 else None)


def decide_all(
    knowledge: Connection, dataset: str, sources: list[str] | None, by: str, undo: bool = False, seen: str | None = None
) -> int:
    """Dismisses every proposal, or takes back every dismissal, of which a record is in one of these sources."""
    was, state = ("dismissed", "proposed") if undo else ("proposed", "dismissed")
    with corpus_lock(knowledge, dataset):
        if seen and (was, seen) not in (
            (row.state, row.digest) for row in sql.totals.all(knowledge, dataset=dataset, sources=sources)
        ):
            raise Outdated("The list has changed since you saw it, so nothing was changed: look at it again.")
        older = sql.decide_all.all(knowledge, dataset=dataset, sources=sources, by=by, was=was, state=state)
        if undo:  # the texts may have changed while they were dismissed
            sql.rescan.run(knowledge, records=older)
    return len(older)


def weigh(one: version.Version, other: version.Version) -> Decision:
    older, newer, evidence = recency.order(one, other)
    similarity = overlap(Counter(one.terms), Counter(other.terms))
    # The same words may be put together to say something else.
    if similarity == 1 and one.terms != other.terms and not have_same_sentences(one.markdown, other.markdown):
        similarity = _NEARLY_ALL
    return {"older": older.id, "newer": newer.id, "similarity": similarity, "evidence": evidence}


def _weigh_records(knowledge: Connection, dataset: str, one: int, other: int) -> Decision:
    if one == other:
        raise UsageError(f"Both are record {one}: exact copies are one record already.")
    versions = version.load(knowledge, (one, other))
    for record in {one, other} - versions.keys():
        raise UsageError(f"Record {record} serves no text: `kh explain record:{record}` says why.")
    return {"dataset": dataset, "granted": [], **weigh(versions[one], versions[other])}
