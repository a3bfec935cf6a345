"""Starting and stopping one embedded server."""

import fcntl
import os
import random
import shlex
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import psutil
from filelock import FileLock

from kh_core.base.errors import HubError
from kh_core.db.embedded.buffers import grown_mb
from kh_core.db.embedded.cluster import HOST, Cluster
from kh_core.db.embedded.creation import create, set_passwords
from kh_core.db.embedded.programs import hand_over, run
from kh_core.db.private_files import write_private

# Below the ports that the system gives to outgoing connections, which could take ours while the server is down.
PORTS = range(20000, 32000)
LAUNCHES = 3
RECOVERY_SECONDS = 600
EXIT_SECONDS = 30


def start(cluster: Cluster) -> None:
    """Start the server, from whatever state it was left in, and wait until it takes connections."""
    with FileLock(cluster.file("lock")):
        if not cluster.data.exists():
            create(cluster)
        if not cluster.file("passwords").exists():
            _stop(cluster)
            hand_over(cluster.data)
            set_passwords(cluster, cluster.data, [])
        if _becomes_ready(cluster):
            return
        # Another program can take the port between our look and the server's bind.
        for _ in range(LAUNCHES):
            _clear_remains(cluster)
            _launch(cluster)
            if _becomes_ready(cluster):
                return
        raise HubError(f"The {cluster.server} server did not start: {cluster.file('log')} says why.")


def stop(cluster: Cluster) -> None:
    if cluster.has_processes():
        with FileLock(cluster.file("lock")):
            _stop(cluster)


def _stop(cluster: Cluster) -> None:
    if postmaster := _live_postmaster(cluster):
        with suppress(psutil.NoSuchProcess):
            postmaster.send_signal(signal.SIGINT)
        _wait(cluster, lambda: not _live_postmaster(cluster), RECOVERY_SECONDS)
    _clear_remains(cluster)


def _launch(cluster: Cluster) -> None:
    hand_over(cluster.data)
    settings = {
        "port": _choose_port(cluster),
        "listen_addresses": HOST,
        "unix_socket_directories": "",
        "cluster_name": _title(cluster),
    }
    if megabytes := grown_mb(cluster.data):
        settings["shared_buffers"] = f"{megabytes}MB"
    options = shlex.join(f"--{name}={value}" for name, value in settings.items())
    cluster.file("log").touch(0o600)
    lock = os.open(cluster.data, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with cluster.file("log").open("a") as log:
            run("pg_ctl", "start", "-sW", "-o", options, data=cluster.data, stdout=log, stderr=log, pass_fds=[lock])
    finally:
        os.close(lock)


def _choose_port(cluster: Cluster) -> int:
    remembered = cluster.file("port").read_text().strip() if cluster.file("port").exists() else ""
    if remembered.isdecimal() and _is_free(int(remembered)):
        return int(remembered)
    port = next(filter(_is_free, random.SystemRandom().sample(PORTS, 200)))
    write_private(cluster.file("port"), str(port))
    return port


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def _title(cluster: Cluster) -> str:
    """Return a name that identifies the data folder. The server shows it in the title of each of its processes."""
    folder = cluster.data.stat()
    return f"kh-{cluster.server}-{folder.st_dev}-{folder.st_ino}"


def _belongs_to(cluster: Cluster, process: psutil.Process) -> bool:
    title = _title(cluster)
    try:
        words = process.cmdline()
    except psutil.Error:
        return False
    return f"--cluster_name={title}" in words or " ".join(words).startswith(f"postgres: {title}:")


def _live_postmaster(cluster: Cluster) -> psutil.Process | None:
    if postmaster := cluster.postmaster():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(postmaster.pid)
            if _belongs_to(cluster, process):
                return process
    return None


def _becomes_ready(cluster: Cluster) -> bool:
    """Wait for a server that is starting, recovering or stopping to settle."""
    # A server that was just launched holds the lock a moment before it writes its pid file.
    deadline = time.monotonic() + EXIT_SECONDS
    while cluster.has_processes() and not cluster.postmaster() and time.monotonic() < deadline:
        time.sleep(0.005)

    def is_ready() -> bool:
        postmaster = cluster.postmaster()
        return bool(postmaster and postmaster.ready and _live_postmaster(cluster))

    _wait(cluster, lambda: is_ready() or not _live_postmaster(cluster), RECOVERY_SECONDS)
    return is_ready()


def _clear_remains(cluster: Cluster) -> None:
    """End the backends that outlived a killed postmaster, and remove its pid file."""

    def all_gone() -> bool:
        if not cluster.has_processes():
            return True
        for process in psutil.process_iter():
            if _belongs_to(cluster, process):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        return False

    _wait(cluster, all_gone, EXIT_SECONDS)
    (cluster.data / "postmaster.pid").unlink(missing_ok=True)


def _wait(cluster: Cluster, condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise HubError(f"The {cluster.server} server is still busy: read {cluster.file('log')} and try again.")
        time.sleep(0.01)
