"""A private copy of the last valid kh.yaml, which a daemon works from while the file has a mistake in it.

The catalog versions on the platform server cannot serve: they leave out secrets, and an alert's URL is one.
"""

from contextlib import suppress
from pathlib import Path

from kh_core.base.errors import UsageError
from kh_core.catalog import file, syntax
from kh_core.db.private_files import write_private


def path_in(home: Path) -> Path:
    return home / ".kh" / "last-good.yaml"


def read(home: Path) -> file.Raw | None:
    with suppress(UsageError):
        return file.read_raw(path_in(home))
    return None  # there is none, or it is another user's


def keep(home: Path, valid: file.Raw, create: bool) -> None:
    """Brings the copy up to date, unless kh.yaml has changed again since it was read as `valid`."""
    copy = path_in(home)
    with suppress(OSError, UnicodeError, UsageError):  # a hub in a read-only folder goes without
        if create or copy.exists():
            content = (home / file.FILE_NAME).read_bytes()
            if not (copy.exists() and copy.read_bytes() == content) and syntax.load(content) == valid:
                copy.parent.mkdir(mode=0o700, exist_ok=True)
                write_private(copy, content.decode())
