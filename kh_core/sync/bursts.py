"""Gathers changes that come close together, so that they make one sync."""

import threading

_ONE_SAVE_SECONDS = 0.25
"""An editor saves in several steps."""
_QUIET_SECONDS = 0.3
_QUIET_AFTER_SEVERAL = 1.0
_LONGEST_WAIT = 5.0


class Burst:
    """The changes to one source since its last sync began. Any thread may note one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._first: float | None = None
        self._ready_at = 0.0

    def note(self, now: float, during_sync: bool = False) -> None:
        """A lone change is soon ready. After several more are likely, but an endless stream does not wait for ever."""
        with self._lock:
            self._first = now if self._first is None else self._first
            is_lone = now - self._first < _ONE_SAVE_SECONDS and not during_sync
            quiet = _QUIET_SECONDS if is_lone else _QUIET_AFTER_SEVERAL
            self._ready_at = min(now + quiet, self._first + _LONGEST_WAIT)

    def take(self, now: float) -> bool:
        """Whether it is time to sync. If so, the next change begins a new burst."""
        with self._lock:
            if is_ready := self._first is not None and now >= self._ready_at:
                self._first = None
            return is_ready
