"""Two servers that someone else runs, named by environment variables."""

import hmac
import os

import psycopg
from psycopg.conninfo import conninfo_to_dict

from kh_core.base.errors import UsageError
from kh_core.base.secret_command import SecretCommand
from kh_core.db.login import Login
from kh_core.db.names import GROUP_ROLES, SERVERS, Role, Server, name_after
from kh_core.db.sessions import Place

SHORTEST_KEY = 32
PASSWORD_SECONDS = 60


def url_variable(server: Server, role: Role) -> str:
    return f"KH_{server}_URL".upper() if role == "owner" else f"KH_{server}_{role}_URL".upper()


def read_url(variable: str) -> Login | None:
    url = os.environ.get(variable, "").strip()
    if not url:
        return None
    scheme, separator, rest = url.partition("://")
    try:
        parameters = conninfo_to_dict(scheme.partition("+")[0] + separator + rest if separator else url)
    except psycopg.ProgrammingError:
        parameters = {}  # libpq's message would quote the password
    # An unescaped @ or / in a password spills it into the host, port or database, which error messages do quote.
    spilt = "@" in f"{parameters.get('host')}{parameters.get('dbname')}"
    if spilt or not parameters.get("dbname") or set(str(parameters.get("port", ""))) - set("0123456789,"):
        raise UsageError(
            f"{variable} must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with the password URL-encoded."
        )
    return Login({name: str(value) for name, value in parameters.items()})


def _address(login: Login) -> tuple[str, str, str]:
    host = login.parameters.get("host", "").lower().replace("localhost", "127.0.0.1")
    return host, login.parameters.get("port", "5432"), login.database


class Managed:
    def __init__(self) -> None:
        self._commands = dict[tuple[Server, str], SecretCommand]()

    def offers(self, server: Server, role: Role) -> bool:
        return bool(read_url(url_variable(server, role)) or read_url(url_variable(server, "owner")))

    def login(self, server: Server, role: Role) -> Login:
        return self._with_password(server, self._configured(server, role))

    def shareable_login(self, server: Server, role: Role, place: Place) -> Login:
        """Return a login that has only the role's rights. The owner's would not do, since SET ROLE can be undone."""
        if role == "owner" or read_url(url_variable(server, role)):
            return self.login(server, role)
        return self._group_login(server, role, place)

    def dagster_login(self) -> Login:
        from kh_core.db.dagster_storage import make_dagster_storage

        if login := read_url("KH_DAGSTER_URL"):
            return self._with_password("platform", login)
        if not self.offers("platform", "owner"):
            raise UsageError("Dagster needs storage: set KH_DAGSTER_URL, or KH_PLATFORM_URL to have it made.")
        return make_dagster_storage(self.login("platform", "owner"))

    def extra_logins(self, server: Server, place: Place) -> dict[Role, Login]:
        """Return the logins that set-up has to create."""
        logins = {}
        for role in GROUP_ROLES:
            if login := read_url(url_variable(server, role)):
                logins[role] = login
            elif os.environ.get("KH_ID_KEY"):
                logins[role] = self._group_login(server, role, place)
        return logins

    def is_stopped(self, server: Server) -> bool:
        """Say whether the server is known to be stopped. A managed one never is: only connecting can tell."""
        return False

    def id_key(self) -> bytes:
        key = os.environ.get("KH_ID_KEY", "").strip()
        if len(key) < SHORTEST_KEY:
            raise UsageError(
                f"Set KH_ID_KEY to this hub's key of at least {SHORTEST_KEY} characters "
                "(for a new hub, make one with `openssl rand -hex 32` and keep it safe)."
            )
        return key.encode()

    def start(self) -> None:
        """Forget the passwords that commands gave, so that the next connection asks for new ones."""
        self._commands.clear()

    def stop(self) -> None:
        """Leave the servers running: they are not ours."""

    def _configured(self, server: Server, role: Role) -> Login:
        logins = {name: read_url(url_variable(name, role)) or read_url(url_variable(name, "owner")) for name in SERVERS}
        places = {_address(login) for login in logins.values() if login}
        # Both are checked at once, so that nothing is set up under settings that cannot work.
        for name in (server, *SERVERS):
            if not logins[name]:
                other = "" if role == "owner" else f" or {url_variable(name, role)}"
                raise UsageError(f"This hub has `servers: managed`: set {url_variable(name, 'owner')}{other}.")
        if len(places) == 1:
            raise UsageError("KH_PLATFORM_URL and KH_KNOWLEDGE_URL name the same database: give each its own.")
        login = logins[server]
        assert login
        return login

    def _with_password(self, server: Server, login: Login) -> Login:
        variable, user = f"KH_{server.upper()}_PASSWORD_COMMAND", login.parameters.get("user", "")
        if login.parameters.get("password") or not (line := os.environ.get(variable, "").strip()):
            return login
        command = SecretCommand(variable, ["/bin/sh", "-c", line], PASSWORD_SECONDS, environment={"PGUSER": user})
        return login.replacing(password=self._commands.setdefault((server, user), command).secret())

    def _group_login(self, server: Server, role: Role, place: Place) -> Login:
        user = name_after(place.database, role)
        # The NUL keeps this apart from the HMAC of any path or URL, which the catalog shows.
        password = hmac.new(self.id_key(), f"\0login\0{user}".encode(), "sha256").hexdigest()
        return self._configured(server, "owner").replacing(user=user + place.tenant, password=password)
