"""A folder on a disk or a network share."""

import hashlib
import os
import stat
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from kh_core.catalog.sources import FolderSource
from kh_core.db.statements import Row
from kh_core.errors import DocumentError, HubError
from kh_core.hub import Hub, SourceRef
from kh_core.sources.files import FileReader
from kh_core.sources.reader import Entry, Inspection
from kh_core.sources.workspace_map import MAP_FILE, WorkspaceMap

# Some file systems tick only every two seconds, so a file this fresh could change again under the same stamp.
_SETTLING_NS = 2_000_000_000
_LATEST_TIME = 2**35


def _key_part(name: str, taken: set[str]) -> str:
    """Names compare as people read them, however the system composed their accents."""
    if name.isascii():
        return name
    legible = os.fsencode(name).decode(errors="backslashreplace")
    composed = unicodedata.normalize("NFC", legible)
    if composed != name and composed in taken:
        return legible
    taken.add(composed)
    return composed


class FolderReader(FileReader):
    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource) -> None:
        super().__init__(hub, ref, source)
        self.root = (hub.home / Path(source.folder).expanduser()).resolve()
        self._inside = os.path.join(self.root, "")  # noqa: PTH118

    def entries(self) -> Iterator[Entry]:
        try:
            top = list(os.scandir(self.root))
        except OSError as error:
            raise HubError(
                f"The folder of source {self.ref.name} cannot be listed ({error.strerror}), so nothing was changed: "
                "mount it, or correct its path in kh.yaml.",
                str(self.root),
            ) from None
        workspaces = self.workspace_map(self._map_file({item.name for item in top}))
        folders = [("", top)]
        while folders:
            prefix, items = folders.pop()
            below: list[tuple[str, str]] = []
            yield from self._folder_entries(prefix, items, workspaces, below)
            for key, path in reversed(below):
                try:
                    folders.append((f"{key}/", list(os.scandir(path))))
                except OSError as error:
                    self.problems.append(f"The folder {key}/ cannot be listed: {error.strerror}.")
        self.notes += workspaces.notes()

    def _map_file(self, names: set[str]) -> bytes | None:
        if self.source.mappings is not None or MAP_FILE not in names:
            return None
        try:
            return (self.root / MAP_FILE).read_bytes()
        except OSError as error:
            raise HubError(
                f"{MAP_FILE} of source {self.ref.name} cannot be read ({error.strerror}), so nothing was changed."
            ) from None

    def _folder_entries(
        self, prefix: str, items: list[os.DirEntry[str]], workspaces: WorkspaceMap, below: list[tuple[str, str]]
    ) -> Iterator[Entry]:
        taken = {item.name for item in items}
        for item in sorted(items, key=lambda item: item.name):
            key = prefix + _key_part(item.name, taken)
            try:
                if not item.is_dir(follow_symlinks=False):
                    if self.wants(key):
                        yield self._entry(key, item, workspaces)
                elif self.prunes(key):
                    continue
                elif reason := self.hidden_reason(item.name):
                    if self.wants(f"{key}/"):
                        yield Entry(f"{key}/", skipped=reason)
                else:
                    below.append((key, item.path))
            except OSError as error:
                self.problems.append(f"{key} cannot be looked at: {error.strerror}.")

    def _entry(self, key: str, item: os.DirEntry[str], workspaces: WorkspaceMap) -> Entry:
        if item.is_symlink():
            target = Path(os.path.realpath(item.path))
            if not target.is_relative_to(self.root):
                return Entry(key, skipped="a link that leads out of the folder")
            if any(self.hidden_reason(part) for part in target.relative_to(self.root).parts):
                return Entry(key, skipped="a link to something hidden")
            if not target.is_file():
                return Entry(key, skipped="a link to a folder or to nothing")
        status = item.stat()
        if not stat.S_ISREG(status.st_mode):
            return Entry(key, skipped="not a regular file")
        # The change time catches an edit that puts size and modification time back.
        stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
        settled = abs(time.time_ns() - status.st_ctime_ns) > _SETTLING_NS
        modified_at = datetime.fromtimestamp(min(max(status.st_mtime, 0), _LATEST_TIME), UTC)
        relative = item.path[len(self._inside) :]
        location = None if relative == key else os.fsencode(relative)
        return self.file_entry(key, stamp if settled else None, status.st_size, modified_at, workspaces, location)

    @contextmanager
    def _open(self, document: Row) -> Iterator[BinaryIO]:
        path = os.path.realpath(self._inside + (os.fsdecode(document.location) if document.location else document.key))
        if not path.startswith(self._inside):  # it may have become a link since it was listed
            raise DocumentError("it is a link that leads out of the folder")
        try:
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                self.refuse_if_large(os.fstat(file.fileno()).st_size)
                yield file
        except OSError as error:
            raise DocumentError(f"it cannot be read: {error.strerror}", transient=True) from None

    def inspect(self, entry: Row) -> Inspection:
        digest = hashlib.sha256()
        with self._open(entry) as file:
            while block := file.read(min(entry.size + 1, 1 << 20)):
                digest.update(block)
        return Inspection(digest.digest())

    def read(self, document: Row) -> tuple[str, bytes]:
        with self._open(document) as file:
            return document.key, file.read()
