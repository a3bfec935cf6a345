import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest

from kh_core.control import alerts, planner, steps
from kh_core.control.work import INGEST, Lane, Task
from kh_core.generations import generations
from kh_core.pipeline import sync
from kh_core.runs import leases, queue
from kh_core.runs.run import Options, Paused, Run
from kh_core.sync import polling
from kh_core.sync.reports import run_and_report
from tests.support.hub import eventually, page, window
from tests.support.webhook import Webhook


def runs(hub):
    return [state for (state,) in hub.sql("select state from runs where lane = 'docs' order by id", server="platform")]


def until_stopped(run):
    eventually(lambda: run.stop)
    run.checkpoint()


def test_one_run_runs_with_at_most_one_queued_behind_it(hub):
    finish = threading.Event()

    def perform(run_id, work):
        with hub.core() as core:
            steps.perform(Run(core, "default", "docs"), run_id, work)

    hub.kh("up")
    with ThreadPoolExecutor() as pool:
        started = [pool.submit(perform, "long", lambda _: finish.wait())]
        try:
            eventually(lambda: runs(hub) == ["running"])
            started += [pool.submit(perform, name, lambda _: None) for name in ("second", "third")]
            eventually(lambda: len(hub.sql("select pid from workers", server="platform")) == 3)
            eventually(lambda: runs(hub) == ["running", "queued"])
            for state in ("running", "queued"):
                with pytest.raises(psycopg.errors.UniqueViolation):
                    hub.sql(
                        "insert into runs (dataset, lane, state) values ('default', 'docs', %s)",
                        state,
                        server="platform",
                    )
        finally:
            finish.set()
    assert [run.exception() for run in started] == [None] * 3
    assert runs(hub) == ["succeeded"] * 3


def test_the_reconciler_ends_the_dead_and_leaves_a_long_run(hub):
    with hub.core() as core:
        steps.perform(Run(core, "default", "docs"), "elsewhere", lambda _: None, last=False)
        hub.sql("update runs set started_at = now() - interval '20 hours'", server="platform")
        hub.sql("update workers set host = 'another machine'", server="platform")
        leases.end_dead(core)
        assert runs(hub) == ["running"]
        hub.sql("update workers set lease_until = now()", server="platform")
        leases.end_dead(core)
    assert runs(hub) == ["failed"]


