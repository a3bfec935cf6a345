"""Brings records into line with corrections that have changed. The caller of each function holds the corpus lock."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import corrections as sql
from kh_core.db.queries import Connection
from kh_core.records import updating


def apply(knowledge: Connection, dataset: str, corrections: Sequence[UUID]) -> None:
    """Has the records serve what these corrections now say. Their generations follow in a step of their own."""
    if corrections and (documents := sql.look_again.all(knowledge, dataset=dataset, ids=list(corrections))):
        updating.update_records(knowledge, {"dataset": dataset, "lane": "", "takes": []}, documents)
        sql.note_unpublished.run(knowledge, dataset=dataset)


def erase_withdrawn(knowledge: Connection, dataset: str, bereft: Sequence[UUID] = ()) -> list[int]:
    """Gives the conversions of the corrections that it erased. The `bereft` ones have just lost a record."""
    erased = sql.erase_withdrawn.all(knowledge, dataset=dataset, bereft=list(bereft))
    apply(knowledge, dataset, [correction.id for correction in erased])
    return [correction.conversion_id for correction in erased if correction.conversion_id]


def take_in(knowledge: Connection, dataset: str, states: Sequence[dict[str, Any]]) -> None:
    """Takes over corrections from the archive or from another server, but for those that have been withdrawn since."""
    # The latest goes first, so that the texts of earlier states, which may hold a withdrawn file, are never stored.
    latest_first = sorted(states, key=lambda state: datetime.fromisoformat(state["decided_at"]), reverse=True)
    taken = [sql.take_in.one(knowledge, state=Jsonb(state)) for state in latest_first]
    sql.forget_texts.run(knowledge, conversions=erase_withdrawn(knowledge, dataset))
    apply(knowledge, dataset, taken)
