"""A hub that a program keeps open for many calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from kh_core.base.errors import NOT_TEXT, HubError, UsageError
from kh_core.db.retries import retrying
from kh_core.hub.hub import Hub


@contextmanager
def explaining_outages() -> Iterator[None]:
    try:
        yield
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise HubError(f"A server failed the command ({cause}): run `kh doctor`, then try again.") from None


@contextmanager
def refusing_non_text() -> Iterator[None]:
    """For an argument that cannot be sent to Postgres: it holds NUL, or a byte that was typed in another encoding."""
    try:
        yield
    except (psycopg.DataError, UnicodeEncodeError) as error:
        if "NUL (0x00)" not in str(error) and "surrogates not allowed" not in str(error):
            raise
        raise UsageError(NOT_TEXT) from None


class Session:
    """Follows kh.yaml as commands would. It is safe to share between threads, and connects only when first used."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._hub: Hub | None = None
        self._is_prepared = False

    @contextmanager
    def writing(self) -> Iterator[Hub]:
        with explaining_outages(), refusing_non_text():
            with self._lock:
                hub = retrying(self._prepared)()
            yield hub

    def _prepared(self) -> Hub:
        from kh_core.control.startup import join_servers, prepare_for_writing

        if self._hub is None:
            self._hub = Hub(self._home)
        elif self._hub.reload():
            self._is_prepared = False
        if self._hub.catalog_problem:
            raise UsageError(self._hub.catalog_problem)
        (join_servers if self._is_prepared else prepare_for_writing)(self._hub)
        self._is_prepared = True
        return self._hub

    def close(self) -> None:
        """Closes the calling thread's connections."""
        if self._hub:
            self._hub.close()
