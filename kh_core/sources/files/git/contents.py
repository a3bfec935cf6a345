"""The content of files, fetched as it is needed into a repository that is thrown away."""

import subprocess
import threading
from collections.abc import Collection
from contextlib import ExitStack

from kh_core.sources.files.git.program import Git, GitError
from kh_core.sources.files.git.remote import Remote


def sizes_in(git: Git, blob_ids: Collection[str]) -> dict[str, int]:
    """The sizes of those files that a repository holds."""
    lines = git.run("cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer", lines=blob_ids).splitlines()
    return {blob_id: int(size) for blob_id, size in map(str.split, lines) if size != "missing"}


class BlobReader:
    """Reads any number of files through one process, from any number of threads."""

    def __init__(self, git: Git, held: ExitStack) -> None:
        self._process = held.enter_context(git.started(("cat-file", "--batch"), subprocess.PIPE, subprocess.DEVNULL))
        self._lock = threading.Lock()

    def read(self, blob_id: str) -> bytes:
        asking, answers = self._process.stdin, self._process.stdout
        assert asking and answers
        with self._lock:
            asking.write(f"{blob_id}\n".encode())
            asking.flush()
            if (header := answers.readline().split())[1:2] != [b"blob"]:
                raise GitError("the repository did not give this file")
            return answers.read(int(header[2]) + 1)[:-1]


class Contents:
    def __init__(self, git: Git, remote: Remote, ref: str, held: ExitStack) -> None:
        self.git, self._remote, self._ref, self._held = git, remote, ref, held
        self.sizes: dict[str, int] = {}
        """Of the files that have been fetched."""
        self._lock = threading.Lock()
        self._reader: BlobReader | None = None

    def fetch(self, blob_ids: Collection[str]) -> None:
        """Fetches those that are not here yet, all together. One that the repository has lost gets no size."""
        with self._lock:
            if not (wanted := [blob_id for blob_id in dict.fromkeys(blob_ids) if blob_id not in self.sizes]):
                return
            if not self.git.folder.exists():
                self.git.create(like=wanted[0])
            try:
                # With nothing on offer, the server sends no delta against a file that is not here.
                self._remote.fetch(self.git.configured([("fetch.negotiationAlgorithm", "noop")]), wanted)
            except GitError:
                self._remote.fetch_snapshot(self.git, self._ref)
            self.sizes |= sizes_in(self.git, wanted)

    def read(self, blob_id: str) -> bytes:
        with self._lock:
            self._reader = self._reader or BlobReader(self.git, self._held)
        return self._reader.read(blob_id)
