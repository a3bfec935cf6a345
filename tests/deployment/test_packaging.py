import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support import documents
from tests.support.fleet import Processes
from tests.support.hub import eventually, page, prose
from tests.support.ui import free_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, folder=ROOT):
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, so that the test sees what is not yet committed."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, folder=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_outside_the_checkout_ingests_searches_and_shows_the_ui(package, embedded_hub, tmp_path):
    hub, environment = embedded_hub, tmp_path / "environment"
    os.environ.pop("PYTHONPATH", None)
    run(UV, "venv", "--python", sys.executable, environment)
    pins = ["--constraints", ROOT / "requirements.lock"]
    run(UV, "pip", "install", "--python", environment, *pins, package(tmp_path / "package"), folder=tmp_path)
    kh = environment / "bin" / "kh"

    hub.write("plain.md", page("plain"))
    hub.write("report.docx", documents.docx("Report", prose("report")))
    assert json.loads(run(kh, "ingest", "--json", folder=hub.home))[0]["added"] == 2
    assert json.loads(run(kh, "search", prose("report"), "--json", folder=hub.home))[0]["key"] == "report.docx"

    port = free_port()
    with Processes(tmp_path / "ui") as processes:
        ui = processes.start("ui", [kh, "ui", "--port", str(port)], None)
        processes.await_line("ui", ui, "Inspector: ")
        inspector = json.loads((hub.home / ".kh" / "ui.json").read_text())["KH_INSPECTOR_URL"]
        with httpx.Client(trust_env=False, timeout=60) as http:
            query = {"query": "{assetNodes {assetKey {path}}}"}
            eventually(lambda: "search_index" in http.post(f"http://127.0.0.1:{port}/graphql", json=query).text)
            assert "docs" in http.get(inspector).raise_for_status().text
            assert http.get(f"{inspector}/style.css").is_success
        ui.terminate()
        assert ui.wait(60) == 0
