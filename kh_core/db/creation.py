"""Making an embedded server's data folder, with its databases and logins."""

import json
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

from kh_core.db.cluster import Cluster
from kh_core.db.names import GROUP_ROLES, name_after
from kh_core.db.private_files import write_private
from kh_core.db.programs import hand_over, run

LINUX = sys.platform == "linux"

SETTINGS = {
    # The passwords are random and long, so stretching adds nothing, and Dagster connects once for each event.
    "scram_iterations": "16",
    "max_connections": "200",
    "max_locks_per_transaction": "256",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "wal_init_zero": "off",
    "default_toast_compression": "lz4",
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
SIZES = {
    "platform": {"shared_buffers": "64MB"},
    "knowledge": {
        "shared_buffers": "512MB",
        "work_mem": "32MB",
        "temp_buffers": "64MB",
        "maintenance_work_mem": "1GB",
        "autovacuum_work_mem": "128MB",
        "max_parallel_maintenance_workers": "4",
        "max_wal_size": "4GB",
        "checkpoint_timeout": "15min",
    },
}


def create(cluster: Cluster) -> None:
    """Build the data folder under another name, so that an interruption leaves no half-made server."""
    prefix = f".{cluster.server}-draft-"
    for abandoned in cluster.state_dir.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    draft = Path(tempfile.mkdtemp(prefix=prefix, dir=cluster.state_dir))
    hand_over(draft)
    run(
        "initdb",
        f"--username={name_after(cluster.database, 'owner')}",
        "--auth=reject",
        "--encoding=UTF8",
        f"--locale={'C.UTF-8' if LINUX else 'en_US.UTF-8'}",
        "--locale-provider=builtin",
        "--builtin-locale=C.UTF-8",
        "--no-sync",
        *(f"--set={name}={value}" for name, value in (SETTINGS | SIZES[cluster.server]).items()),
        data=draft,
    )
    (draft / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
    statements = [f"create role {name_after(cluster.database, role)} login" for role in GROUP_ROLES]
    statements.append(f"create database {cluster.database} strategy file_copy")
    if cluster.server == "platform":
        statements.append("create role dagster login")
        statements.append("create database dagster owner dagster strategy file_copy")
        statements.append("revoke all on database dagster from public")
    statements.append("revoke all on database postgres, template1 from public")
    set_passwords(cluster, draft, statements)
    run("initdb", "--sync-only", data=draft)
    draft.rename(cluster.data)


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
