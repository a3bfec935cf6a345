"""What the table of the kinds of work promises for each of them, and what an invalid kh.yaml may not stop."""

from datetime import timedelta

import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_core.base.errors import HubError
from kh_core.control import steps
from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub, Services, SourceRef
from kh_core.runs import queue
from kh_core.runs.run import Options, Paused, Run
from kh_core.sync import driver
from tests.support.hub import eventually, page, window
from tests.support.webhook import Webhook

MISTAKES = ["datasets: [unclosed", "datasets: {default: {sourcse: {}}}", ""]


def until_stopped(run):
    eventually(lambda: run.stop, 20)
    run.checkpoint()


def fail(_):
    raise HubError("The service refused.")


@pytest.fixture
def hook(hub):
    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        hub.dataset["enrichment"] = {"model": "test", "base_url": hub.embedder.url}
        hub.save()
        yield hook


@pytest.mark.parametrize("lane", ["@duplicates", "@enrichment"])
def test_a_failed_run_alerts_although_its_later_steps_succeed_and_recovers_with_the_next_run(hub, hook, tick, lane):
    def titles():
        tick("alert_sensor")
        return [alert["title"] for alert in hook.received]

    failed = f"A run of default {lane[1:]} failed"
    with hub.core() as core:
        with pytest.raises(HubError):
            steps.perform(Run(core, "default", lane), "first", fail)
        steps.perform(Run(core, "default", lane), "first", lambda _: None)
        assert titles() == [failed]
        steps.perform(Run(core, "default", lane), "second", lambda _: None)
        assert steps.perform(Run(core, "default", lane), "second", lambda _: titles()) == [failed]
    assert titles() == [failed, f"Recovered: {failed}"]


@pytest.mark.slow
def test_a_run_of_any_kind_that_lasts_too_long_is_launched_again(hub, hook, tick, monkeypatch):
    monkeypatch.setattr(queue, "LONGEST_RUN", timedelta(0))
    with hub.core() as core:
        for lane in ("@duplicates", "@enrichment"):
            with pytest.raises(Paused, match="24 hours"):
                steps.perform(Run(core, "default", lane), lane, until_stopped)
    requests = tick("run_queue_sensor")
    assert sorted(request.job_name for request in requests) == ["enrich", "find_duplicates"]
    assert all(step["config"]["dataset"] == "default" for each in requests for step in each.run_config["ops"].values())


@pytest.mark.longer
def test_a_night_run_stops_at_dawn_while_the_catalog_is_invalid(hub, monkeypatch):
    hub.catalog["night_window"] = window(is_open=True)
    hub.save()

    def work(run):
        (hub.home / "kh.yaml").write_text(MISTAKES[0])
        monkeypatch.setattr("kh_core.runs.window.is_open", lambda *_: False)
        until_stopped(run)

    with hub.core() as core, pytest.raises(Paused, match="window is closed"):
        steps.perform(Run(core, "default", "@build", Options(nightly=True)), "long", work)


@pytest.mark.longer
def test_an_invalid_catalog_alerts_once_and_syncs_go_on_under_the_last_good_one(hub, hook, tick):
    hub.write_pages(1)
    tick("alert_sensor")
    for mistake in MISTAKES:
        (hub.home / "kh.yaml").write_text(mistake)
        tick("alert_sensor")
        assert "kh.yaml" in hub.kh("ingest", status=2).err
    (alert,) = hook.received
    assert (alert["title"], "kh.yaml, line" in alert["message"]) == ("The catalog is invalid", True)

    hub.write("new.md", page("quince"))
    (request,) = tick("folder_sensor")
    job = build_definitions(hub.home).resolve_job_def(request.job_name)
    job.execute_in_process(request.run_config, tick.instance(), request.partition_key, tags=request.tags)

    hub.save()
    assert hub.found("quince") == ["new.md"]
    tick("alert_sensor")
    assert [alert["title"] for alert in hook.received[1:]] == ["Recovered: The catalog is invalid"]
    assert (hub.home / ".kh/last-good.yaml").stat().st_mode & 0o077 == 0


def test_a_mistake_in_the_catalog_does_not_undo_an_edit_that_an_idle_daemon_missed(hub):
    hub.sources["docs"]["workspaces"] = ["hr", "staff"]
    hub.save()
    hub.write("pay.md", page("quince"))
    hub.ingest()
    with Hub.unattended(hub.home, Services()) as idle:
        hub.sources["docs"]["workspaces"] = ["hr"]
        hub.save()
        hub.ingest()
        (hub.home / "kh.yaml").write_text(MISTAKES[1])
        idle.reload()
        prepare_for_writing(idle)
        driver.sync(idle, SourceRef("default", "docs"), Options())
        assert idle.catalog_problem
    hub.save()
    assert (hub.found("quince", "--workspace", "hr"), hub.found("quince", "--workspace", "staff")) == (["pay.md"], [])


def test_a_language_that_postgres_lacks_is_a_mistake_in_the_catalog_and_stops_no_daemon(hub):
    with Hub.unattended(hub.home, Services()) as idle:
        hub.dataset["recipe"]["language"] = "germn"
        hub.save()
        refusal = hub.kh("ingest", status=2).err
        idle.reload()
        with Hub.unattended(hub.home, Services()) as fresh:
            for daemon in (idle, fresh):
                prepare_for_writing(daemon)
                assert daemon.catalog_problem == refusal.strip()
        assert "kh.yaml, line" in refusal and "did you mean german" in refusal
        hub.dataset["recipe"]["language"] = "german"
        hub.save()
        assert (idle.reload(), idle.catalog_problem) == (True, None)
