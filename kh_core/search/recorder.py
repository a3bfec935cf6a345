"""Writes searches to the log from a thread and a connection of its own, so that no search waits or fails for it."""

import atexit
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from kh_core.base.errors import HubError, UsageError
from kh_core.base.times import duration_or_off
from kh_core.catalog import file
from kh_core.db.knowledge import search_log as sql
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.reading import Hit
from kh_core.db.queries import Connection
from kh_core.search.services import Head

_NOTHING_MATCHES = "Nothing matches the query well"
"""How the SQL function `search` begins its notice of a weak match."""
_MOST_WAITING = 1000
_MOST_REMEMBERED = 1000
_BATCH_SECONDS = 0.05
_IDLE_SECONDS = 5.0
_FLUSH_SECONDS = 1.0
_log = logging.getLogger(__name__)


class _Recent(NamedTuple):
    occasion: tuple[object, ...]
    citations: list[str | None]
    query: str


def _occasion(head: Head, allowed: Sequence[str] | None) -> tuple[object, ...]:
    """A query from before a withdrawal may have been erased by it, and must not come back with a mark."""
    return head["withdrawals"], repr(allowed)


def _under(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class Recorder:
    """Safe to share between threads. What cannot be written soon is dropped."""

    def __init__(self, home: Path, has_file: bool, connect: Callable[[], Connection]) -> None:
        self._path, self._connect = home / file.FILE_NAME if has_file else None, connect
        self._file: tuple[object, Any] = None, None
        """The stamp of kh.yaml when it was last read, and what it held."""
        self._changed = threading.Condition()
        self._waiting = deque[tuple[float, dict[str, Any]]](maxlen=_MOST_WAITING)
        self._recent = deque[_Recent](maxlen=_MOST_REMEMBERED)
        self._writer: threading.Thread | None = None
        self._is_closing = False

    def period(self, head: Head) -> timedelta | None:
        """How long the dataset keeps a search, or None. A setting that cannot be read turns the log off."""
        dataset = head if self._path is None else _under(self._catalog(self._path), "datasets", head["dataset"])
        written = _under(dataset, "search", "log")
        try:
            return duration_or_off(file.expand(written)) if written else None
        except (ValueError, UsageError):
            return None

    def note(
        self,
        head: Head,
        allowed: Sequence[str] | None,
        query: str,
        hits: Sequence[Hit | AnswerHit],
        notice: str | None,
        embedding: str | None,
    ) -> None:
        if (period := self.period(head)) is None:
            return
        is_weak = not hits or _NOTHING_MATCHES in (notice or "")
        entry = {name: head[name] for name in ("dataset", "withdrawals", "fingerprint")} | {
            "keep": f"{period.total_seconds():f} seconds",
            "query": query,
            "hits": list(dict.fromkeys(hit.id for hit in hits if hit.id)),  # a hand-written answer has no record
            "notice": notice,
            "is_weak": is_weak,
            "embedding": embedding if is_weak else None,
        }
        with self._changed:
            self._recent.append(_Recent(_occasion(head, allowed), [hit.citation for hit in hits], query))
            self._waiting.append((time.monotonic(), entry))
            self._is_closing = False
            self._changed.notify()
            if not (self._writer and self._writer.is_alive()):
                self._start()

    def query_that_gave(self, citation: str, head: Head, allowed: Sequence[str] | None) -> str | None:
        """That of this process's latest search which gave the citation to a caller with these limits."""
        with self._changed:
            recent, occasion = list(self._recent), _occasion(head, allowed)
        return next((it.query for it in reversed(recent) if it.occasion == occasion and citation in it.citations), None)

    def close(self) -> None:
        """Gives the writer a moment to store what waits. A later search starts another."""
        with self._changed:
            if self._is_closing:  # it has had its moment
                return
            writer, self._is_closing = self._writer, True
            self._changed.notify()
        if writer:
            writer.join(_FLUSH_SECONDS)

    def _catalog(self, path: Path) -> object:
        """Follows kh.yaml, so that turning the log off holds in a running server too."""
        try:
            status = path.stat()
        except OSError:
            return None
        stamp, (known, raw) = (status.st_ino, status.st_mtime_ns, status.st_size), self._file
        if stamp != known:
            raw = None
            with suppress(UsageError):
                raw = file.read_raw(path)
            self._file = stamp, raw
        return raw

    def _start(self) -> None:
        writer = threading.Thread(target=self._write, name="kh-search-log", daemon=True)
        with suppress(RuntimeError):  # the process may have no thread to spare
            writer.start()
            self._writer = writer
            atexit.register(self.close)

    def _take(self) -> list[dict[str, Any]]:
        """Waits for searches. It gives none when the writer is to end, and the next search then starts another."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closing, _IDLE_SECONDS)
            taken, now = list(self._waiting), time.monotonic()
            self._waiting.clear()
            if not taken:
                self._writer = None
                atexit.unregister(self.close)
        return [entry | {"age": f"{now - noted:f} seconds"} for noted, entry in taken]

    def _write(self) -> None:
        connection: Connection | None = None
        while searches := self._take():
            try:
                if connection is None or connection.closed:
                    connection = self._connect()
                sql.add.run(connection, searches=Jsonb(searches))
            except (HubError, psycopg.Error) as error:  # its text may quote a query
                _log.info("%d searches were not logged (%s).", len(searches), type(error).__name__)
            with self._changed:  # after a pause, a busy server writes many searches at once
                self._changed.wait_for(lambda: self._is_closing, _BATCH_SECONDS)
        if connection:
            connection.close()
