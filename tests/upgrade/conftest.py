import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from kh_core.db.embedded.servers import Embedded
from kh_core.operations.backup import dumps

HERE = Path(__file__).parent


@pytest.fixture(params=["stored", pytest.param("built afresh", marks=pytest.mark.slow)])
def packed(request, tmp_path):
    """What a release stored. The test's module gives the release's number and commit as `RELEASE`."""
    number, commit = request.module.RELEASE
    if request.param == "stored":
        return HERE / f"release-{number}.tar.xz"
    (code := tmp_path / "release").mkdir()
    files = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
    subprocess.run(["tar", "x"], input=files, cwd=code, check=True)
    command = [sys.executable, HERE / "make.py", str(number), tmp_path / "fresh.tar.xz"]
    subprocess.run(command, cwd=code, env=os.environ | {"PYTHONPATH": str(code)}, check=True)
    return tmp_path / "fresh.tar.xz"


@pytest.fixture
def unpacked(packed, embedded_hub, monkeypatch):
    """A hub as that release left it, which today's code has not yet touched."""
    hub = embedded_hub
    subprocess.run(["tar", "-xf", packed, "--no-same-owner"], cwd=hub.home, check=True)
    hub.catalog = yaml.safe_load((hub.home / "kh.yaml").read_text())
    hub.sources = hub.catalog["datasets"]["default"]["sources"]
    monkeypatch.setenv("EMBEDDER", hub.embedder.url)
    servers = Embedded(hub.home / ".kh")
    servers.start()
    for name, login in dumps.logins(servers).items():
        dumps.run("pg_restore", login, "--exit-on-error", str(hub.home / "servers" / name))
    return hub
