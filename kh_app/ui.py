"""`kh ui`: Dagster's webserver and daemon as child processes, which stop together."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from kh_app import dagster_home
from kh_app.launcher import Launcher
from kh_app.output import tell
from kh_core import links
from kh_core.errors import HubError, UsageError
from kh_core.hub import Hub

_HOST = "127.0.0.1"


def is_taken(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_HOST, port))
        except OSError:
            return True
    return False


def serve(hub: Hub, port: int) -> int:
    if is_taken(port):
        raise UsageError(f"Port {port} is taken: stop what holds it, or choose another with --port.")
    Launcher(hub)  # creates Dagster's tables and our partitions before two programs race to
    inspector_port = next(free for free in range(port + 1, 65536) if not is_taken(free))
    links.remember(hub.home, f"http://{_HOST}:{port}", f"http://{_HOST}:{inspector_port}")
    shared = ["--workspace", str(dagster_home.shipped("workspace.yaml")), "--log-level", "warning"]
    shared += ["--code-server-log-level", "warning"]
    commands = [
        ["dagster_webserver", "--host", _HOST, "--port", str(port), *shared],
        ["dagster.daemon", "run", *shared],
    ]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The instance folder is their working directory, so that no file of the hub's is taken for a module.
    folder = os.environ["DAGSTER_HOME"]
    children = [subprocess.Popen([sys.executable, "-m", *command], cwd=folder) for command in commands]
    try:
        tell(f"Dagster: http://{_HOST}:{port}  Inspector: {links.inspector(hub.home)}  (Ctrl-C stops them)")
        hub.close()
        while all(child.poll() is None for child in children):
            time.sleep(0.5)
        raise HubError("One of the UI's programs stopped, so the others were stopped too: its error is above.")
    except KeyboardInterrupt:
        return 0
    finally:
        _stop(children)


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        child.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(20)
        child.kill()
