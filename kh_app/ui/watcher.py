"""The part of `kh ui` that syncs a source as soon as it changes, without waiting for a sensor's tick."""

import json
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from kh_app import launch
from kh_app.commands.output import tell
from kh_app.dagster_setup import instance
from kh_core.control.steps import without_details
from kh_core.hub.features import Features, features_of
from kh_core.hub.hub import Hub, Services, SourceRef
from kh_core.operations.session import explaining_outages
from kh_core.sync.watcher import LiveSources

_STEP_SECONDS = 0.2
_RETRY_SECONDS = 5.0
_GRACE_SECONDS = 10.0
_SENSORS = f"""{{
    sensorsOrError(
        repositorySelector: {{repositoryLocationName: "{instance.OWN_LOCATION}", repositoryName: "__repository__"}}
    ) {{ ... on Sensors {{ results {{ name sensorState {{ status }} }} }} }} }}"""
_RELOAD = "mutation { reloadWorkspace { __typename } }"


def _ask(host: str, port: int, query: str) -> Any:
    """Gives the data that Dagster's webserver answers with, or None."""
    with suppress(OSError, HTTPException, ValueError), closing(HTTPConnection(host, port, timeout=10)) as webserver:
        webserver.request("POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"})
        return json.load(webserver.getresponse()).get("data")
    return None


def _sensor_is_on(host: str, port: int) -> bool:
    """Whether Dagster says that the sensor which lists folders and push sources is running."""
    sensors = (_ask(host, port, _SENSORS) or {}).get("sensorsOrError", {}).get("results", [])
    return any(
        each["name"].endswith("folder_sensor") and each["sensorState"]["status"] == "RUNNING" for each in sensors
    )


@contextmanager
def following(home: Path, host: str, port: int, loaded: Features) -> Iterator[None]:
    """Follows the hub's sources in a thread. The webserver at `host` and `port` has definitions for `loaded`."""
    done, syncs = threading.Event(), list[subprocess.Popen[str]]()

    def start_sync(ref: SourceRef) -> subprocess.Popen[str]:
        syncs[:] = [*(each for each in syncs if each.poll() is None), launch.start_sync(home, ref, "watcher")]
        return syncs[-1]

    def follow() -> None:
        nonlocal loaded
        catalog, problem, failure = None, None, None
        with closing(live):
            while not done.wait(_RETRY_SECONDS if failure else _STEP_SECONDS):
                try:
                    with explaining_outages():
                        live.step()
                    failure = None
                except Exception as error:
                    live.disconnect()
                    if failure is None:
                        tell(f"Changes are left to the sensors until this passes. {without_details(error)}")
                    failure = error
                if hub.catalog_problem != problem:
                    problem = hub.catalog_problem
                    tell(f"{problem} The last good kh.yaml stays in use." if problem else "kh.yaml is valid again.")
                if hub.catalog is not catalog:
                    catalog = hub.catalog
                    if (wanted := features_of(catalog)) != loaded:
                        loaded = wanted
                        threading.Thread(target=_ask, args=(host, port, _RELOAD), daemon=True).start()

    hub = Hub.unattended(home, Services())
    live = LiveSources(hub, start_sync, lambda: _sensor_is_on(host, port), tell)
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
