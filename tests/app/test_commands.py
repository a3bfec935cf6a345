import json
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_core.sync.steps import STEPS
from tests.support.documents import zipped
from tests.support.hub import page
from tests.support.inspector import inspector, read
from tests.support.screens import materialisations


def test_the_code_location_loads_with_described_assets_and_sensors_that_are_on():
    definitions = build_definitions()
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.path[-1]: spec for spec in definitions.resolve_all_asset_specs()}
    assert {"source_documents", "extracted_markdown", "chunks", "embeddings", "search_index", "generations"} <= set(
        specs
    )
    assert all(spec.description and spec.kinds for spec in specs.values())
    assert {sensor.default_status.value for sensor in [*definitions.sensors, *definitions.schedules]} == {"RUNNING"}


@pytest.mark.longer
def test_a_folder_becomes_searchable_with_one_command_and_no_settings(tmp_path):
    def kh(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "kh_app", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    try:
        ingested = kh("ingest", Path(__file__).parents[2] / "examples" / "handbook")
        assert (ingested.returncode, ingested.stderr) == (0, "")
        assert "27 days" in kh("search", "How much time off do I get each year?", "-k", "3").stdout
        assert [server["up"] for server in json.loads(kh("down", "--json").stdout)] == [False, False]
    finally:
        kh("down")


@pytest.mark.longer
def test_search_and_an_unchanged_run_load_nothing_heavy(hub):
    hub.write_pages(1)
    hub.ingest()
    for command in (["search", "anything"], ["ingest"], ["status"]):
        script = f"import sys; from kh_app import cli; assert not cli.run({command}); print(*sys.modules)"
        loaded = subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
        assert not {"dagster", "docling", "sqlalchemy"} & set(loaded)


def test_a_run_leaves_figures_in_dagster_and_each_change_of_catalog_is_a_version(hub):
    hub.write_pages(2)
    hub.write("cut.pdf", b"%PDF-1.4 and no more")
    hub.ingest()
    instance = hub.dagster()
    figures = {asset: materialisations(instance, asset)[-1] for asset in STEPS}
    assert figures["source_documents"]["added"] == 3
    assert figures["extracted_markdown"]["failed_records"] == [hub.ids()["cut.pdf"]]
    assert (figures["embeddings"]["embedded"], figures["search_index"]["chunks_added"]) == (2, 2)

    hub.kh("ingest")
    assert hub.json("status")["catalog_version"] == 1
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.save()
    hub.kh("ingest")
    assert hub.json("status")["catalog_version"] == 2
    assert hub.documents()["0.md"]["workspaces"] == ["sales"]


def test_an_expected_error_is_one_sentence(hub):
    assert hub.kh("search", "x", status=2).err == "Nothing has been ingested yet: run `kh ingest` first.\n"
    hub.write("a.md", page("a"))
    hub.ingest()
    mistakes = {
        ("ingest", "no-such-folder"): 2,
        ("ingest", "--source", "other"): 2,
        ("search", "x", "-k", "0"): 2,
        ("search", "x" * 5000): 2,
        ("search", "x", "--dataset", "other"): 2,
        ("show", "other.md"): 1,
        ("show", "9" * 30): 1,
        ("approve", "docs"): 2,
        ("generations", "rollback"): 2,
        ("generations", "activate", "7"): 2,
        ("eval", "docs"): 2,
    }
    for arguments, status in mistakes.items():
        ended = hub.kh(*arguments, status=status)
        assert (ended.out, ended.err.count("\n")) == ("", 1), arguments


def test_a_file_name_cannot_drive_the_terminal(hub):
    hub.write("\x1b[2Jwipe.md", page("a"))
    hub.ingest()
    assert "\x1b" not in hub.kh("documents").out + hub.kh("search", "page").out
    assert list(hub.documents()) == ["\x1b[2Jwipe.md"]


@pytest.mark.longer
def test_a_file_inside_an_archive_is_not_called_a_sheet(hub):
    hub.write("box.zip", zipped({"notes/plan.md": page("plan")}))
    hub.synchronise()
    assert "box.zip, in notes/plan.md," in hub.kh("search", "plan").out
    with inspector(hub) as http:
        assert "box.zip · in notes/plan.md ·" in " ".join(read(http, "/?q=plan", ".hit p"))


def test_doctor_names_what_is_wrong(hub):
    assert all(finding["ok"] for finding in hub.json("doctor"))
    hub.docs.rmdir()
    hub.embedder.api_key = "a key that the hub lacks"
    failed = [finding["check"] for finding in hub.json("doctor", status=1) if not finding["ok"]]
    assert failed == ["embedding for default", "source default/docs"]


def test_on_windows_a_command_says_to_use_wsl():
    script = (
        "import sys, click; sys.modules.update(dict.fromkeys(['fcntl', 'grp', 'pwd', 'resource', 'termios']))\n"
        "from kh_app.cli import main; sys.platform = 'win32'; main()"
    )
    ended = subprocess.run([sys.executable, "-c", script, "ingest"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.count("\n"), "WSL" in ended.stderr) == (1, 1, True)
