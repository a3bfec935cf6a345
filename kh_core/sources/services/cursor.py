"""A source's place in its change log, which commits with the listing that it covers."""

import json
from datetime import timedelta
from functools import cached_property
from typing import Any

from kh_core.convert import registry
from kh_core.db.knowledge import services as sql
from kh_core.db.knowledge.services import Unsettled
from kh_core.runs.window import is_night
from kh_core.sources.reader import Reader

FULL_EVERY = timedelta(days=7)
"""A log can miss a change, so everything is listed this often."""


class StoredCursor:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    @cached_property
    def _settings(self) -> str:
        """Under other settings or converters, the documents that the log does not name may differ too."""
        reader = self._reader
        formats = [entry.cache_key(reader.conversion) for entry in registry.FORMATS.values()]
        return reader.marker.label(
            repr((reader.hub.source(reader.ref).model_dump(), reader.conversion, reader.code_version, formats))
        )

    def load(self) -> Any:
        """Gives None if the source must be listed in full."""
        reader = self._reader
        last = sql.last_cursor.first(reader.hub.knowledge, settings=self._settings, **reader.where)
        if last is None or (last.since_full > FULL_EVERY and (not reader.automatic or is_night(reader.hub))):
            return None
        return json.loads(last.cursor)

    def unsettled(self) -> list[Unsettled]:
        return sql.unsettled.all(self._reader.hub.knowledge, **self._reader.where)

    def commit(self, cursor: Any, deleted: list[str]) -> None:
        """Call it in the listing's transaction. After an incomplete listing, the next covers the same changes."""
        reader, knowledge = self._reader, self._reader.hub.knowledge
        if deleted:
            sql.confirm_deletions.run(knowledge, keys=deleted)
        is_full = reader.only is None
        if cursor is not None and not reader.problems:
            state = {"cursor": json.dumps(cursor), "settings": self._settings, "is_full": is_full}
            sql.keep_cursor.run(knowledge, **state, **reader.where)
        elif is_full:
            sql.forget_cursor.run(knowledge, **reader.where)
