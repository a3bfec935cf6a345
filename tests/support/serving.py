"""A real `kh serve` on a free port."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.hub import eventually


class RunningServer(NamedTuple):
    url: str
    http: httpx.Client
    log: Path
    process: subprocess.Popen


@contextmanager
def running_server(hub, *arguments, **options):
    with tempfile.NamedTemporaryFile(suffix=".log") as output:
        log = Path(output.name)
        process = hub.spawn("serve", "--port", 0, *arguments, stdout=output, stderr=output, **options)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"Serving (http://[^/]+)", log.read_text())

        try:
            url = eventually(address)[1]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield RunningServer(url, http, log, process)
        finally:
            process.terminate()
            process.wait(30)
