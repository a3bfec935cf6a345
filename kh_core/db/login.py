"""A login: the parameters for connecting to one database as one user."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import namedtuple_row

# Keepalives turn a server that vanished into an error, where a read would otherwise wait for ever.
DEFAULTS = {
    "application_name": "kh",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "60",
    "keepalives_interval": "10",
}


@dataclass(frozen=True)
class Login:
    """libpq's connection parameters, kept out of `repr` because they hold a password."""

    parameters: dict[str, str] = field(repr=False)

    @property
    def database(self) -> str:
        return self.parameters["dbname"]

    def replacing(self, **parameters: str) -> "Login":
        return Login(self.parameters | parameters)

    def connect(self) -> psycopg.Connection[Any]:
        conninfo = make_conninfo("", **(DEFAULTS | self.parameters))
        return psycopg.connect(conninfo, autocommit=True, row_factory=namedtuple_row)

    def url(self, scheme: str = "postgresql") -> str:
        rest = dict(self.parameters)
        user, password, database = (quote(rest.pop(key, ""), safe="") for key in ("user", "password", "dbname"))
        address = ""
        # Socket folders, IPv6 addresses and lists of hosts are only read alike by all clients as parameters.
        if "host" in rest and not set(rest["host"]) & set("/:,"):
            address = rest.pop("host") + (f":{rest.pop('port')}" if "port" in rest else "")
        credentials = f"{user}:{password}@" if password else f"{user}@" if user else ""
        return f"{scheme}://{credentials}{address}/{database}" + (
            f"?{urlencode(rest, quote_via=quote)}" if rest else ""
        )
