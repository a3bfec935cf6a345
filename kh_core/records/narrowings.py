"""Keeps on both servers which workspaces documents have lost, so that no restore or rebuild gives one back."""

from collections.abc import Sequence

from kh_core.db.knowledge import narrowings as knowledge_sql
from kh_core.db.knowledge import services as services_sql
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import narrowings as platform_sql
from kh_core.db.platform.narrowings import Narrowing
from kh_core.hub.hub import Hub


def share(hub: Hub) -> None:
    """Tells the platform server of those that it has not heard of."""
    if news := knowledge_sql.unshared.all(hub.knowledge):
        keep(hub, news)
        announce(hub)
        knowledge_sql.note_shared.run(hub.knowledge, **_columns(news))


def announce(hub: Hub) -> None:
    """Makes readers refuse a replica until it has all that has been committed so far.

    A replica of a state that a restore has undone never has that, though it may have as many withdrawals. So this is
    also called before an entry joins their log.
    """
    known = catalog_sql.hub.one(hub.platform).last_narrowing
    require(hub, knowledge_sql.count_on.first(hub.knowledge, known=known) or known + 1)


def require(hub: Hub, count: int) -> None:
    """Makes readers refuse a knowledge server whose count is lower."""
    platform_sql.count_at_least.run(hub.platform, count=count)


def keep(hub: Hub, narrowings: Sequence[Narrowing]) -> None:
    platform_sql.keep.run(hub.platform, **_columns(narrowings))


def catch_up(hub: Hub, is_behind: bool) -> None:
    """Applies them to a knowledge server that has gone back to an earlier state.

    Its count shows that it `is_behind`, except where `kh restore` has brought in losses that neither count includes.
    """
    latest = platform_sql.latest.first(hub.platform)
    if latest and (is_behind or not knowledge_sql.has_shared.one(hub.knowledge, time=latest)):
        known = platform_sql.entries.all(hub.platform)
        knowledge_sql.skip_document_ids.run(hub.knowledge, id=max(entry.document_id for entry in known))
        knowledge_sql.take_over.run(hub.knowledge, **_columns(known))


def note_caught_up(hub: Hub, count: int) -> None:
    """Who has left a mirrored group is not logged, so all groups must be read again."""
    services_sql.doubt_groups.run(hub.knowledge, count=count)
    knowledge_sql.count_at_least.run(hub.knowledge, count=count)


def _columns(narrowings: Sequence[Narrowing]) -> dict[str, object]:
    return {name: [getattr(entry, name) for entry in narrowings] for name in Narrowing._fields}
