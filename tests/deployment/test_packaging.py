"""The package as people install it: outside the checkout, with no lock file, and run by an ordinary user."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import httpx
import pytest

from tests.support import documents
from tests.support.hub import eventually, prose
from tests.support.ui import answers, free_port

pytestmark = [pytest.mark.install, pytest.mark.timeout(1800)]
ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
EXTRAS = list(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])
NOBODY = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if NOBODY else {}


def run(*command, folder=ROOT, **options):
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl")).as_uri()


def git_url(folder):
    """A repository of the files as they are now, so that the test sees what is not yet committed."""
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments, folder=folder)
    return f"git+{folder.as_uri()}"


def resolve(*options):
    return run(UV, "pip", "compile", "pyproject.toml", "--no-header", "--no-annotate", *options)


class Installed:
    """An environment and a copy of examples/, in a folder that an ordinary user can reach."""

    def __init__(self, folder):
        self.environment, self.home = folder / "environment", folder / "hub"
        shutil.copytree(ROOT / "examples", self.home, ignore=shutil.ignore_patterns(".kh"))
        (self.home / "handbook" / "report.docx").write_bytes(documents.docx("Report", prose("report")))
        (self.home / "handbook" / "guide.pdf").write_bytes(documents.pdf([prose("guide", 8)]))
        (self.home / "handbook" / "review.ics").write_text("BEGIN:VEVENT\nSUMMARY:Harbour review\nEND:VEVENT\n")
        (self.home / "handbook" / "peace.pdf").write_bytes(documents.pdf(["ba"], characters={"a": "س", "b": "لام"}))
        if NOBODY:
            run("chown", "-R", f"{NOBODY.pw_uid}:{NOBODY.pw_gid}", self.home)
        own = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "HF_HOME")}
        self.options = {"env": own | {"HOME": str(self.home), "XDG_CACHE_HOME": str(self.home / ".cache")}, **AS_USER}
        # Root's own Python often lies in its home folder.
        python = shutil.which("python3", path=os.defpath) if NOBODY else sys.executable
        run(UV, "venv", "--seed", "--python", python, self.environment)

    def install(self, installer, *arguments):
        python = self.environment / "bin" / "python"
        tool = [UV, "pip", "install", "--python", python] if installer == "uv" else [python, "-m", "pip", "install"]
        run(*tool, *arguments, folder=self.environment)

    def kh(self, *arguments):
        return run(self.environment / "bin" / "kh", *arguments, folder=self.home, **self.options)

    def check_demo(self):
        assert {(source["state"], source["failed"]) for source in json.loads(self.kh("ingest", "--json"))} == {
            ("succeeded", 0)
        }
        for query, key in ((prose("report"), "report.docx"), (prose("guide", 8), "guide.pdf")):
            assert json.loads(self.kh("search", query, "--json"))[0]["key"] == key
        assert json.loads(self.kh("export", "corpus.parquet", "--vectors", "--json"))["rows"]


@pytest.fixture
def installed():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield (installed := Installed(Path(folder)))
        if (installed.home / ".kh").exists():
            installed.kh("down")


@pytest.mark.parametrize(
    ("package", "installer", "versions"),
    [(wheel, "pip", "highest"), (wheel, "uv", "lowest-direct"), (git_url, "pip", "lowest-direct")],
)
def test_an_install_ingests_and_searches(installed, tmp_path, package, installer, versions):
    (pins := tmp_path / "pins.txt").write_text(
        "" if versions == "highest" else resolve("--resolution", versions, "--python", installed.environment)
    )
    installed.install(installer, "--constraint", pins, f"knowledge-hub @ {package(tmp_path / 'package')}")
    installed.check_demo()


def test_the_one_line_install_ingests_searches_and_shows_the_ui(installed, tmp_path):
    installed.install("uv", git_url(tmp_path / "package"))
    installed.check_demo()

    port = free_port()
    command = [installed.environment / "bin" / "kh", "ui", "--port", str(port)]
    with (
        subprocess.Popen(command, cwd=installed.home, **installed.options) as ui,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):
        try:
            eventually(lambda: answers(f"http://127.0.0.1:{port}"), 300)
            query = {"query": "{assetNodes {assetKey {path}}}"}
            eventually(lambda: "search_index" in http.post(f"http://127.0.0.1:{port}/graphql", json=query).text, 300)
            inspector = json.loads((installed.home / ".kh" / "ui.json").read_text())["KH_INSPECTOR_URL"]
            assert "handbook" in http.get(inspector).raise_for_status().text
            assert http.get(f"{inspector}/style.css").is_success
        finally:
            ui.terminate()
    assert ui.returncode == 0


@pytest.mark.parametrize("extra", EXTRAS)
def test_each_extra_resolves_with_the_dagster_that_the_hub_runs_on(extra):
    pins = dict(line.split("==") for line in resolve("--extra", extra).split())
    release = pins["dagster"].rpartition(".")[2]
    assert {version.rpartition(".")[2] for name, version in pins.items() if name.startswith("dagster")} == {release}


def test_the_demo_runs_with_every_extra_installed(installed, tmp_path):
    installed.install("uv", f"knowledge-hub[{','.join(EXTRAS)}] @ {wheel(tmp_path)}")
    installed.check_demo()


def test_the_component_is_scaffolded_and_loads_in_a_fresh_dg_project(installed, tmp_path):
    installed.install("uv", f"knowledge-hub @ {wheel(tmp_path / 'package')}", "create-dagster", "dagster-dg-cli")
    programs, project = installed.environment / "bin", tmp_path / "analytics"
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    environment = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.defpath}",
        "VIRTUAL_ENV": str(installed.environment),
        "DAGSTER_HOME": str(tmp_path),
        "DAGSTER_DG_UPDATE_CHECK_ENABLED": "0",
    }
    run(programs / "create-dagster", "project", project, "--no-uv-sync", folder=tmp_path, env=environment)
    installed.install("uv", "--no-deps", "--editable", project)

    def dg(*arguments):
        return run(programs / "dg", *arguments, folder=project, env=environment)

    for name in ("handbook", "legal"):
        dg("scaffold", "defs", "knowledge_hub.KnowledgeHubComponent", name)
    dg("check", "yaml")
    listed = dg("list", "defs", "--json")
    assert all(f'"{name}/search_index"' in listed for name in ("handbook", "legal"))
    assert (project / "hubs" / "legal" / "kh.yaml").exists()
    assert list(installed.environment.glob("lib/*/site-packages/knowledge_hub/py.typed"))


@pytest.mark.parametrize("requirements", ["pyproject.toml", "requirements.lock"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("platform", ["x86_64-manylinux_2_35", "aarch64-manylinux_2_35", "aarch64-apple-darwin"])
def test_every_platform_that_the_readme_names_needs_no_compiler(platform, python, requirements):
    target = (
        "--python-platform",
        platform,
        "--python-version",
        python,
        "--only-binary",
        ":all:",
        "--no-python-downloads",
    )
    pins = run(UV, "pip", "compile", requirements, *target, env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"})
    assert "onnxruntime==" in pins
