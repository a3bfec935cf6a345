import os
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kh_core.db.embedded.servers import Embedded
from kh_core.operations.backup import dumps

HERE = Path(__file__).parent


def install_what_is_lacking(release):
    """Puts beside a release's code the packages that it pinned and that we have since dropped."""
    installed = {canonicalize_name(each.name) for each in distributions()}
    pins = [line for line in (release / "requirements.lock").read_text().splitlines() if line[:1].isalnum()]
    lacking = "\n".join(pin for pin in pins if canonicalize_name(Requirement(pin).name) not in installed)
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-deps", "--target", release, "-r", "-"]
    subprocess.run(command, input=lacking, text=True, check=True)


@pytest.fixture(params=["stored", pytest.param("built afresh", marks=pytest.mark.slow)])
def packed(request, tmp_path):
    """What a release stored. The test's module gives the release's number and commit as `RELEASE`."""
    number, commit = request.module.RELEASE
    if request.param == "stored":
        return HERE / f"release-{number}.tar.xz"
    (code := tmp_path / "release").mkdir()
    files = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
    subprocess.run(["tar", "x"], input=files, cwd=code, check=True)
    install_what_is_lacking(code)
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
