"""`kh ui`: Dagster's webserver and daemon as child processes, the inspector and the watcher. All stop together."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import click
import psutil

from kh_app.commands.output import tell
from kh_app.dagster_setup import instance
from kh_app.inspector import site
from kh_app.server.loopback import listen
from kh_app.ui import watcher
from kh_core.base import links
from kh_core.base.errors import HubError, UsageError
from kh_core.hub.features import features_of
from kh_core.hub.hub import Hub
from kh_core.runs import capacity

_HOST = "127.0.0.1"
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 5.0


def is_taken(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_HOST, port))
        except OSError:
            return True
    return False


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _daemon(function: str) -> list[str]:
    return [sys.executable, "-c", f"from kh_app.ui.daemon import {function}; {function}()"]


def serve(hub: Hub, port: int) -> int:
    if is_taken(port):
        raise UsageError(f"Port {port} is taken: stop what holds it, or choose another with --port.")
    os.environ.update(instance.environment(hub))
    environment = os.environ | {capacity.KEEP_CONNECTIONS: "1" if capacity.has_room_for_pools(hub) else ""}
    hub.close()
    # The instance folder is their working directory, so that no file of the hub's is taken for a module.
    folder = os.environ["DAGSTER_HOME"]
    # In a process of its own, so that this one need not hold Dagster in memory.
    if subprocess.call(_daemon("prepare"), cwd=folder, stdin=subprocess.DEVNULL):
        raise HubError("Dagster's instance could not be opened: its error is above.")
    inspector_port = next(free for free in range(port + 1, 65536) if not is_taken(free))
    listener = listen(_HOST, inspector_port)
    links.remember(hub.home, f"http://{_HOST}:{port}", f"http://{_HOST}:{inspector_port}")
    shared = ["--workspace", str(instance.shipped("workspace.yaml")), "--log-level", "warning"]
    shared += ["--code-server-log-level", "error"]  # each routine reload is a warning
    webserver = [sys.executable, "-m", "dagster_webserver", "--host", _HOST, "--port", str(port)]
    commands = [[*webserver, "--dagster-log-level", "warning", *shared], [*_daemon("main"), "run", *shared]]
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.default_int_handler)
    # The children inherit this, so that a terminal which closes leaves it to us to stop them in order.
    is_under_nohup = signal.signal(signal.SIGHUP, signal.SIG_IGN) == signal.SIG_IGN
    children: list[subprocess.Popen[bytes]] = []
    # Every run prints its whole event log, which the UI shows better. The end is kept to explain a crash.
    printed: deque[bytes] = deque(maxlen=40)
    reading, writing = os.pipe()
    threading.Thread(target=printed.extend, args=(os.fdopen(reading, "rb"),), daemon=True).start()
    try:
        for command in commands:
            child = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=writing, stderr=writing
            )
            children.append(child)
        if not is_under_nohup:
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        with site.serving(hub.home, listener, curate=True):
            if _run_until(children, lambda: _is_listening(port)):
                with watcher.following(hub.home, _HOST, port, features_of(hub.catalog)):
                    tell(f"Dagster: http://{_HOST}:{port}  Inspector: {links.inspector(hub.home)}  (Ctrl-C stops them)")
                    _run_until(children, lambda: False)
    except KeyboardInterrupt:
        return 0
    finally:
        last_words = b"".join(printed.copy()).decode(errors="replace")
        _stop(children)
        os.close(writing)
    tell(click.unstyle(last_words))
    raise HubError("One of the UI's programs stopped, so the others were stopped too: its error is above.")


def _run_until(children: list[subprocess.Popen[bytes]], condition: Callable[[], bool]) -> bool:
    """False if one of them stops first."""
    while all(child.poll() is None for child in children):
        if condition():
            return True
        time.sleep(0.3)
    return False


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    """Code servers and runs would outlive the two programs that started them. The next run carries on their work."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)  # a second Ctrl-C must not leave them behind
    family = psutil.Process().children(recursive=True)
    for child in children:
        child.terminate()
    for child in children:
        with suppress(subprocess.TimeoutExpired):
            child.wait(2 * _GRACE_SECONDS)
    # Python's resource trackers ignore SIGTERM. Once the others are gone, they remove their semaphores and leave.
    for end, spares_trackers in ((signal.SIGTERM, True), (signal.SIGKILL, True), (signal.SIGKILL, False)):
        for process in family:
            with suppress(psutil.Error):
                if not (spares_trackers and "resource_tracker import main" in " ".join(process.cmdline())):
                    process.send_signal(end)
        family = psutil.wait_procs(family, _GRACE_SECONDS)[1]
