"""Reads a folder on a file server as one on a disk is read."""

import errno
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

from kh_core.base.errors import DocumentError, HubError, UsageError
from kh_core.catalog.sources.files import FolderSource
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.file_servers.server import Address, Server
from kh_core.sources.files.reader import IRREGULAR, LEADS_OUT, moment, path_of
from kh_core.sources.files.walk import WalkingReader
from kh_core.sources.files.workspace_map import MAP_FILE, WorkspaceMap
from kh_core.sources.reader import Entry, Located
from kh_core.web.fetch.quiet import silence

_EXTRAS = {"sftp": "sftp", "smb": "smb"} | dict.fromkeys(
    ("dav", "davs", "webdav", "webdavs", "http", "https"), "webdav"
)
_DEEPEST = 64
"""A server that follows links itself can show a folder inside itself without end."""
_TICK_SECONDS, _CLOCK_AHEAD_SECONDS = 3, 300


class Item(NamedTuple):
    name: str
    described: Mapping[str, Any]

    def is_dir(self, *, follow_symlinks: bool) -> bool:
        return bool(self.described["type"] == "directory")


def _stamp(described: Mapping[str, Any]) -> str | None:
    """Servers give times in whole seconds, so a file that fresh could change again under the same stamp."""
    modified: datetime | None = described.get("mtime")
    if modified and -_CLOCK_AHEAD_SECONDS < time.time() - modified.timestamp() < _TICK_SECONDS:
        return None
    version = described.get("version")
    return f"{described['size']}:{modified and modified.timestamp()}:{version}" if modified or version else None


class FileServerReader(WalkingReader[Item]):
    source: FolderSource

    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource) -> None:
        super().__init__(hub, ref, source)
        self._server: Server | None = None
        self._turn = threading.Lock()
        self._root, self._top = "", list[Item]()

    @cached_property
    def _address(self) -> Address:
        try:
            address = Address.parse(self.source.folder)
        except ValueError:
            problem = "is not a well-formed URL: write a / in its password as %2F"
        else:
            if address.scheme in _EXTRAS:
                return address
            problem = "must be a path, or an s3://, az://, gs://, sftp://, smb:// or davs:// URL"
        raise UsageError(f"The folder of source {self.ref.name} {problem}.")

    @cached_property
    def _module(self) -> ModuleType:
        extra = _EXTRAS[self._address.scheme]
        silence("fsspec", "httpcore", "httpx", "paramiko", "smbclient", "smbprotocol", "spnego")
        return self.import_extra(f"{__package__}.{extra}", extra)

    @contextmanager
    def _connection(self) -> Iterator[Server]:
        """The server, for one thread at a time. Whatever goes wrong with it comes out as an OSError with a cause."""
        file_system = self._module.FileSystem
        with self._turn:
            try:
                if self._server is None:
                    self._server = file_system(self._address, self.hub.catalog.web)
                self._root = self._root or self._server.real_path(self._address.path).rstrip("/") + "/"
                yield self._server
            except (OSError, *file_system.failures) as error:
                raise _plain(error) from None

    def close(self) -> None:
        if self._server:
            self._server.close()

    def unlistable(self, error: OSError) -> HubError:
        return HubError(
            f"The folder of source {self.ref.name} cannot be listed, so nothing was changed: "
            "check its server, its URL and its login.",
            error.strerror,
        )

    def entries(self) -> Iterator[Entry]:
        try:
            self._top = self._list("")
        except OSError as error:
            raise self.unlistable(error) from None
        yield from super().entries()

    def map_file(self) -> bytes | None:
        if not any(item.name == MAP_FILE for item in self._top):
            return None
        return b"".join(self._read(MAP_FILE))

    @contextmanager
    def items(self, path: str) -> Iterator[list[Item]]:
        self.checkpoint()
        if path.count("/") > _DEEPEST:
            raise OSError(errno.ELOOP, f"it lies more than {_DEEPEST} folders deep")
        yield self._list(path) if path else self._top

    def _list(self, path: str) -> list[Item]:
        with self._connection() as server:
            listed = server.ls(self._root + path, detail=True)
        return [Item(described["name"].rpartition("/")[2], described) for described in listed]

    def entry(self, key: str, path: str, item: Item, workspaces: WorkspaceMap) -> Entry:
        def as_file(described: Mapping[str, Any] | None) -> Entry | None:
            if not described or described["type"] != "file":
                return None
            modified = (given := described.get("mtime")) and moment(int(given.timestamp()))
            location = None if path == key else path.encode()
            return self.file_entry(key, _stamp(described), described["size"] or 0, modified, workspaces, location)

        if item.described["type"] is None:
            raise OSError(errno.EIO, "the server says nothing about it")
        if item.described["type"] != "link":
            return as_file(item.described) or Entry(key, skipped=IRREGULAR)
        with self._connection() as server:
            try:
                target, described = self._target(server, path), server.info(self._root + path)
            except FileNotFoundError:
                target, described = path, None
        return self.link_entry(key, target, workspaces, lambda: as_file(described))

    def _target(self, server: Server, path: str) -> str | None:
        real = server.real_path(self._root + path)
        return real.removeprefix(self._root) if real.startswith(self._root) else None

    def _read(self, path: str) -> Generator[bytes, None, None]:
        with self._connection() as server:
            if (target := self._target(server, path)) is None:  # it may have become a link since it was listed
                raise OSError(errno.EPERM, f"it is {LEADS_OUT}")
            with server.open(self._root + target, "rb") as file:
                yield from iter(lambda: file.read(1 << 20), b"")

    def blocks(self, document: Located) -> Iterator[bytes]:
        size = 0
        try:
            with closing(self._read(path_of(document))) as blocks:
                for block in blocks:
                    self.refuse_if_large(size := size + len(block))
                    yield block
        except OSError as error:
            raise DocumentError(f"it cannot be read: {error.strerror}", transient=True) from None


def _plain(error: Exception) -> OSError:
    """The cause in words, without the URL that an HTTP client adds."""
    cause = getattr(error, "strerror", None) or str(error).partition(" for url ")[0] or "the connection was lost"
    return OSError(getattr(error, "errno", None) or errno.EIO, cause)
