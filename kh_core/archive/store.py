"""Where the archive's objects lie: a folder, or a bucket."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import IO, Protocol

from kh_core.base.buckets import open_bucket
from kh_core.base.errors import HubError, UsageError
from kh_core.catalog.file import typed_path
from kh_core.db.private_files import flush, replacing_privately
from kh_core.hub.hub import Hub

_BLOCK = 1 << 20


class Unreachable(HubError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The archive cannot be reached ({cause}): check `archive` in kh.yaml, and its permissions.")


class Store(Protocol):
    def names(self, folder: str) -> set[str]:
        """Each with its folder in front."""

    def get(self, name: str, into: IO[bytes]) -> bool:
        """Says whether there is such an object."""

    def put(self, name: str, content: IO[bytes]) -> None:
        """Whole or not at all."""

    def delete(self, name: str) -> None: ...


def open_store(hub: Hub) -> Store:
    where = hub.catalog.archive or ".kh/archive"
    if "://" in where and not where.startswith("file://"):
        return Bucket(where)
    return Folder(hub.home / typed_path(where.removeprefix("file://")))


class Folder:
    """Unlike obstore's, it flushes to disk, keeps files private, shows half-written ones, and loads in no time."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def names(self, folder: str) -> set[str]:
        with self._explaining():
            try:
                return {f"{folder}/{path.name}" for path in (self._root / folder).iterdir()}
            except FileNotFoundError:
                return set()

    def get(self, name: str, into: IO[bytes]) -> bool:
        with self._explaining():
            try:
                with (self._root / name).open("rb") as file:
                    shutil.copyfileobj(file, into, _BLOCK)
            except FileNotFoundError:
                return False
        return True

    def put(self, name: str, content: IO[bytes]) -> None:
        path = self._root / name
        with self._explaining():
            self._root.mkdir(0o700, parents=True, exist_ok=True)
            path.parent.mkdir(0o700, exist_ok=True)
            with replacing_privately(path) as file:
                shutil.copyfileobj(content, file, _BLOCK)
            flush(path.parent)

    def delete(self, name: str) -> None:
        with self._explaining():
            (self._root / name).unlink(missing_ok=True)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unreachable(str(error.strerror)) from None


class Bucket:
    """S3, Azure or GCS, with credentials from each one's usual variables."""

    def __init__(self, url: str) -> None:
        from obstore.exceptions import BaseError

        try:
            self._store = open_bucket(url, {"max_retries": 2, "retry_timeout": timedelta(seconds=10)})
        except (BaseError, ValueError):
            raise UsageError("`archive` in kh.yaml must be a folder, or begin s3://, az:// or gs://.") from None

    def names(self, folder: str) -> set[str]:
        with self._explaining():
            return {item["path"] for page in self._store.list(folder) for item in page}

    def get(self, name: str, into: IO[bytes]) -> bool:
        with self._explaining():
            try:
                into.writelines(self._store.get(name).stream(_BLOCK))
            except FileNotFoundError:
                return False
        return True

    def put(self, name: str, content: IO[bytes]) -> None:
        with self._explaining():
            self._store.put(name, content, max_concurrency=4)

    def delete(self, name: str) -> None:
        with self._explaining():
            self._store.delete(name)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError) as error:
            # The library's own text quotes the request, which may be signed.
            raise Unreachable(f"the object store gave {type(error).__name__}") from None
