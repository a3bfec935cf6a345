"""One embedded server's files, and whether it is running.

Every process of a running server inherits a lock on its data folder. Unlike a pid file or a port, that lock follows
the folder when it is moved, is not copied with it, and ends with the last process, however that ends.
"""

import fcntl
import json
import os
from dataclasses import dataclass
from pathlib import Path

from kh_core.db.login import Login
from kh_core.db.names import Server

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Postmaster:
    pid: int
    port: int
    ready: bool


@dataclass(frozen=True)
class Cluster:
    state_dir: Path
    server: Server

    @property
    def data(self) -> Path:
        return self.state_dir / self.server

    @property
    def database(self) -> str:
        return f"kh_{self.server}"

    def file(self, kind: str) -> Path:
        return self.state_dir / f"{self.server}.{kind}"

    def has_processes(self) -> bool:
        try:
            descriptor = os.open(self.data, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
        return False

    def postmaster(self) -> Postmaster | None:
        """Read the server's pid file. It is out of date after a kill or a copy."""
        try:
            lines = (self.data / "postmaster.pid").read_text(errors="replace").splitlines()
            return Postmaster(int(lines[0]), int(lines[3]), [line.strip() for line in lines[7:]] == ["ready"])
        except (FileNotFoundError, IndexError, ValueError):
            return None

    def login(self, user: str, database: str) -> Login | None:
        """Return a user's login, or None if the server has to be started first."""
        postmaster = self.postmaster() if self.has_processes() else None
        if not (postmaster and postmaster.ready and self.file("passwords").exists()):
            return None
        password = json.loads(self.file("passwords").read_text())[user]
        address = {"host": HOST, "port": str(postmaster.port), "sslmode": "disable"}
        return Login({**address, "dbname": database, "user": user, "password": password})
