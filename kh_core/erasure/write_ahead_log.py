"""Clears an embedded knowledge server's write-ahead log, which holds rows as they were written."""

import time

from kh_core.db.knowledge import write_ahead_log as sql
from kh_core.hub.hub import Hub


def clear(hub: Hub) -> None:
    """The generations must have been vacuumed. A managed server's log is its provider's to keep."""
    if hub.servers.mode != "embedded":
        return
    with hub.servers.connect("knowledge", "owner") as owner:
        if sql.is_recycled.one(owner):
            sql.stop_recycling.run(owner)
            sql.reload_settings.run(owner)
            while sql.is_recycled.one(owner):
                time.sleep(0.01)
        # The next change to a page logs the whole page, so its dead rows must go first.
        for table in sql.tables.all(owner):
            sql.vacuum.format(table=table).run(owner)
        # A file that was recycled earlier keeps its rows under a name to come, until the log has passed it.
        last = sql.last_file.one(owner)
        while sql.next_file.one(owner) <= last:
            continue
        sql.checkpoint.run(owner)
