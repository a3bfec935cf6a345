"""SFTP, to hosts whose keys are known."""

import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from kh_core.catalog.web import Web
from kh_core.sources.files.file_servers.server import Address

_READS_AHEAD = 64  # as many as OpenSSH's own client
_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts", "~/.ssh/known_hosts")


class _RefuseStrangers(paramiko.MissingHostKeyPolicy):  # type: ignore[misc]
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise paramiko.SSHException(
            f"the host key of {hostname} is not in ~/.ssh/known_hosts: add it if {key.fingerprint} is right"
        )


def _load_known_hosts(keys: paramiko.HostKeys) -> None:
    """paramiko's own loader gives up at a line that it does not know, such as a certificate authority's."""
    for path in filter(Path.is_file, (Path(name).expanduser() for name in _KNOWN_HOSTS)):
        for line in path.read_text(errors="replace").splitlines():
            with suppress(InvalidHostKey, paramiko.SSHException):
                if not line.startswith(("#", "@")) and (entry := HostKeyEntry.from_line(line.strip())):
                    for host in entry.hostnames:
                        keys.add(host, entry.key.get_name(), entry.key)


class FileSystem(SFTPFileSystem):  # type: ignore[misc]
    cachable = False
    failures = (paramiko.SSHException, paramiko.SFTPError, EOFError, UnicodeError)

    def __init__(self, address: Address, web: Web) -> None:
        self._seconds = web.timeout.total_seconds()
        with_keys = not address.password
        super().__init__(
            address.host, port=address.port or 22, username=address.user, password=address.password,
            allow_agent=with_keys, look_for_keys=with_keys, timeout=self._seconds,
        )  # fmt: skip

    def _connect(self) -> None:
        """fsspec reads no known hosts, and would trust any."""
        self.client = paramiko.SSHClient()
        _load_known_hosts(self.client.get_host_keys())
        self.client.set_missing_host_key_policy(_RefuseStrangers())
        try:
            self.client.connect(self.host, **self.ssh_kwargs)
            self.ftp = self.client.open_sftp()
        except BaseException:
            self.client.close()
            raise
        self.ftp.get_channel().settimeout(self._seconds)

    def ls(self, path: str, detail: bool = True) -> list[dict[str, Any]]:
        """fsspec's own listing leaves the connection out of step when it fails half-way."""
        return [self._decode_stat(status, path) for status in self.ftp.listdir_attr(path)]

    @staticmethod
    def _decode_stat(status: paramiko.SFTPAttributes, parent_path: str | None = None) -> dict[str, Any]:
        """fsspec takes a pipe for a file, and reading one would hang."""
        item: dict[str, Any] = SFTPFileSystem._decode_stat(status, parent_path)
        return item | {"type": "other"} if item["type"] == "file" and not stat.S_ISREG(status.st_mode) else item

    def _open(self, path: str, *_: Any, **options: Any) -> paramiko.SFTPFile:
        """Without reading ahead, each 32 kB would cost a round trip."""
        file = self.ftp.open(path, "rb")
        file.prefetch(max_concurrent_requests=_READS_AHEAD)
        return file

    def real_path(self, path: str) -> str:
        return str(self.ftp.normalize(path))

    def close(self) -> None:
        self.client.close()
