"""How much memory the embedded knowledge server keeps its pages in."""

import os
import re
from contextlib import suppress
from pathlib import Path

MEMORY_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
USUAL_MB = min(max(MEMORY_MB // 16, 256), 4096)
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_SETTING = re.compile(r"^\s*shared_buffers\b[\s=]*(\S+)", re.MULTILINE | re.IGNORECASE)


def grown_mb(data: Path) -> int | None:
    """Return the `shared_buffers` for a database that has outgrown the usual size, unless its owner chose another.

    A search takes twice as long when its pages are only in the system's cache. A small hub does not get as much,
    since Postgres sets up every buffer when it starts, and visits them all whenever it drops a table.
    """
    files = (data / "postgresql.conf", data / "postgresql.auto.conf")
    chosen = [value for file in files if file.exists() for value in _SETTING.findall(file.read_text(errors="replace"))]
    if chosen[-1:] != [f"'{USUAL_MB}MB'"]:
        return None
    stored = sum(file.stat().st_size for file in data.glob("base/*/*")) // 2**20
    wanted = min(stored, _usable_mb() // 4)
    return wanted if wanted > USUAL_MB else None


def _usable_mb() -> int:
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            return min(MEMORY_MB, int(file.read_text()) // 2**20)
    return MEMORY_MB
