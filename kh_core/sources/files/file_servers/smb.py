"""SMB, on a connection that no other source shares."""

import errno
from typing import Any

import smbclient
from fsspec.implementations.smb import SMBFileSystem
from smbprotocol.exceptions import SMBException
from smbprotocol.tree import TreeConnect

from kh_core.catalog.web import Web
from kh_core.sources.files.file_servers.server import Address

_DIRECTORY, _REPARSE_POINT = 0x10, 0x400
_NAMES_ANOTHER_FILE = 0x20000000
"""Set in the reparse tag of a symbolic link or a junction, and not in that of a deduplicated file."""


class _OneServer(dict[str, Any]):
    """A cache of connections. smbclient asks it before it follows a DFS referral, with our login, to another host."""

    def __init__(self, server: str) -> None:
        self._server = server

    def get(self, key: str, default: Any = None) -> Any:
        if key != self._server:
            raise OSError(errno.EPERM, f"it is a referral to {key}, which gets no login: add that share as a source")
        return super().get(key, default)


class FileSystem(SMBFileSystem):  # type: ignore[misc]
    cachable = False
    failures = (SMBException, ValueError)

    def __init__(self, address: Address, web: Web) -> None:
        port, self._share = address.port or 445, address.path.split("/")[1]
        self._connections = _OneServer(f"{address.host}:{port}")
        # Without these in each call, smbclient takes any session that the process has with the host, whoever's it is.
        self._session = {
            "username": address.user and "\\".join(address.user.split(";", 1)),
            "password": address.password,
            "connection_timeout": web.timeout.total_seconds(),
            "connection_cache": self._connections,
        }
        # By default, reading a file would lock its owner out of it.
        super().__init__(address.host, port, share_access="rwd")

    def _connect(self) -> None:
        try:
            session = smbclient.register_session(self.host, port=self.port, **self._session)
            # Left to itself, smbclient follows Samba's referral from an unmounted share to that share without end.
            TreeConnect(session, f"\\\\{self.host}\\{self._share}").connect()
        except BaseException:
            self.close()
            raise

    def ls(self, path: str, detail: bool = True) -> list[dict[str, Any]]:
        """fsspec asks after each file in turn, though the folder's listing says it all."""
        place = f"\\\\{self.host}{path}".replace("/", "\\")
        return [_item(entry.smb_info) for entry in smbclient.scandir(place, port=self.port, **self._session)]

    def _open(self, path: str, mode: str = "rb", **options: Any) -> Any:
        return super()._open(path, mode, block_size=0, **self._session)

    def real_path(self, path: str) -> str:
        """Links are not listed as such, so none is followed."""
        return path

    def close(self) -> None:
        smbclient.reset_connection_cache(fail_on_error=False, connection_cache=self._connections)


def _item(found: Any) -> dict[str, Any]:
    # For a reparse point, the protocol puts its tag in the place of the size of the extended attributes.
    is_link = found.file_attributes & _REPARSE_POINT and found.ea_size & _NAMES_ANOTHER_FILE
    return {
        "name": found.file_name,
        "type": "other" if is_link else "directory" if found.file_attributes & _DIRECTORY else "file",
        "size": found.end_of_file,
        "mtime": found.last_write_time,
        "version": f"{found.change_time.timestamp()}:{found.file_id}",
    }
