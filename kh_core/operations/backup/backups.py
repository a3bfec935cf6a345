"""Making backups, finding them, and pruning them. A backup is a folder, named for when it was made."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from kh_core.base.errors import HubError, UsageError
from kh_core.catalog.file import typed_path
from kh_core.db.embedded.servers import Embedded
from kh_core.db.private_files import flush
from kh_core.hub.hub import Hub
from kh_core.operations.backup import dumps
from kh_core.runs import faults

KEEP = timedelta(days=7)
KEY_FILE = "id.key"
_NAME = "%Y-%m-%dT%H-%M-%S.%fZ"
_DRAFT = ".draft"
_FAULT = "backup"
_CONTENTS = ("knowledge.dump", "platform.dump", "dagster.dump", KEY_FILE)
_UNKEPT = "--exclude-table-data=kh.(source_groups|source_cursors|search_log)"
"""A restore must not put anyone back into a group. With no cursor, the next listing reads the groups again.
Nor may a search outlive the log's period."""


def _root(hub: Hub) -> Path:
    return hub.home / ".kh" / "backups"


def make(hub: Hub) -> Path:
    dumps.require_embedded(hub)
    _prune(hub)
    folder = _root(hub) / datetime.now(UTC).strftime(_NAME)
    draft = folder.with_name(folder.name + _DRAFT)
    try:
        draft.mkdir(0o700, parents=True)
        for name, login in dumps.logins(Embedded(hub.home / ".kh")).items():
            options = ("--format=custom", "--compress=1", "--no-unlogged-table-data", _UNKEPT)
            dumps.run("pg_dump", login, *options, f"--file={draft / name}")
        (draft / KEY_FILE).write_bytes(hub.id_key + b"\n")
        for path in (hub.path, hub.home / "dagster.yaml"):
            if path.exists():
                shutil.copyfile(path, draft / path.name)
        for path in draft.iterdir():
            path.chmod(0o600)
            flush(path)
        draft.rename(folder)
        flush(folder.parent)
    except OSError as error:
        raise HubError(f"Cannot write a backup in {folder.parent} ({error.strerror}): make room there.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    faults.clear(hub, _FAULT)
    _prune(hub)
    return folder


def _dated(hub: Hub) -> dict[Path, datetime]:
    found = {}
    for path in sorted(_root(hub).glob("*")):
        with suppress(ValueError):
            found[path] = datetime.strptime(path.name.removesuffix(_DRAFT), _NAME).replace(tzinfo=UTC)
    return found


def _expired(hub: Hub) -> list[Path]:
    """A backup holds whatever has been withdrawn after it was made, so it is not kept for long."""
    return [path for path, made_at in _dated(hub).items() if made_at <= datetime.now(UTC) - KEEP]


def _lacking(folder: Path) -> list[str]:
    return [name for name in _CONTENTS if not (folder / name).is_file()]


def _last(hub: Hub) -> Path | None:
    """The latest backup, and a whole one if there is any."""
    finished = (path for path in _dated(hub) if path.suffix != _DRAFT)
    return max(finished, key=lambda path: (not _lacking(path), path.name), default=None)


def _prune(hub: Hub) -> None:
    for path in set(_expired(hub)) - {_last(hub)}:
        shutil.rmtree(path)


def renew(hub: Hub) -> int:
    """Deletes the expired backups, and counts them. The last goes only once a new one has been made."""
    expired = _expired(hub)
    _prune(hub)
    if _last(hub) in expired and hub.servers.mode == "embedded":
        try:
            make(hub)
        except HubError as error:
            advice = f"{error} Until then the old one stays, with whatever has been withdrawn since it was made."
            faults.raise_(hub, _FAULT, "The last backup has expired, and no new one could be made", advice)
    return sum(not path.exists() for path in expired)


def choose(hub: Hub, given: str | None) -> Path:
    """Finds the backup with this name or path, or else the latest."""
    dumps.require_embedded(hub)
    known = {path.name: path for path in _dated(hub) if path.suffix != _DRAFT}
    if given is None and not known:
        raise UsageError(f"There is no backup in {_root(hub)}: make one with `kh backup`, or give the path of one.")
    folder = known[max(known)] if given is None else known.get(given.rstrip("/"), typed_path(given).absolute())
    if lacking := _lacking(folder):
        others = f", such as {max(known)}" if known else ""
        raise UsageError(f"{folder} is not a whole backup, for it lacks {lacking[0]}: give another{others}.")
    return folder
