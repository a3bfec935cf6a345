"""Hears from the system when something changes in a folder. It tells only that: a listing finds out what."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import watchfiles

from kh_core.base.file_names import hidden_reason
from kh_core.sources.files.folder import FolderReader
from kh_core.sources.files.reader import key_for
from kh_core.sources.files.workspace_map import MAP_FILE

# A share tells of the changes that this machine makes, and not of those that others do.
_LOCAL = {
    "apfs", "bcachefs", "btrfs", "exfat", "ext2", "ext3", "ext4", "f2fs", "hfs", "jfs", "msdos", "ntfs3", "overlay",
    "tmpfs", "vfat", "xfs", "zfs",
}  # fmt: skip
_WATCH_EACH_FOLDER = sys.platform == "linux"
"""There each watch costs memory, so hidden and excluded folders get none. Elsewhere one watch covers the tree."""
_STEP_MS, _LONGEST_BATCH_MS, _LOOK_AT_ROOT_MS = 50, 100, 1000
"""Batches are short, so that a file which is still being written is heard of again before its sync starts."""
_RETRY_SECONDS = 60.0

logging.getLogger("watchfiles.main").disabled = True  # it names the files


class FolderWatch:
    """Watches in a thread of its own, since a share can hang. It follows the root through a loss or a replacement."""

    def __init__(self, open_reader: Callable[[], FolderReader], on_change: Callable[[], None]) -> None:
        self._open_reader, self._on_change = open_reader, on_change
        self._stop = threading.Event()
        self.is_complete = False
        """Whether every change will be heard of."""
        self.problem: str | None = None
        """Why the system will not watch a folder that is there. It names no file."""
        self._has_missed_changes = False
        threading.Thread(target=self._keep_watching, daemon=True).start()

    def close(self) -> None:
        self._stop.set()

    def _keep_watching(self) -> None:
        while not self._stop.is_set():
            pause = 0.0
            try:
                self._watch(self._open_reader())
            except (FileNotFoundError, NotADirectoryError, RuntimeError):
                # A folder has gone, or the library has met a name that is not UTF-8.
                self.is_complete, pause = False, 1.0
            except Exception as error:
                is_limit = "limit" in str(error).partition(" about ")[0] or "Too many open files" in str(error)
                self.problem = "the system's inotify limit is reached" if is_limit else type(error).__name__
                self.is_complete, pause = False, _RETRY_SECONDS
            self._has_missed_changes = True
            self._stop.wait(pause)

    def _watch(self, reader: FolderReader) -> None:
        """Returns when the tree's folders are no longer those that are watched."""
        root, identity = str(reader.root), _identity(reader.root)
        folders = dict(_folders(reader))
        usable = [folder for folder, is_usable in folders.items() if is_usable]
        batches = watchfiles.watch(
            *(usable if _WATCH_EACH_FOLDER else [root]), recursive=not _WATCH_EACH_FOLDER, watch_filter=None,
            step=_STEP_MS, debounce=_LONGEST_BATCH_MS, rust_timeout=_LOOK_AT_ROOT_MS, yield_on_timeout=True,
            stop_event=self._stop, force_polling=False, debug=False,
        )  # fmt: skip
        for number, batch in enumerate(batches):
            paths = {path for _, path in batch if _matters(reader, path, path in folders)}
            if paths or (number == 0 and self._has_missed_changes):
                self._on_change()
            # A folder made between the walk and the start of the watch has sent no word.
            if number == 0 and folders != dict(_folders(reader)):
                return
            if number == 0:
                self.is_complete, self.problem = len(usable) == len(folders) and _is_local(root), None
            is_reshaped = any(path in folders or _is_folder(path) for path in paths)
            if is_reshaped or _identity(self._open_reader().root) != identity:
                return


def _identity(root: Path) -> tuple[Path, int, int]:
    status = root.stat()
    return root, status.st_dev, status.st_ino


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)  # noqa: PTH112, PTH114


def _folders(reader: FolderReader) -> Iterator[tuple[str, bool]]:
    """The folders that a listing enters, and whether each can be watched."""
    waiting = [str(reader.root)]
    while waiting:
        folder = waiting.pop()
        try:
            folder.encode()
            with os.scandir(folder) as items:
                below = [item.path for item in items if item.is_dir(follow_symlinks=False)]
        except (PermissionError, UnicodeEncodeError):
            yield folder, False
        else:
            yield folder, True
            waiting += (path for path in below if _matters(reader, path, is_folder=True))


def _matters(reader: FolderReader, path: str, is_folder: bool) -> bool:
    """Whether a change here can change a document. What is only listed as skipped can wait for the next listing."""
    relative = path[len(str(reader.root)) :].lstrip("/")
    if relative in ("", MAP_FILE):
        return True
    if any(map(hidden_reason, relative.split("/"))):
        return False
    key = key_for(relative, set())
    return not reader.prunes(key) if is_folder or _is_folder(path) else reader.wants(key)


def _is_local(root: str) -> bool:
    """Whether the root, and all that is mounted below it, is on this machine's own disks."""
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((mounts[folder] for folder in (Path(root), *Path(root).parents) if folder in mounts), None)
    return {own, *(kind for mount, kind in mounts.items() if mount.is_relative_to(root))} <= _LOCAL
