"""Deletes, and puts that take a workspace away. They hold at once, and no restore or rebuild undoes them.

Whoever changes a source here holds its listing's claim and the corpus lock.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from psycopg.types.json import Jsonb

from kh_core.db.knowledge import feeds as feeds_sql
from kh_core.db.knowledge import push_log as log_sql
from kh_core.db.knowledge import supplied as sql
from kh_core.db.locks import claim, corpus_lock
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import retractions as platform_sql
from kh_core.db.platform.retractions import Retraction
from kh_core.db.queries import Connection
from kh_core.hub.hub import Hub, SourceRef


def note(hub: Hub, ref: SourceRef, marks: list[bytes]) -> None:
    """Tells the platform server what is left in these slots, and takes the rest from readers."""
    if marks:
        news = log_sql.as_retractions.all(hub.knowledge, marks=marks, source=ref.name)
        keep(hub, news)
        follow(hub.knowledge, ref, marks)
        _note_carried_out(hub.knowledge, news)


def keep(hub: Hub, retractions: Sequence[Retraction]) -> None:
    platform_sql.keep.run(hub.platform, retractions=_as_json(retractions))


def follow(knowledge: Connection, ref: SourceRef, marks: list[bytes]) -> None:
    """Hides the documents whose slots are now empty, and leaves the others only the workspaces that they still have."""
    sql.release.run(knowledge, marks=marks, **ref.where)
    sql.narrow.run(knowledge, marks=marks, **ref.where)
    feeds_sql.ask_for_listing.run(knowledge, **ref.where)


def by_source(hub: Hub) -> dict[SourceRef, list[Retraction]]:
    return _grouped(platform_sql.entries.all(hub.platform, after=None))


def _grouped(retractions: Sequence[Retraction]) -> dict[SourceRef, list[Retraction]]:
    found = defaultdict[SourceRef, list[Retraction]](list)
    for entry in retractions:
        found[SourceRef(entry.dataset, entry.source)].append(entry)
    return found


def carry_out(knowledge: Connection, ref: SourceRef, retractions: Sequence[Retraction]) -> None:
    """Applies those that are later than what the source holds."""
    if marks := log_sql.retract.all(knowledge, retractions=_as_json(retractions), source=ref.name):
        follow(knowledge, ref, marks)


def catch_up(hub: Hub) -> None:
    """Applies them to a knowledge server that has gone back to an earlier state."""
    knowledge, latest = hub.knowledge, platform_sql.latest.first(hub.platform)
    if latest and latest > (last_known := log_sql.last_retraction.one(knowledge)):
        known = platform_sql.entries.all(hub.platform, after=last_known)
        _carry_out_everywhere(knowledge, known)
        _note_carried_out(knowledge, known)


def repeat_removals(hub: Hub, after: datetime) -> None:
    """Deletes from a rebuilt server what went with the sources that were removed after its archive was made."""
    for removal in catalog_sql.removals.all(hub.platform, after=after):
        _carry_out_everywhere(hub.knowledge, log_sql.as_removed.all(hub.knowledge, **removal._asdict()))


def _carry_out_everywhere(knowledge: Connection, retractions: Sequence[Retraction]) -> None:
    for ref, of_source in _grouped(retractions).items():
        with claim(knowledge, f"listing/{ref}", wait=True), corpus_lock(knowledge, ref.dataset):
            carry_out(knowledge, ref, of_source)


def _note_carried_out(knowledge: Connection, retractions: Sequence[Retraction]) -> None:
    log_sql.note_retractions.run(knowledge, times=list({entry.retracted_at for entry in retractions}))


def _as_json(retractions: Sequence[Retraction]) -> Jsonb:
    return Jsonb([entry._asdict() for entry in retractions])
