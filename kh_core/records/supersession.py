"""Decisions on which record replaces which, kept true through edits, merges and forks, under the corpus lock."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.base.words import overlap, terms_of
from kh_core.db.knowledge import duplicates as sql
from kh_core.db.knowledge import extraction as extraction_sql
from kh_core.db.knowledge import workspaces as workspaces_sql
from kh_core.db.knowledge.duplicates import DuplicatePair, OutdatedPair
from kh_core.db.queries import Connection

Decision = dict[str, Any]

_STILL_ITSELF = 0.5
_STILL_ALIKE = 0.7  # of the similarity at confirmation, so that many small edits add up


def hand_down(knowledge: Connection, lines: Collection[tuple[int, int]]) -> None:
    """`lines` are (parent, heir). Any heir keeps a dismissal, and the survivor of a merge a confirmation too."""
    heirs: dict[int, list[int]] = defaultdict(list)
    for parent, heir in lines:
        heirs[parent].append(heir)
    pairs = sql.pairs_of.all(knowledge, records=list(heirs), states=["confirmed", "dismissed"])
    survivors = dict(sql.survivors.all(knowledge, records=list(heirs))) if pairs else {}
    for pair in pairs:
        if pair.state == "dismissed":
            for older in (pair.older, *heirs[pair.older]):
                for newer in (pair.newer, *heirs[pair.newer]):
                    _copy(knowledge, pair, older, newer)
        else:
            _copy(knowledge, pair, survivors.get(pair.older, pair.older), survivors.get(pair.newer, pair.newer))


def _copy(knowledge: Connection, pair: DuplicatePair, older: int, newer: int) -> None:
    heir = pair._asdict() | {"older": older, "newer": newer}
    known = sql.pair.first(knowledge, **heir)
    if older == newer or (known and known.state != "proposed"):
        return
    if pair.state == "dismissed" or not sql.would_loop.one(knowledge, **heir):
        sql.decide.run(knowledge, **heir)
        sql.note_checked.run(knowledge, **heir)


def recheck(knowledge: Connection, records: Collection[int]) -> None:
    """A confirmation outlasts edits, but ends in the transaction that turns either record into something else."""
    for pair in sql.outdated.all(knowledge, records=list(records)):
        conversions = [pair.older_now, pair.newer_now, pair.older_conversion, pair.newer_conversion]
        texts = dict(extraction_sql.texts.all(knowledge, conversions=conversions))
        terms = [terms_of(texts.get(conversion, "")) for conversion in conversions]
        older, newer, was_older, was_newer = map(Counter, terms)
        itself = min(overlap(older, was_older), overlap(newer, was_newer))
        are_alike = terms[0] == terms[1] if pair.while_same else overlap(older, newer) >= _STILL_ALIKE * pair.similarity
        if itself >= _STILL_ITSELF and are_alike:
            checked = {"older_conversion": pair.older_now, "newer_conversion": pair.newer_now}
            sql.note_checked.run(knowledge, older=pair.older, newer=pair.newer, **checked)
        else:
            reopen(knowledge, pair)


def reopen(knowledge: Connection, pair: DuplicatePair | OutdatedPair, weighed: Decision | None = None) -> Decision:
    """Makes it a proposal that only a person may confirm, which the next scan drops unless the texts are alike.

    `weighed` is what the evidence now says of it.
    """
    revoke(knowledge, pair)
    sql.rescan.run(knowledge, records=[pair.older])
    return store(knowledge, pair._asdict() | (weighed or {}) | {"granted": [], "while_same": False}, "proposed")


def take_in(knowledge: Connection, dataset: str, bundles: Sequence[dict[str, Any]]) -> None:
    """Takes over the curators' decisions that a restored or rebuilt server lacks. It shares no workspace anew."""
    for later in sql.later_decisions.all(knowledge, dataset=dataset, bundles=Jsonb(bundles)):
        pair: Decision = later._asdict() | {"granted": []}
        known = sql.pair.first(knowledge, **pair)
        if known and (known.newer, known.state) == (later.newer, later.state):
            pair["granted"] = known.granted
        else:
            revoke(knowledge, known)
        store(knowledge, pair, later.state)
        sql.sign.run(knowledge, by=later.decided_by, at=later.decided_at, **pair)
        if later.state == "proposed":
            sql.rescan.run(knowledge, records=[later.older])


def revoke(knowledge: Connection, pair: DuplicatePair | OutdatedPair | None) -> None:
    if pair and pair.granted:
        workspaces_sql.drop_links.run(knowledge, records=[pair.newer], workspaces=pair.granted)


def store(knowledge: Connection, pair: Decision, state: str) -> Decision:
    sql.decide.run(knowledge, **{"while_same": False} | pair | {"state": state})
    return {"older_id": pair["older"], "newer_id": pair["newer"], "state": state, "workspaces_gained": pair["granted"]}
