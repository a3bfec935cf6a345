"""Withdrawing a record: the intent goes to the log, and the log does the rest."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from hashlib import sha256
from typing import Any

from kh_core.archive import archived_log, kept, push_segments
from kh_core.base.errors import HubError, UsageError
from kh_core.base.naming import Doc
from kh_core.control.startup import prepare_for_writing
from kh_core.db.knowledge import withdrawal as sql
from kh_core.erasure import log, mentions, pullmd_copies, purge
from kh_core.hub.hub import Hub
from kh_core.operations import lookup
from kh_core.pipeline import correcting
from kh_core.pipeline.listing import list_source
from kh_core.records import narrowings
from kh_core.sources.pushed import unconverted


@dataclass(frozen=True)
class Receipt:
    """It names the record by number alone."""

    withdrawal: int
    dataset: str
    id: int | None
    date: date
    copies: int
    versions: int
    chunks: int
    shared_with: list[int]
    push_again: list[int]
    """The pushed containers that lost other files with it."""
    corrections_cut: list[int]
    """The containers whose correction lost the withdrawn file's pages, and holds for the rest."""
    corrections_erased: list[int]
    """The records whose whole correction was erased, since the withdrawn text could not be cut out of it."""
    key_blocked: bool
    archived: bool
    pullmd: pullmd_copies.State | None
    """What became of the copies that PullMD kept, if it kept any."""


def find(hub: Hub, doc: Doc, dataset: str | None) -> lookup.Found:
    """What a name means. Puts that share a key are listed first, which gives them numbers and serves nothing."""
    try:
        return lookup.find(hub, doc, dataset, deleted_too=True)
    except lookup.Unnumbered as unnumbered:
        for ref in unnumbered.sources.intersection(hub.sources()):
            list_source(hub, ref, automatic=True, prompted=True)
    return lookup.find(hub, doc, dataset, deleted_too=True)


def withdraw(
    hub: Hub,
    dataset: str,
    record: int | None,
    allow_replacement: bool = False,
    skipped: int | None = None,
    link: bytes | None = None,
) -> Receipt:
    """Erases a record for good.

    A skipped file has no record, so `skipped` gives its row's id. `link` is the mark of a key that no listing has met:
    a URL that only a crawl holds, or a put's.
    """
    prepare_for_writing(hub)
    knowledge, receipt = hub.knowledge, dict[str, Any]()
    empty_file = hub.marker(dataset).input(sha256().digest())
    coming = unconverted.Coming(hub, unconverted.of(hub, dataset, record, skipped, link))

    def erase() -> None:
        """The marks are chosen, logged and applied under one lock, so that no version or copy slips between."""
        number = sql.survivor.first(knowledge, record=record)
        records = sql.with_forerunners.all(knowledge, dataset=dataset, record=number, link=link)
        puts = coming.parameters(unconverted.of(hub, dataset, number, skipped, link))
        where = {"dataset": dataset, "record": number, "records": records, "skipped": skipped, "link": link, **puts}
        found = [row for row in sql.marks_of.all(knowledge, **where) if not (row.is_key and allow_replacement)]
        if not found:
            return
        marks, extent = {row.mark for row in found}, sql.extent.one(knowledge, **where)
        # A replacement for an archive or a message will hold most of the same files.
        members = [] if allow_replacement else sql.members_of.all(knowledge, marks=list(marks), **where)
        members = [member for member in members if member.mark != empty_file]
        marks.update(member.mark for member in members if not member.held_by)
        extent = extent._replace(shared_with=sorted(set(extent.shared_with).union(*(each.held_by for each in members))))
        entry = log.append(hub, dataset, marks)
        receipt.update(withdrawal=entry.number, dataset=dataset, id=number, date=entry.withdrawn_on, **extent._asdict())
        receipt["key_blocked"] = any(row.is_key for row in found)
        receipt.update(purge.apply(hub, entry, records)._asdict())

    narrowings.announce(hub)
    purge.urgently(knowledge, dataset, erase)
    if not receipt:
        raise UsageError(
            f"Record {record} has nothing of its own left to withdraw: `kh explain record:{record}` says why."
            if record
            else "Only the name of a skipped file is stored, so leave out --allow-replacement."
        )
    receipt["archived"] = archived_log.replay(hub)
    push_segments.send(hub)
    kept.send(hub)
    with suppress(HubError):  # another record may have lost its correction, and the next sync would also publish that
        correcting.publish(hub, wait=False)
    mentions.forget_stored(hub)
    if mentions.forget_written(hub, dataset):
        prepare_for_writing(hub)
    return Receipt(**receipt, pullmd=pullmd_copies.delete_due(hub))


def withdraw_mark(hub: Hub, dataset: str, mark: bytes) -> bool:
    """Erases for good what is no document, such as a hand-written answer. Says whether the archive was reached."""
    narrowings.announce(hub)
    log.append(hub, dataset, [mark])
    return archived_log.replay(hub) and kept.send(hub)
