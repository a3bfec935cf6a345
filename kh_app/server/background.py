"""Syncs that callers ask for. Each has a process of its own, so none needs a daemon or can crash the server."""

import threading
from pathlib import Path

from kh_app.commands.output import tell
from kh_core.hub.hub import SourceRef


class BackgroundSyncs:
    """However often it is asked, a source has one sync under way and one to follow at most."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._is_wanted: dict[SourceRef, bool] = {}
        """For each source that has a thread, whether it was asked for since its last sync began."""

    def ask(self, ref: SourceRef) -> None:
        with self._lock:
            if ref not in self._is_wanted:
                threading.Thread(target=self._work, args=[ref], daemon=True).start()
            self._is_wanted[ref] = True

    def _take(self, ref: SourceRef) -> bool:
        with self._lock:
            if is_wanted := self._is_wanted.pop(ref):
                self._is_wanted[ref] = False
            return is_wanted

    def _work(self, ref: SourceRef) -> None:
        from kh_app.launch import start_sync

        while self._take(ref):
            try:
                start_sync(self._home, ref, "http").wait()
            except OSError as error:
                tell(f"The sync of {ref} could not start: {error.strerror}.")
