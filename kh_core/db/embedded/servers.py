"""The two servers that a hub runs for itself, under .kh."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kh_core.base.errors import HubError
from kh_core.db.embedded.buffers import grown_mb
from kh_core.db.embedded.cluster import Cluster
from kh_core.db.login import Login
from kh_core.db.names import SERVERS, Role, Server, name_after
from kh_core.db.platform import setup as sql
from kh_core.db.private_files import write_private
from kh_core.db.sessions import Place


class Embedded:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir.absolute()
        self._key_file = self._state_dir / "id.key"
        self._clusters = {server: Cluster(self._state_dir, server) for server in SERVERS}

    def offers(self, server: Server, role: Role) -> bool:
        return True

    def login(self, server: Server, role: Role) -> Login:
        database = self._clusters[server].database
        return self._login(server, name_after(database, role), database)

    def shareable_login(self, server: Server, role: Role, place: Place) -> Login:
        return self.login(server, role)

    def dagster_login(self) -> Login:
        return self._login("platform", "dagster", "dagster")

    def extra_logins(self, server: Server, place: Place) -> dict[Role, Login]:
        """Return the logins that set-up has to create: none, since they were made with the data folder."""
        return {}

    def is_stopped(self, server: Server) -> bool:
        with self._explaining():
            return not self._clusters[server].has_processes()

    def id_key(self) -> bytes:
        with self._explaining():
            if not self._key_file.exists():
                self._prepare()
            key = self._key_file.read_bytes().strip() if self._key_file.exists() else b""
        if not key:
            raise HubError(f"The id key is lost, and withdrawals depend on it: restore {self._key_file} from a backup.")
        return key

    def start(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from kh_core.db.embedded import control

        with self._explaining(), ThreadPoolExecutor() as pool:
            self._prepare()
            list(pool.map(control.start, self._clusters.values()))

    def stop(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from kh_core.db.embedded import control

        with self._explaining(), ThreadPoolExecutor() as pool:
            list(pool.map(control.stop, self._clusters.values()))

    def grow(self) -> bool:
        """Restart the knowledge server if it should have twice the buffers that it has, and no one is using it."""
        cluster, wanted = self._clusters["knowledge"], None
        with suppress(FileNotFoundError):  # a table was dropped meanwhile
            wanted = grown_mb(cluster.data)
        if not wanted:
            return False
        with self.login("knowledge", "owner").connect() as connection:
            if not sql.may_grow.one(connection, megabytes=wanted):
                return False
        from kh_core.db.embedded import control

        with self._explaining():
            control.stop(cluster)
            control.start(cluster)
        return True

    def _login(self, server: Server, user: str, database: str) -> Login:
        cluster = self._clusters[server]
        with self._explaining():
            if login := cluster.login(user, database):
                return login
            self.start()
            if login := cluster.login(user, database):
                return login
        raise HubError(f"The {server} server stopped as soon as it started: {cluster.file('log')} says why.")

    def _prepare(self) -> None:
        from filelock import FileLock

        self._state_dir.mkdir(parents=True, exist_ok=True)
        self._state_dir.chmod(0o700)
        with FileLock(self._state_dir / "id.lock"):
            if not (self._state_dir / ".gitignore").exists():
                write_private(self._state_dir / ".gitignore", "*\n")
            if not any(path.exists() for path in (self._key_file, *(c.data for c in self._clusters.values()))):
                write_private(self._key_file, secrets.token_hex(32) + "\n")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HubError(
                f"Cannot use {error.filename or self._state_dir} ({error.strerror}): "
                "run as the hub's owner, on a writable disk with room to spare."
            ) from error
