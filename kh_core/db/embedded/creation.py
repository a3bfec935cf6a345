"""Making an embedded server's data folder, with its databases and logins."""

import json
import secrets
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from kh_core.db.embedded.buffers import MEMORY_MB, USUAL_MB
from kh_core.db.embedded.cluster import Cluster
from kh_core.db.embedded.installation import installation
from kh_core.db.embedded.programs import accepts, hand_over, run
from kh_core.db.names import GROUP_ROLES, name_after
from kh_core.db.private_files import flush, write_private

LINUX = sys.platform == "linux"

INITDB_OPTIONS = (
    "--username=postgres",
    "--auth=reject",
    "--encoding=UTF8",
    f"--locale={'C.UTF-8' if LINUX else 'en_US.UTF-8'}",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    "--no-sync",
)
SETTINGS = {
    # The passwords are random and long, so stretching adds nothing, and Dagster connects once for each event.
    "scram_iterations": "16",
    "max_connections": "200",
    "max_locks_per_transaction": "256",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "wal_init_zero": "off",
    "jit": "off",
    "random_page_cost": "1.1",
    "io_method": "sync",
    "max_logical_replication_workers": "0",
    # A parallel index build needs more than the 64 MB of /dev/shm that a container has.
    "dynamic_shared_memory_type": "sysv" if LINUX else "posix",
    # Statements, parameters and error messages can all quote a document. The level "log" ranks above "error".
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    "log_checkpoints": "off",
    "log_autovacuum_min_duration": "-1",
}
# Set only where the build has them. The one for macOS has no lz4.
PREFERRED_SETTINGS = {"default_toast_compression": "lz4"}
SIZES = {
    "platform": {"shared_buffers": "64MB"},
    "knowledge": {
        "shared_buffers": f"{USUAL_MB}MB",
        "work_mem": "32MB",
        "temp_buffers": "64MB",
        "maintenance_work_mem": f"{MEMORY_MB // 4}MB",  # a ceiling: an index build asks for what its graph needs
        "autovacuum_work_mem": "128MB",
        "max_parallel_maintenance_workers": "4",
        "max_wal_size": "4GB",
        "checkpoint_timeout": "15min",
    },
}


def create(cluster: Cluster) -> None:
    """Create a server's data folder. It is built under another name, so an interruption leaves nothing half-made."""
    draft = _new_draft(cluster.state_dir, cluster.server)
    shutil.copytree(_template(), draft, dirs_exist_ok=True)
    (draft / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
    hand_over(draft)
    offered = {name: value for name, value in PREFERRED_SETTINGS.items() if accepts(name, value, data=draft)}
    with (draft / "postgresql.conf").open("a") as file:
        file.writelines(f"{name} = '{value}'\n" for name, value in (SETTINGS | offered | SIZES[cluster.server]).items())
    owner = name_after(cluster.database, "owner")
    statements = [f"create role {name_after(cluster.database, role)} login" for role in GROUP_ROLES]
    statements.append(f"create role {owner} login superuser")
    statements.append(f"create database {cluster.database} owner {owner} strategy file_copy")
    if cluster.server == "platform":
        statements.append("create role dagster login")
        statements.append("create database dagster owner dagster strategy file_copy")
        statements.append("revoke all on database dagster from public")
    statements.append("revoke all on database postgres, template1 from public")
    set_passwords(cluster, draft, statements)
    _publish(draft, cluster.data)


def set_passwords(cluster: Cluster, data: Path, first: list[str]) -> None:
    """Give every login of a stopped server a new password, after running the statements in `first`."""
    users = [name_after(cluster.database, role) for role in ("owner", *GROUP_ROLES)]
    if cluster.server == "platform":
        users.append("dagster")
    passwords = {user: secrets.token_hex(24) for user in users}
    statements = [*first, *(f"alter role {user} password '{password}'" for user, password in passwords.items())]
    options = ["-c", "exit_on_error=on", *(["-F"] if first else [])]
    run("postgres", "--single", *options, "postgres", data=data, input="\n".join(statements) + "\n")
    write_private(cluster.file("passwords"), json.dumps(passwords))


def _template() -> Path:
    """Return an empty data folder with no password in it. Copying one takes a fraction of the time of initdb."""
    templates = installation() / "templates"
    templates.mkdir(mode=0o700 if LINUX else 0o711, exist_ok=True)
    template = templates / "empty"
    with FileLock(templates / "lock"):
        if not template.exists():
            draft = _new_draft(templates, template.name)
            hand_over(draft)
            run("initdb", *INITDB_OPTIONS, data=draft)
            _publish(draft, template)
    return template


def _new_draft(parent: Path, name: str) -> Path:
    prefix = f".{name}-draft-"
    for abandoned in parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    return Path(tempfile.mkdtemp(prefix=prefix, dir=parent))


def _publish(draft: Path, folder: Path) -> None:
    # Flushed side by side, a thousand small files share the disk's waits.
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(flush, [*draft.rglob("*"), draft]))
    draft.rename(folder)
    flush(folder.parent)
