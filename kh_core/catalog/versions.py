"""Numbered catalog versions on the platform server, with what names a document kept on the knowledge server."""

import getpass
import os
from collections.abc import Callable
from typing import Any

from psycopg.types.json import Jsonb

from kh_core.base.errors import UsageError
from kh_core.base.marks import Marker
from kh_core.base.wording import one_line
from kh_core.catalog import redaction
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.queries import Connection

LONGEST_CURATOR = 200


def operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def curator(name: str | None) -> str:
    """Who a decision is recorded under: the name that was given, or else the user's."""
    typed = operator() if name is None else name.strip()
    name = one_line(typed)  # which keeps the joiners of Persian and Hindi, and makes any space a plain one
    if not 0 < len(name) <= LONGEST_CURATOR or len(typed.splitlines()) > 1 or name.split() != typed.split():
        raise UsageError(f"A curator's name is one line of ordinary text, of 1 to {LONGEST_CURATOR} characters.")
    return name


def public_form(raw: dict[str, Any], marker: Callable[[str], Marker]) -> dict[str, Any]:
    return redaction.public_form(raw, lambda dataset, value: marker(dataset).url(value).hex())


def record(platform: Connection, content: dict[str, Any], deletion: dict[str, str] | None = None) -> int:
    """The number of the version with this content, which is new if the content is, or if it deletes something."""
    with platform.transaction():
        catalog_sql.lock_catalog.run(platform)
        return catalog_sql.record_version.one(
            platform, content=Jsonb(content), deletion=deletion and Jsonb(deletion), by=operator()
        )


def latest(platform: Connection, knowledge: Connection) -> dict[str, Any]:
    """The catalog for a worker that has no kh.yaml."""
    version = catalog_sql.latest_version.first(platform)
    if version is None:
        raise UsageError("There is no kh.yaml here and no catalog on the server: run `kh up` beside your kh.yaml.")
    private = {(row.dataset, row.name): row.private_settings for row in sources_sql.private_settings.all(knowledge)}
    return redaction.restore(version.content, private)
