"""A folder on a disk or a mounted share."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.file import typed_path
from kh_core.catalog.sources.files import FolderSource
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.reader import IRREGULAR, LEADS_OUT, FileReader, moment, path_of
from kh_core.sources.files.walk import WalkingReader
from kh_core.sources.files.workspace_map import MAP_FILE, WorkspaceMap
from kh_core.sources.reader import Entry, Located

# A file fresher than its file system's tick could change again under the same stamp. The coarsest tick is two seconds,
# and one that shows in the milliseconds is far shorter.
_COARSE_TICK_NS, _FINE_TICK_NS = 2_000_000_000, 50_000_000
_OBJECT_STORES = ("s3", "s3a", "gs", "az", "azure", "abfs", "abfss")


def _stamp(status: os.stat_result, now_ns: int) -> str | None:
    """The change time catches an edit that puts size and modification time back."""
    changed = status.st_ctime_ns
    age = abs(now_ns - changed)
    if age < _COARSE_TICK_NS and (age < _FINE_TICK_NS or changed % 10_000_000 == 0):
        return None
    return f"{status.st_size}:{status.st_mtime_ns}:{changed}:{status.st_ino}"


def open_folder(hub: Hub, ref: SourceRef, source: FolderSource) -> FileReader:
    """The reader for a path, or for the URL of an object store or a file server."""
    scheme, is_url, _ = source.folder.partition("://")
    if not is_url:
        return FolderReader(hub, ref, source)
    if scheme in _OBJECT_STORES:
        from kh_core.sources.files.object_store import ObjectStoreReader

        return ObjectStoreReader(hub, ref, source)
    from kh_core.sources.files.file_servers.reader import FileServerReader

    return FileServerReader(hub, ref, source)


class FolderReader(WalkingReader[os.DirEntry[str]]):
    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource) -> None:
        super().__init__(hub, ref, source)
        self.root = (hub.home / typed_path(source.folder)).resolve()
        self._inside = os.path.join(self.root, "")  # noqa: PTH118

    def unlistable(self, error: OSError) -> HubError:
        return HubError(
            f"The folder of source {self.ref.name} cannot be listed ({error.strerror}), so nothing was "
            "changed: mount it, or correct its path in kh.yaml.",
            str(self.root),
        )

    def map_file(self) -> bytes | None:
        path = self.root / MAP_FILE
        if not os.path.lexists(path):
            return None
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read() or b""

    @contextmanager
    def items(self, path: str) -> Iterator[list[os.DirEntry[str]]]:
        """Files are looked up from their open folder, which spares the system the walk along each one's path."""
        folder = os.open(self._inside + path[:-1], os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield list(os.scandir(folder))
        finally:
            os.close(folder)

    def entry(self, key: str, path: str, item: os.DirEntry[str], workspaces: WorkspaceMap) -> Entry:
        if not item.is_symlink():
            return self._as_file(key, path, item, workspaces)
        real = Path(os.path.realpath(self._inside + path))
        target = real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None
        return self.link_entry(
            key, target, workspaces, lambda: self._as_file(key, path, item, workspaces) if real.is_file() else None
        )

    def _as_file(self, key: str, path: str, item: os.DirEntry[str], workspaces: WorkspaceMap) -> Entry:
        now, status = time.time_ns(), item.stat()
        if not stat.S_ISREG(status.st_mode):
            return Entry(key, skipped=IRREGULAR)
        location = None if path == key else os.fsencode(path)
        modified_at = moment(status[stat.ST_MTIME])
        return self.file_entry(key, _stamp(status, now), status.st_size, modified_at, workspaces, location)

    def _real_path(self, path: str) -> str:
        """To resolve a path takes longer than to read a small file, and few paths have anything to resolve."""
        steps = accumulate(path.split("/"), "{}/{}".format)
        is_plain = ".." not in path and not any(os.path.islink(self._inside + step) for step in steps)  # noqa: PTH114
        return self._inside + path if is_plain else os.path.realpath(self._inside + path)

    def blocks(self, document: Located) -> Iterator[bytes]:
        path = self._real_path(path_of(document))
        if not path.startswith(self._inside):  # it may have become a link since it was listed
            raise DocumentError(f"it is {LEADS_OUT}")
        try:
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                self.refuse_if_large(size := os.fstat(file.fileno()).st_size)
                while block := file.read(min(size + 4096, 1 << 20)):
                    yield block
        except OSError as error:
            raise DocumentError(f"it cannot be read: {error.strerror}", transient=True) from None
