"""Restores a backup into two new servers, which take the hub's place only when they are whole and caught up."""

import json
import shutil
import tempfile
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

import psycopg
from filelock import FileLock
from psycopg.sql import Literal
from psycopg.types.json import Jsonb

from kh_core.archive import archived_log, kept, layout, push_recovery, push_segments
from kh_core.archive.store import open_store
from kh_core.base import progress
from kh_core.base.errors import HubError, UsageError
from kh_core.base.marks import check_value
from kh_core.catalog import versions
from kh_core.control.startup import join_servers, register_sources
from kh_core.db.embedded.cluster import Cluster
from kh_core.db.embedded.servers import Embedded
from kh_core.db.knowledge import archive as archive_sql
from kh_core.db.knowledge import push_log as push_log_sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge import widening as widening_sql
from kh_core.db.migrations import Scripts, migrate
from kh_core.db.names import SERVERS
from kh_core.db.platform import catalog as catalog_sql
from kh_core.db.platform import narrowings as narrowings_sql
from kh_core.db.platform import retractions as retractions_sql
from kh_core.db.platform import withdrawals as withdrawals_sql
from kh_core.db.platform.withdrawals import Withdrawal
from kh_core.db.private_files import write_private
from kh_core.db.queries import SQL_ROOT
from kh_core.erasure import log
from kh_core.hub.hub import Hub
from kh_core.operations.backup import dumps
from kh_core.operations.backup.backups import KEY_FILE
from kh_core.pipeline import deletion
from kh_core.records import narrowings
from kh_core.sources.pushed import retractions


def restore(hub: Hub, backup: Path) -> datetime | None:
    """Gives the time from which callers must push again, if the outgoing knowledge server was lost."""
    state = hub.home / ".kh"
    state.mkdir(0o700, exist_ok=True)
    scratch = state / "restoring"
    key = (backup / KEY_FILE).read_text(errors="replace")
    with FileLock(state / "restore.lock"):
        _discard(scratch)
        try:
            (scratch / ".kh").mkdir(0o700, parents=True)
            write_private(scratch / ".kh" / KEY_FILE, key)
            _load(backup, scratch / ".kh")
            with Hub(scratch, raw=hub.raw) as restored, tempfile.TemporaryFile() as pushes:
                lost_since = _catch_up(hub, restored, pushes)
                returned = ", ".join(map(str, deletion.unknown(restored)))
            _keep_passwords(state, scratch / ".kh")
            Embedded(scratch / ".kh").stop()
            _swap(state, scratch / ".kh")
            write_private(state / KEY_FILE, key)
        finally:
            hub.close()
            _discard(scratch)
    if returned:  # not deleted again unasked, for a restore is how a mistaken deletion is undone
        progress.say(
            f"These sources are searchable again, though kh.yaml does not have them: {returned}. "
            "Put each back from the backup's kh.yaml, or delete it again with `kh remove` or `kh drop`."
        )
    return lost_since


def _discard(scratch: Path) -> None:
    if scratch.exists():
        Embedded(scratch / ".kh").stop()
        shutil.rmtree(scratch)


def _load(backup: Path, state: Path) -> None:
    servers = Embedded(state)
    servers.start()
    for name, login in dumps.logins(servers).items():
        dumps.run("pg_restore", login, "--exit-on-error", "--jobs=2", str(backup / name))
    for server in SERVERS:
        with servers.login(server, "owner").connect() as connection:
            migrate(connection, Scripts.read(SQL_ROOT, server), {})
            archive_sql.analyse_all.run(connection)


