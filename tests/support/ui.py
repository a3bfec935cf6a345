"""A real `kh ui` on free ports."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.hub import eventually


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(url):
    try:
        return httpx.get(url, trust_env=False, timeout=30).is_success
    except httpx.TransportError:
        return False


class RunningUI(NamedTuple):
    dagster: str
    inspector: str
    process: subprocess.Popen
    log: Path
    """All that the command and its children print."""

    def graphql(self, query, **variables):
        body = {"query": query, "variables": variables}
        return httpx.post(f"{self.dagster}/graphql", json=body, trust_env=False, timeout=60).json()["data"]


@contextmanager
def running_ui(hub):
    """Yields once Dagster's webserver and the inspector both answer."""
    with tempfile.NamedTemporaryFile(suffix=".log") as output:
        log = Path(output.name)
        process = hub.spawn("ui", "--port", free_port(), stdout=output, stderr=output)

        def alive():
            assert process.poll() is None, log.read_text()
            return True

        try:
            eventually(lambda: alive() and re.search("Inspector: ", log.read_text()), 180)
            urls = json.loads((hub.home / ".kh" / "ui.json").read_text())
            ui = RunningUI(urls["KH_UI_URL"], urls["KH_INSPECTOR_URL"], process, log)
            eventually(lambda: alive() and answers(f"{ui.dagster}/server_info"), 180)
            yield ui
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(60)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
