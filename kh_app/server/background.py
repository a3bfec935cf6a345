"""Syncs that callers ask for. Each is a `kh ingest` of its own, so none needs a daemon or can crash the server."""

import os
import subprocess
import sys
import threading
from pathlib import Path

from kh_app.commands.output import tell
from kh_app.server.tokens import VARIABLE
from kh_core.hub.hub import SourceRef


class BackgroundSyncs:
    """However often it is asked, a source has one sync under way and one to follow at most."""

    def __init__(self, home: Path) -> None:
        self._environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
        self._environment["KH_HOME"] = str(home)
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
        command = [sys.executable, "-m", "kh_app", "ingest", "--dataset", ref.dataset, "--source", ref.name]
        nowhere = subprocess.DEVNULL  # what the command prints may name a document
        while self._take(ref):
            try:
                status = subprocess.call(command, env=self._environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)
            except OSError as error:
                tell(f"The sync of {ref} could not start: {error.strerror}.")
            else:
                if status:
                    tell(f"The sync of {ref} ended with status {status}: `kh status` says why.")
