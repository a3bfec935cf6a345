"""A command syncs without Dagster, and the run is recorded there afterwards."""

import os
import signal
import subprocess
import sys

import dagster as dg
import psutil
import pytest

from kh_app import reporter
from kh_assets.naming import COMMAND_TAG
from kh_core.runs import leases
from kh_core.sync import reports
from tests.support.hub import eventually, page


def figures(instance, run_id):
    events = instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION)
    found = (event.asset_materialization for event in events)
    return {each.asset_key.path[-1]: {name: value.value for name, value in each.metadata.items()} for each in found}


def reporters(hub):
    commands = (" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    return [command for command in commands if f"kh_app.reporter {hub.home}" in command]


def test_a_sync_loads_neither_dagster_nor_openai_and_its_reporter_records_it_and_ends(hub):
    instance = hub.dagster()
    hub.write_pages(2)
    script = "import sys; from kh_app import cli; assert not cli.run(['ingest']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dagster", "openai", "sqlalchemy"} & set(loaded)

    reporter.stop(hub.home, patience=120)
    (run,) = instance.get_runs()
    assert run.is_success and COMMAND_TAG in run.tags and run.tags["dagster/partition"] == "default/docs"
    assert figures(instance, run.run_id)["embeddings"]["embedded"] == 2
    assert not reporters(hub) and not hub.sql("select from run_reports", server="platform")


def test_each_sync_is_recorded_with_the_figures_of_its_own_time_and_does_no_work_again(hub):
    hub.write_pages(2)
    hub.write("cut.pdf", b"%PDF-1.4 and no more")
    first = hub.ingest()["run"]
    (hub.docs / "cut.pdf").unlink()
    hub.write("cut.md", page("cut"))
    hub.ingest()
    last = hub.ingest()["run"]
    hub.write("later.md", page("later"))

    instance = hub.dagster()
    then, now = (figures(instance, run)["search_index"] for run in (first, last))
    assert (then["total_searchable"], then["failed"], now["total_searchable"], now["failed"]) == (2, 1, 3, 0)
    assert "later.md" not in hub.documents()


def test_a_failed_sync_of_a_source_that_is_gone_is_recorded_as_failed(hub):
    hub.sources["docs"]["folder"] = "nowhere"
    hub.save()
    result = hub.ingest(status=None)
    hub.sources["other"] = {"folder": "docs"}
    del hub.sources["docs"]
    hub.save()

    instance = hub.dagster()
    (failure,) = instance.all_logs(result["run"], of_type=dg.DagsterEventType.STEP_FAILURE)
    assert failure.dagster_event.step_failure_data.user_failure_data.description == result["error"]
    assert instance.get_run_by_id(result["run"]).is_failure
    assert hub.dagster().get_dynamic_partitions("kh_sources") == ["default/other"]


def test_the_daemon_records_what_no_reporter_did(hub, tick):
    instance = tick.instance()
    hub.write_pages(1)
    run_id = hub.ingest()["run"]
    hub.sql("update run_reports set ended_at = now() - interval '1 minute'", server="platform")
    tick("run_queue_sensor")
    assert instance.get_run_by_id(run_id).is_success


@pytest.mark.slow
def test_a_long_sync_shows_while_it_runs_and_as_failed_once_its_command_is_killed(hub):
    instance = hub.dagster()
    hub.write_pages(1)
    hub.embedder.latency = 60
    command = hub.spawn("ingest")
    (run,) = eventually(instance.get_runs)
    eventually(lambda: "chunks" in figures(instance, run.run_id))
    os.killpg(command.pid, signal.SIGKILL)
    command.wait()
    eventually(lambda: instance.get_run_by_id(run.run_id).is_failure and not reporters(hub))
    assert leases.DIED in str(instance.all_logs(run.run_id))
    with hub.core() as core:
        assert not reports.finished(core)


@pytest.mark.slow
def test_kh_down_leaves_no_reporter_and_none_starts_the_servers_again(embedded_hub):
    hub = embedded_hub
    hub.write_pages(1)
    assert hub.spawn("ingest").wait() == 0
    hub.kh("down")
    assert not reporters(hub)
    late = subprocess.run(reporter._command(hub.home), capture_output=True, text=True, check=False)
    assert "The servers are stopped" in late.stderr
    assert not (hub.home / ".kh" / "platform" / "postmaster.pid").exists()
    assert hub.dagster().get_runs()[0].is_success
