"""A sync outside Dagster is no Dagster run. A sensor reports it as materialisations."""

import json
import subprocess
import sys
import time
from types import SimpleNamespace

import dagster as dg
import pytest

import knowledge_hub as kh
from kh_app import launch
from kh_app.dagster_setup.factory import build_definitions
from kh_assets.naming import Naming
from kh_core.hub.hub import SourceRef
from kh_core.sync.steps import STEPS
from kh_sensors import reporting
from tests.support.documents import pdf
from tests.support.hub import eventually, page, prose
from tests.support.screens import check, materialisations, values


@pytest.mark.slow
def test_a_sync_loads_neither_dagster_nor_openai_and_waits_for_kh_dagster_to_take_it_in(hub, tick):
    instance = tick.instance()
    hub.write_pages(2)
    script = "import sys; from kh_app import cli; assert not cli.run(['ingest']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dagster", "openai", "sqlalchemy"} & set(loaded)
    assert materialisations(instance, "embeddings") == []

    assert hub.spawn("dagster", "--version").wait() == 0
    assert [each["embedded"] for each in materialisations(instance, "embeddings")] == [2]
    assert not instance.get_runs() and not hub.sql("select from run_reports", server="platform")


@pytest.mark.slow
def test_each_sync_is_reported_once_with_its_own_figures_times_and_starter_and_downstream_assets_react(hub, tick):
    @dg.asset(deps=["search_index"], automation_condition=dg.AutomationCondition.any_deps_updated())
    def digest():
        pass

    def downstream(cursor=None):
        definitions = dg.Definitions.merge(build_definitions(hub.home), dg.Definitions([digest]))
        return dg.evaluate_automation_conditions(definitions, instance, dg.AssetSelection.assets(digest), cursor=cursor)

    instance = tick.instance()
    idle = downstream()
    hub.write_pages(2)
    hub.write("cut.pdf", b"%PDF-1.4 and no more")
    hub.embedder.latency, before = 0.5, time.time()
    first = hub.ingest()["run"]
    hub.embedder.latency, after = 0, time.time()
    (hub.docs / "cut.pdf").unlink()
    hub.write("cut.md", page("cut"))
    hub.ingest()
    with kh.connect(hub.home) as client:
        (last,) = client.ingest()
    hub.write("later.md", page("later"))

    tick("status_sensor")
    tick("status_sensor")
    then, _, now = materialisations(instance, "search_index")
    assert (then["total_searchable"], then["failed"], now["total_searchable"], now["failed"]) == (2, 1, 3, 0)
    assert [(each["run"], each["started_by"]) for each in (then, now)] == [(first, "command"), (last.run, "python")]
    assert before <= then["started_at"] <= after - then["duration_seconds"] + 0.01 and then["duration_seconds"] >= 0.5
    assert "later.md" not in hub.documents() and not instance.get_runs()
    assert (idle.total_requested, downstream(idle.cursor).total_requested) == (0, 1)

    job = build_definitions(hub.home).resolve_job_def("ingest")
    job.execute_in_process(instance=instance, partition_key="default/docs")
    for asset in STEPS:
        *_, reported, _, _, of_a_run = materialisations(instance, asset)
        assert set(reported) - set(of_a_run) >= {"started_by", "started_at", "duration_seconds", "run"}
        assert set(of_a_run) <= set(reported)


def test_a_failed_sync_fails_a_check_and_its_retry_is_a_real_run_however_long_the_interval(hub, tick):
    hub.sources["docs"]["every"] = "1d"
    hub.save()
    hub.write_pages(1)
    hub.embedder.quota = 0
    error = hub.ingest(status=None)["error"]
    instance = hub.dagster()
    failing = check(instance, "source_documents", "no_failed_sync")
    assert (failing.passed, failing.description) == (False, f"default/docs: {error}")
    (stop,) = instance.fetch_observations(dg.AssetKey("embeddings"), limit=9).records
    assert error in stop.asset_observation.description and values(stop.asset_observation)["started_by"] == "command"
    assert [len(materialisations(instance, asset)) for asset in STEPS] == [1, 1, 1, 0, 0]
    assert tick("folder_sensor") == []

    hub.embedder.quota = None
    hub.sql("update runs set ended_at = ended_at - interval '1 minute'", server="platform")
    (request,) = tick("folder_sensor")
    job = build_definitions(hub.home).resolve_job_def(request.job_name)
    job.execute_in_process(request.run_config, instance, request.partition_key, tags=request.tags)
    assert check(hub.dagster(), "source_documents", "no_failed_sync").passed


def test_reports_that_the_last_release_left_are_taken_in_even_if_unfinished_or_of_a_source_that_is_gone(hub):
    done = {"figures": {"added": 3, "seconds": 1}, "wait": None, "put_off": None, "error": None, "exit_status": 0}
    hub.kh("up")
    hub.sql(
        """insert into run_reports (dagster_run_id, dataset, lane, options, steps, ended_at)
           values ('ended', 'default', 'gone', '{"listed": true}', %s, now()),
                  ('killed', 'default', 'docs', '{"listed": true}', %s, null)""",
        *[json.dumps({"source_documents": done})] * 2,
        server="platform",
    )
    instance = hub.dagster()
    found = materialisations(instance, "source_documents")
    assert sorted((each["run"], each["added"]) for each in found) == [("ended", 3), ("killed", 3)]
    assert instance.get_dynamic_partitions("kh_sources") == ["default/docs"]


@pytest.mark.slow
def test_a_child_sync_takes_no_file_of_the_hubs_for_a_module_and_says_why_it_failed(hub, monkeypatch):
    told = []
    monkeypatch.setattr(launch, "tell", told.append)
    hub.write("email.py", "raise SystemExit(7)", folder=".")
    hub.write("paper.pdf", pdf([f"quince {prose('paper', 8)}"]))
    assert launch.start_sync(hub.home, SourceRef("default", "docs"), "http").wait() == 0
    assert hub.found("quince") == ["paper.pdf"] and told == []
    assert materialisations(hub.dagster(), "search_index")[0]["started_by"] == "http"

    hub.docs.rename(hub.home / "away")
    assert launch.start_sync(hub.home, SourceRef("default", "docs"), "watcher").wait() == 1
    (line,) = eventually(lambda: told)
    assert line.startswith("The sync of default/docs failed.") and "mount it" in line


def test_slow_checks_hold_up_no_report_and_nor_does_one_of_no_steps(hub, tick, monkeypatch):
    instance = tick.instance()
    hub.write_pages(1)
    hub.synchronise([])
    hub.synchronise()
    now = [0.0]
    monkeypatch.setattr(reporting, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(reporting.checks, "refresh", lambda *_, **__: now.insert(0, 60.0))
    with hub.core() as core:
        reporting.catch_up(Naming(), instance, core, seconds=30)
    assert [each["embedded"] for each in materialisations(instance, "embeddings")] == [1]
