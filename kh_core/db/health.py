"""Whether a server's versions will do."""

import re

from kh_core.base.errors import HubError
from kh_core.db.platform import setup as sql
from kh_core.db.queries import Connection

OLDEST_PGVECTOR = (0, 8, 0)  # the first with iterative index scans, which search needs
SAFE_PGVECTOR = (0, 8, 4)


def require_pgvector(connection: Connection) -> None:
    version = sql.versions.one(connection).pgvector
    if _is_below(version, OLDEST_PGVECTOR):
        raise HubError(
            f"The knowledge database has pgvector {version}, and needs 0.8.0 or later: have its administrator "
            "install a newer one, and run `ALTER EXTENSION vector UPDATE` in it."
        )


def pgvector_advice(version: str | None) -> str | None:
    if _is_below(version, SAFE_PGVECTOR):
        return f"pgvector {version} can damage an index that is written during a vacuum: upgrade to 0.8.4 or later."
    return None


def _is_below(version: str | None, least: tuple[int, ...]) -> bool:
    return version is not None and tuple(map(int, re.findall(r"\d+", version))) < least