def test_a_run_stops_at_a_checkpoint_after_the_longest_time_and_is_queued_anew(hub, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_RUN", timedelta(0))
    with hub.core() as core, pytest.raises(Paused, match="24 hours"):
        steps.perform(Run(core, "default", "docs"), "long", until_stopped)
    assert runs(hub) == ["succeeded", "queued"]


@pytest.mark.longer
def test_a_command_carries_on_in_a_new_run_after_the_longest_time(hub, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_RUN", timedelta(0))
    stops, embed = [until_stopped], sync.embed_chunks
    monkeypatch.setattr(sync, "embed_chunks", lambda run: stops.pop()(run) if stops else embed(run))
    hub.write_pages(3)
    result = hub.ingest()
    assert (result["state"], result["pending"], result["embedded"]) == ("succeeded", 0, 3)
    assert len(runs(hub)) > 1


@pytest.mark.longer
def test_a_command_says_when_its_source_was_disabled_on_the_way(hub, monkeypatch):
    def disable(run):
        hub.sources["docs"]["enabled"] = False
        hub.save()
        until_stopped(run)

    monkeypatch.setattr(sync, "embed_chunks", disable)
    hub.write_pages(3)
    result = hub.ingest()
    assert (result["state"], result["pending"]) == ("disabled", 3)


@pytest.mark.parametrize("reason", ["disabled", "window is closed"])
def test_a_long_run_reads_the_catalog_again(hub, reason):
    hub.catalog["night_window"] = window(is_open=True)
    hub.save()

    def work(run):
        hub.catalog["night_window"] = window(is_open=reason == "disabled")
        hub.sources["docs"]["enabled"] = reason != "disabled"
        hub.save()
        until_stopped(run)

    with hub.core() as core, pytest.raises(Paused, match=reason):
        steps.perform(Run(core, "default", "docs", Options(nightly=True)), "long", work)


def test_a_large_automatic_run_waits_for_night_while_small_updates_flow(hub):
    def tick():
        hub.sql("update sources set listed_at = null")
        with hub.core() as core:
            polling.list_due(core, "source")
            planner.queue_night_work(core)
            for request in queue.take_requests(core):
                options = Options(automatic=True, listed=request.listed, nightly=request.nightly)
                if request.lane == "docs":
                    run_and_report(core, Task(INGEST, Lane("default", "docs"), options), "command").check()
        return [document["state"] for document in hub.json("documents")].count("indexed")

    hub.catalog["night_window"]["above_documents"] = 3
    hub.save()
    hub.write_pages(5)
    assert tick() == 5  # a first ingest never waits

    hub.write_pages(9)
    assert tick() == 5
    assert runs(hub)[-1] == "waiting"
    hub.write("small.md", page("small"))
    assert tick() == 6

    hub.catalog["night_window"] = window(is_open=True)
    hub.save()
    assert tick() == 10
    assert set(runs(hub)) == {"succeeded"}


def test_a_listing_too_slow_for_a_tick_is_left_to_a_run(hub, monkeypatch):
    monkeypatch.setattr(polling, "_LISTING_SECONDS", 0)
    hub.write_pages(2)
    with hub.core() as core:
        polling.list_due(core, "source")
        eventually(lambda: runs(hub) == ["queued"])
        assert [request.listed for request in queue.take_requests(core)] == [False]
    assert hub.ingest()["added"] == 2


def test_a_reingest_waits_for_night_keeps_serving_and_embeds_nothing_unchanged(hub):
    hub.write_pages(3)
    hub.ingest()
    assert hub.json("reingest")[0]["state"] == "waiting"
    assert hub.ingest()["run"] is None
    assert not any(document["stale"] for document in hub.json("documents"))

    (done,) = hub.json("maintain")["sources"]
    assert (done["state"], done["embedded"], done["run"] is None) == ("succeeded", 0, False)
    assert hub.json("status")["runs"] == []


def test_overdue_upkeep_goes_with_the_next_ingest(hub):
    hub.write_pages(1)
    hub.ingest()
    hub.sql("update hub set created_at = now() - interval '3 days'", server="platform")
    assert "overdue" in hub.kh("ingest").err
    assert "overdue" not in hub.kh("ingest").err


def test_a_fault_alerts_once_with_its_remedy_and_again_on_recovery(hub):
    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        hub.save()
        hub.write("private-name.md", page("a"))
        hub.ingest()
        hub.docs.rename(hub.home / "away")
        failed = hub.ingest(status=1)
        hub.ingest(status=1)
        (alert,) = hook.received
        assert "mount it" in alert["message"]
        assert failed["error"] in alert["message"] and alert["message"].endswith("/assets")  # it was no Dagster run

        hub.docs.mkdir()
        hub.ingest(status=3)
        hub.sql("update sources set complete_at = now() - interval '7 hours'")
        with hub.core() as core:
            alerts.review(core)
        assert [alert["title"] for alert in hook.received[1:]] == [
            "Recovered: A run of default/docs failed",
            "Source default/docs is held at the brake",
            "Source default/docs is stale",
        ]
        assert "private-name" not in str(hook.received)


def test_a_failed_check_alerts_and_upkeep_mends_the_damage(hub):
    from tests.support.launcher import Launcher

    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        hub.save()
        hub.write_pages(3)
        hub.ingest()
        whole, ids = hub.state(), hub.ids()
        hub.sql("delete from chunk_vectors where record_id = %s", ids["0.md"])
        hub.sql("delete from content_chunks where record_id = %s", ids["1.md"])
        with hub.core() as core:
            Launcher(core).run("health").check()
            alerts.review(core)
        assert sorted(alert["title"] for alert in hook.received if "language" not in alert["title"]) == [
            "The check no_chunk_without_a_vector fails",
            "The check no_orphan fails",
        ]
        assert [fault for fault in hub.json("maintain")["faults"] if "language" not in fault["title"]] == []
        assert hub.state() == whole


def test_a_run_looks_at_the_generations_of_its_own_dataset_only(hub, monkeypatch):
    hub.write_pages(1)
    hub.catalog["datasets"]["other"] = hub.dataset
    hub.save()
    reconciled = []

    def reconcile(core, dataset, original=generations.reconcile):
        reconciled.append(dataset)
        original(core, dataset)

    monkeypatch.setattr(generations, "reconcile", reconcile)
    with hub.core() as core:
        reconciled.clear()
        assert not run_and_report(core, Task(INGEST, Lane("other", "docs", "other/docs"), Options()), "command").error
    assert set(reconciled) == {"other"}