def _catch_up(hub: Hub, restored: Hub, pushes: IO[bytes]) -> datetime | None:
    """Takes over the withdrawals, lost workspaces, pushes, decisions and numbers of the archive and old servers."""
    check, ours = check_value(restored.id_key), catalog_sql.hub.one(restored.platform)
    if ours.key_check != check:
        raise UsageError(f"The backup's {KEY_FILE} is not the key of its servers, so nothing was changed.")
    store = open_store(hub)
    entries: list[Withdrawal] = []
    numbers = [(layout.read(store, layout.MANIFEST) or {}).get("last_record", 0)]
    # The outgoing servers may be past answering. If they do answer, they take no more of any until they stop.
    outgoing, losses, places, retracted, has_pushes, dumped_by = None, [], [], [], False, None
    curated = None
    with suppress(HubError, psycopg.Error):
        archive_sql.hold_records_and_pushes.run(hub.knowledge)
        entries += log.entries(hub.knowledge).values()
        numbers.append((binding := sources_sql.binding.one(hub.knowledge)).last_record)
        losses.append(narrowings_sql.entries.all(hub.knowledge))
        places = [place._asdict() for place in widening_sql.left_prefixes.all(hub.knowledge)]
        has_pushes = push_log_sql.is_used.one(hub.knowledge)
        push_segments.dump(hub.knowledge, pushes)
        dumped_by = binding.platform_id
        curated = kept.dump(hub.knowledge)
    with suppress(HubError, psycopg.Error):
        withdrawals_sql.hold_log.run(hub.platform)
        entries = [*log.entries(hub.platform).values(), *entries]
        outgoing = catalog_sql.hub.one(hub.platform)
        numbers.append(outgoing.last_record)
        losses.append(narrowings_sql.entries.all(hub.platform))
        retracted = retractions_sql.entries.all(hub.platform, after=None)
    if outgoing and outgoing.key_check not in (None, check) and (max(numbers) or has_pushes):
        raise UsageError("The backup is of another hub, so nothing was changed: restore it into a new folder.")
    for entry in entries:
        log.append(restored, entry.dataset, entry.marks, entry.withdrawn_on, entry.curation)
    archived_log.exchange(restored, store)
    catalog_sql.note_last_record.run(restored.platform, number=max(numbers))
    for known in losses:
        narrowings.keep(restored, known)
    retractions.keep(restored, retracted)
    join_servers(restored)
    lost_since = None
    if dumped_by == ours.id:
        push_recovery.take_in(restored, store, pushes)
    else:  # servers that were started afresh under the same key know only their own pushes
        has_our_key = dumped_by and outgoing and outgoing.key_check == check
        lost_since = push_recovery.after_loss(restored, store, pushes if has_our_key else None)
    kept.recover(restored, store, curated)
    register_sources(restored, versions.public_form(restored.raw, restored.marker))
    widening_sql.take_over.run(restored.knowledge, places=Jsonb(places))
    narrowings.announce(restored)  # a replica of the outgoing server may be ahead of the backup's count
    return lost_since


def _keep_passwords(state: Path, scratch: Path) -> None:
    """So that the URLs which applications were given still work."""
    for server in SERVERS:
        passwords = Cluster(state, server).file("passwords")
        if passwords.exists():
            with Embedded(scratch).login(server, "owner").connect() as connection:
                for role, password in json.loads(passwords.read_text()).items():
                    withdrawals_sql.set_password.format(role=role, password=Literal(password)).run(connection)


def _swap(state: Path, scratch: Path) -> None:
    clusters = [Cluster(state, server) for server in SERVERS]
    while True:
        Embedded(state).stop()
        with ExitStack() as held:
            for cluster in clusters:
                held.enter_context(FileLock(cluster.file("lock")))
            if any(cluster.has_processes() for cluster in clusters):
                continue  # another command started them again
            # Outside the scratch folder, so that a crash between two renames loses neither copy.
            replaced = [cluster.file("replaced") for cluster in clusters]
            with ExitStack() as undo:
                for cluster, aside in zip(clusters, replaced, strict=True):
                    shutil.rmtree(aside, ignore_errors=True)
                    for source, target in ((cluster.data, aside), (scratch / cluster.server, cluster.data)):
                        if source.exists():
                            source.rename(target)
                            undo.callback(target.rename, source)
                undo.pop_all()
            for aside in replaced:
                shutil.rmtree(aside, ignore_errors=True)
            return
