"""Deletes the copies of withdrawn pages that PullMD keeps behind its public links."""

from datetime import timedelta
from typing import TYPE_CHECKING, Literal

from kh_core.db.knowledge import pullmd as sql
from kh_core.db.knowledge.pullmd import DueShare
from kh_core.hub.hub import Hub
from kh_core.runs import faults

if TYPE_CHECKING:
    from kh_core.web.pages.pullmd import PullMDClient

State = Literal["deleted", "waiting", "refused"]

FAULT = "pullmd-copies"
ADVICE = {
    "waiting": "It cannot be reached under web.pullmd. The deletion is tried again until it is done.",
    "refused": "The token may not delete them: set web.pullmd.token to an admin's, or delete them in PullMD.",
}
_REST = timedelta(minutes=10)


def delete_due(hub: Hub, automatic: bool = False) -> State | None:
    """Says how the least successful deletion ended, or None if none was due. An automatic call lets them rest."""
    due = sql.take_due.all(hub.knowledge, rest=_REST if automatic else timedelta(0))
    if not due:
        return None
    if (settings := hub.catalog.web.pullmd) is None:
        faults.clear(hub, FAULT)
        return "waiting"
    from kh_core.web.pages.pullmd import PullMDUnavailable

    state: State
    try:
        with hub.services.pullmd(settings) as client:
            rows = client.rows_of({share.share_id for share in due})
            done = [_delete(hub, client, share, rows.get(share.share_id)) for share in due]
        state = "deleted" if all(done) else "refused"
    except PullMDUnavailable:
        state = "waiting"
    if state == "deleted":
        faults.clear(hub, FAULT)
    else:
        faults.raise_(hub, FAULT, "PullMD still holds withdrawn pages", ADVICE[state])
    return state


def _delete(hub: Hub, client: "PullMDClient", share: DueShare, listed_row: int | None) -> bool:
    """A token's archive lists only what that token fetched, so the row that an earlier one saw is kept for the next.

    A visit renews a link, so only one that the archive lacks is visited. If it answers, PullMD still has the database
    in which the row had that number.
    """
    row = listed_row or share.row_id
    if (not listed_row and not client.still_shares(share.share_id)) or (row and client.delete(row)):
        sql.forget.run(hub.knowledge, share=share.share_id)
        return True
    sql.note_row.run(hub.knowledge, share=share.share_id, row=row)
    return False
