"""Linking a record to a workspace by hand, and unlinking it."""

import time
from typing import NamedTuple

from kh_core.archive import archived_log
from kh_core.base.errors import UsageError
from kh_core.db.knowledge import withdrawal as withdrawal_sql
from kh_core.db.knowledge import workspaces as sql
from kh_core.db.locks import corpus_lock
from kh_core.db.platform.withdrawals import Curation
from kh_core.erasure import log, purge
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import Found
from kh_core.records import narrowings, workspaces

_LONGEST_NAME = 200


class Linked(NamedTuple):
    id: int
    workspaces: list[str]


def set_link(hub: Hub, found: Found, workspace: str, linked: bool) -> Linked:
    """Links the copy that was named, or unlinks its whole record. The hub has been prepared for writing."""
    knowledge, workspace = hub.knowledge, workspace.strip()
    if not 0 < len(workspace) <= _LONGEST_NAME:
        raise UsageError(f"A workspace's name has from 1 to {_LONGEST_NAME} characters.")
    if not linked:
        narrowings.announce(hub)
    with corpus_lock(knowledge, found.dataset):
        record = withdrawal_sql.survivor.first(knowledge, record=found.record)
        status = sql.status.one(knowledge, record=record, workspace=workspace)
        if record is None or not status.marks:
            raise UsageError("That is no record of the corpus: `kh explain` says why.")
        # Whatever narrows access goes to the log, which outlasts a restore. So does whatever takes that back.
        if not linked or status.is_unlinked:
            only_by_hand = status.is_linked and not status.is_given
            curation: Curation = {
                "action": "link" if linked else "undo" if only_by_hand else "unlink",
                "workspace": workspace,
                "record": record,
                "at": round(time.time(), 6),
            }
            purge.apply(hub, log.append(hub, found.dataset, status.marks, curation=curation), [record])
        if linked:
            workspaces.link(knowledge, record, workspace, found.document)
        now = sql.of_record.all(knowledge, record=record)
    archived_log.replay(hub)
    return Linked(record, now)
