"""Taking documents out of a push source. The caller holds its listing's claim and the corpus lock."""

from kh_core.db.knowledge import push_log as log_sql
from kh_core.db.knowledge import supplied as sql
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.pushed import retractions
from kh_core.sources.pushed.push_slots import Caller


def delete(hub: Hub, ref: SourceRef, caller: Caller, marks: list[bytes]) -> int:
    """Deletes what is the caller's under the keys with these marks. A shared page only leaves its workspaces."""
    knowledge = hub.knowledge
    found = sql.holders.all(knowledge, marks=marks + sql.links_to.all(knowledge, marks=marks), **ref.where)
    holders = [holder for holder in found if holder.stamp or not holder.is_page]
    own = [holder.key_mark for holder in holders if caller.owns(holder.workspaces)]
    shared = [
        holder.key_mark
        for holder in holders
        if holder.is_page and caller.allowed and caller.allowed.intersection(holder.workspaces)
        and not caller.owns(holder.workspaces)
    ]  # fmt: skip
    if shared:
        sql.leave_pages.run(knowledge, marks=shared, workspaces=list(caller.allowed or ()), **ref.where)
    empty_slots(hub, ref, own, narrowed=shared)
    return len(own) + len(shared)


def empty_slots(hub: Hub, ref: SourceRef, marks: list[bytes], narrowed: list[bytes]) -> None:
    if marks or narrowed:
        sql.delete.run(hub.knowledge, marks=marks, **ref.where)
        log_sql.note_written.run(hub.knowledge, marks=marks + narrowed, **ref.where)
        retractions.note(hub, ref, marks + narrowed)
