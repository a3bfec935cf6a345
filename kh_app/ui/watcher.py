"""The part of `kh ui` that syncs a source as soon as it changes, without waiting for a sensor's tick."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from kh_app.commands.output import tell
from kh_app.dagster_setup import instance
from kh_core.hub.hub import Hub, Services, SourceRef
from kh_core.sync.watcher import LiveSources

_STEP_SECONDS = 0.2
_RETRY_SECONDS = 5.0
_GRACE_SECONDS = 10.0
_SENSORS = """query ($repository: RepositorySelector!) {
    sensorsOrError(repositorySelector: $repository) { ... on Sensors { results { name sensorState { status } } } } }"""


def _sensor_is_on(host: str, port: int) -> bool:
    """Whether Dagster says that the sensor which lists folders and push sources is running."""
    repository = {"repositoryLocationName": instance.OWN_LOCATION, "repositoryName": "__repository__"}
    body = json.dumps({"query": _SENSORS, "variables": {"repository": repository}})
    try:
        with closing(HTTPConnection(host, port, timeout=10)) as webserver:
            webserver.request("POST", "/graphql", body, {"Content-Type": "application/json"})
            sensors = json.load(webserver.getresponse())["data"]["sensorsOrError"]["results"]
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        return False
    return any(
        each["name"].endswith("folder_sensor") and each["sensorState"]["status"] == "RUNNING" for each in sensors
    )


@contextmanager
def following(home: Path, host: str, port: int) -> Iterator[None]:
    """Follows the hub's sources in a thread. `host` and `port` are those of Dagster's webserver."""
    done, syncs = threading.Event(), list[subprocess.Popen[bytes]]()

    def start_sync(ref: SourceRef) -> subprocess.Popen[bytes]:
        nowhere = subprocess.DEVNULL  # what a library prints may name a document
        command = [sys.executable, "-P", "-m", "kh_app.live_sync", str(ref)]
        # In a group of its own it misses Ctrl-C, which would cancel its run and keep the source waiting for an hour.
        sync = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, process_group=0, cwd=folder)
        syncs[:] = [*(each for each in syncs if each.poll() is None), sync]
        return sync

    def follow() -> None:
        pause = 0.0
        with closing(live):
            while not done.wait(pause):
                try:
                    live.step()
                    pause = _STEP_SECONDS
                except Exception:  # a server may be away, which the sensors report
                    live.disconnect()
                    pause = _RETRY_SECONDS

    folder = os.environ["DAGSTER_HOME"]
    live = LiveSources(Hub.unattended(home, Services()), start_sync, lambda: _sensor_is_on(host, port), tell)
    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(2)
        deadline = time.monotonic() + _GRACE_SECONDS
        for sync in syncs:
            with suppress(subprocess.TimeoutExpired):
                sync.wait(max(deadline - time.monotonic(), 0))
