"""Small files by which all of a user's processes on one machine take turns."""

import fcntl
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kh_core.base.errors import HubError

_LOOK_AGAIN_SECONDS = 0.05


@contextmanager
def shared_file(name: str) -> Iterator[int]:
    """Opens the file that stands for a name. Closing it ends any lock on it, as the death of its process does."""
    folder = Path(tempfile.gettempdir()) / f"kh-pacing-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise HubError(f"{folder} belongs to another user; remove it, or set TMPDIR to another folder.")
    file = os.open(folder / hashlib.sha256(name.encode()).hexdigest()[:16], os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield file
    finally:
        os.close(file)


@contextmanager
def one_of(places: int, name: str) -> Iterator[None]:
    """Waits until fewer than `places` threads hold a place under this name, and takes one."""
    while True:
        for place in range(places):
            with shared_file(f"{name} {place}") as file:
                if _try_lock(file):
                    yield
                    return
        time.sleep(_LOOK_AGAIN_SECONDS)


def _try_lock(file: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
