"""What the reader needs of a file server."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Protocol
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: str
    """It ends in a slash."""
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """`#` and `?` are part of the path, or of the password. Raises ValueError, which may quote either."""
        scheme, _, place = url.partition("://")
        authority, _, path = place.partition("/")
        login, _, host = authority.rpartition("@")
        user, _, password = (unquote(part) or None for part in login.partition(":"))
        server = urlsplit(f"//{host}")
        if not server.hostname:
            raise ValueError("no host")
        path = f"/{unquote(path).strip('/')}".rstrip("/") + "/"
        return cls(scheme.lower(), server.hostname, server.port, path, user, password)


class Server(Protocol):
    """An fsspec file system. Its items have a `name`, `type` and `size`, and may have an `mtime` and a `version`."""

    failures: tuple[type[Exception], ...]
    """What it raises besides OSError."""

    def ls(self, path: str, detail: bool) -> list[dict[str, Any]]: ...

    def info(self, path: str) -> Mapping[str, Any]: ...

    def open(self, path: str, mode: str) -> AbstractContextManager[BinaryIO]: ...

    def real_path(self, path: str) -> str:
        """The path once its symbolic links are followed."""

    def close(self) -> None: ...
