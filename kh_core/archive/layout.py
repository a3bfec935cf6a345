"""The archive's format: what its objects are called, and the small ones, which are JSON."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import psycopg

from kh_core.archive.store import Store
from kh_core.base.errors import HubError, UsageError
from kh_core.db.platform import catalog as catalog_sql
from kh_core.hub.hub import Hub

FORMAT = 2
OWNER = "hub.json"
KEPT_STAMP = "kept.json"
MANIFEST = "manifest.json"
PACKS = "packs"
PUSHES = "pushes"
WITHDRAWALS = "withdrawals"


def read(store: Store, name: str) -> dict[str, Any] | None:
    content = BytesIO()
    if not store.get(name, content):
        return None
    try:
        value: dict[str, Any] = json.loads(content.getvalue())
        is_newer = value["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise damaged(name) from None
    if is_newer:
        raise HubError("The archive was written by a newer Knowledge Hub: upgrade this installation.")
    return value


def write(store: Store, name: str, value: dict[str, Any]) -> None:
    store.put(name, BytesIO(json.dumps({"format": FORMAT, **value}, indent=1).encode()))


def damaged(name: str) -> HubError:
    return HubError(f"The archive's {name} is missing or damaged: put back a good copy, or set another `archive`.")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Explains a failure to load packed rows."""
    try:
        yield
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, psycopg.DataError):
        raise damaged(name) from None


def check_owner(hub: Hub, store: Store, writing: bool = False) -> None:
    """Refuses another hub's archive. An empty one belongs to the first hub that writes to it."""
    ours, owner = catalog_sql.hub.one(hub.platform), read(store, OWNER)
    if owner is None:
        if writing:
            write(store, OWNER, {"hub": str(ours.id), "key_check": ours.key_check and ours.key_check.hex()})
    elif owner.get("hub") != str(ours.id):
        raise UsageError(
            "The archive belongs to another hub, so nothing was done: give this hub an `archive` of its own in "
            "kh.yaml, or restore the platform server that wrote it."
        )
