"""What Dagster is told of the hub: waits, checks, generations and totals."""

import threading

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_assets.checks import CHECKS
from kh_core.control import alerts, planner, work
from kh_core.control.work import Occasion
from kh_core.hub.hub import SourceRef
from kh_core.pipeline.listing import list_source
from kh_core.sources.web import feed_polls
from kh_sensors import reporting
from tests.support.hub import eventually, page, window
from tests.support.launcher import Launcher
from tests.support.screens import check, materialisations, partition_page
from tests.support.site import Site, item, prose, rss
from tests.support.traces import dumps_of, holding
from tests.support.webhook import Webhook


class Screens:
    """Dagster's instance, brought up to date as the status sensor does it."""

    def __init__(self, hub):
        self.hub = hub
        with hub.core() as core:
            self.launcher = Launcher(core)
        self.instance = self.launcher.instance

    def refresh(self):
        with self.hub.core() as core:
            reporting.catch_up(self.launcher.names, self.instance, core)

    def check(self, asset, name):
        return check(self.instance, asset, name)

    def observed(self, asset, source="docs"):
        self.refresh()
        return partition_page(self.instance, asset, f"default/{source}")

    def materialised(self, asset):
        return materialisations(self.instance, asset)[-1]

    def overview(self, asset):
        self.refresh()
        return self.materialised(asset)

    def sync(self, source="docs", **given):
        """A real run."""
        job = build_definitions(self.hub.home).resolve_job_def("ingest")
        return job.execute_in_process(instance=self.instance, partition_key=f"default/{source}", **given)

    def events(self):
        return self.instance.event_log_storage.get_maximum_record_id()


@pytest.fixture
def screens(hub):
    return Screens(hub)


def opening(hub):
    return f"{hub.catalog['night_window']['start']} UTC"


def test_work_that_is_put_off_says_why_until_when_and_how_to_start_it_and_never_looks_done(hub, screens):
    hub.write_pages(3)
    hub.synchronise()
    assert screens.observed("search_index")["waiting_work"] == "Nothing waits."

    marking = screens.instance.get_run_by_id(screens.launcher.run("reingest", reingest_step={"source": "docs"}).run_id)
    job, config = build_definitions(hub.home).resolve_job_def("ingest"), {"config": {"reingest": True}}
    put_off = job.execute_in_process({"ops": {"source_documents": config}}, screens.instance, "default/docs", False)
    assert put_off.dagster_run.status == dg.DagsterRunStatus.CANCELED
    for run in (marking, put_off.dagster_run):
        assert "default/docs waits for the night window (3 documents)" in run.tags["kh/waiting"]
        assert run.tags["kh/starts_at"].endswith(opening(hub))
        assert "`now: true`" in run.tags["kh/start_now"]
    assert opening(hub) in screens.observed("search_index")["waiting_work"]
    waits = screens.check("search_index", "nothing_waits")
    assert (waits.passed, waits.severity) == (False, dg.AssetCheckSeverity.WARN)

    hub.kh("reingest", "--now")
    assert screens.observed("search_index")["waiting_work"] == "Nothing waits."
    assert screens.check("search_index", "nothing_waits").passed


@pytest.mark.slow
def test_a_sleeping_backfill_says_so_in_its_tags_until_it_wakes(hub, screens):
    def tags():
        return next((run.tags for run in screens.instance.get_runs()), {})

    hub.write_pages(1)
    job, results = build_definitions(hub.home).resolve_job_def("ingest"), []
    given = {"instance": screens.instance, "partition_key": "default/docs", "tags": {"dagster/backfill": "b"}}
    run = threading.Thread(target=lambda: results.append(job.execute_in_process(**given)), daemon=True)
    run.start()
    try:
        eventually(lambda: "kh/waiting" in tags())
        assert tags()["kh/waiting"] == "A backfill waits for the night window."
        assert tags()["kh/starts_at"].endswith(opening(hub))
    finally:
        hub.catalog["night_window"] = window(is_open=True)
        hub.save()
        run.join()
    assert results[0].success
    assert tags()["kh/waiting"] == "No longer."


@pytest.mark.parametrize("advice", ["kh maintain", pytest.param("now: true", marks=pytest.mark.slow)])
@pytest.mark.longer
def test_every_source_of_a_backfill_waits_until_the_one_piece_of_advice_starts_it(hub, screens, tick, advice):
    hub.sources.update(b={"folder": "docs"}, c={"folder": "docs"})
    hub.save()
    hub.write_pages(1)
    hub.synchronise()
    job, results, backfill = build_definitions(hub.home).resolve_job_def("ingest"), [], {"dagster/backfill": "b"}
    tick("status_sensor")
    queued = [
        screens.instance.create_run_for_job(job, tags=backfill | {"dagster/partition": f"default/{name}"})
        for name in "bc"
    ]
    sleeper = threading.Thread(target=lambda: results.append(screens.sync(tags=backfill)), daemon=True)
    sleeper.start()
    try:
        eventually(lambda: any("kh/waiting" in run.tags for run in screens.instance.get_runs()))
        for name in hub.sources:
            assert f"A backfill of default/{name} waits" in screens.observed("search_index", name)["waiting_work"]
        waits = screens.check("search_index", "nothing_waits")
        assert not waits.passed and waits.description.count(advice) == 1

        if advice == "kh maintain":
            hub.kh("maintain")
        else:
            screens.sync("c", run_config={"ops": {"source_documents": {"config": {"now": True}}}})
        eventually(lambda: results and results[0].success)
        for run in queued:
            screens.instance.delete_run(run.run_id)
        assert screens.sync("b", tags=backfill).success
    finally:
        hub.catalog["night_window"] = window(is_open=True)
        hub.save()
        sleeper.join()
    tick("status_sensor")
    assert hub.sql("select from backfills", server="platform") == []
    assert hub.sql("select from source_documents where todo is not null") == []


@pytest.mark.slow
def test_no_sync_and_no_health_run_ever_blanks_a_check(hub, screens, monkeypatch):
    def answers():
        return {name: (shown := screens.check(each.asset, name)) and shown.passed for name, each in CHECKS.items()}

    hub.write("broken.pdf", b"%PDF-1.7 and nothing more")
    hub.write_pages(1)
    hub.synchronise()
    screens.refresh()
    screens.launcher.run("health").check()
    before, seen, store = answers(), [], dg.DagsterInstance.handle_new_event
    assert None not in before.values() and before["failure_rate"] is False

    def store_and_look(instance, event, **options):
        store(instance, event, **options)
        if event.dagster_event_type in (dg.DagsterEventType.ASSET_MATERIALIZATION, dg.DagsterEventType.RUN_START):
            seen.append(answers())

    monkeypatch.setattr(dg.DagsterInstance, "handle_new_event", store_and_look)
    screens.sync()
    hub.synchronise()
    screens.refresh()
    screens.launcher.run("health").check()
    assert len(seen) >= 12 and [each for each in seen if each != before] == []


def test_a_mistake_in_the_catalog_fails_a_check_and_a_quiet_sensor_shows_a_change_at_its_next_tick(hub, screens):
    definitions = build_definitions(hub.home)

    def tick():
        given = {"instance": screens.instance, "definitions": definitions, "resources": definitions.resources}
        with dg.build_sensor_context(**given) as context:
            definitions.resolve_sensor_def("status_sensor").evaluate_tick(context)
        return screens.check("source_documents", "valid_catalog")

    assert tick().passed
    hub.dataset["sourcse"] = {}
    hub.save()
    assert not (answer := tick()).passed and "unknown key 'sourcse'" in answer.description
    del hub.dataset["sourcse"]
    hub.save()
    assert tick().passed


@pytest.mark.slow
def test_the_brake_check_follows_a_hold_however_it_ends(hub, screens):
    def trip():
        for number in range(12):
            (hub.docs / f"{number}.md").unlink()
        hub.synchronise()
        screens.refresh()
        return screens.check("search_index", "change_brake")

    hub.write_pages(13)
    hub.synchronise()
    held = trip()
    assert not held.passed
    assert "kh approve default/docs --plan" in held.description
    assert screens.observed("search_index")["total_held"] == 12

    hub.write_pages(13)
    with hub.core() as core:
        list_source(core, SourceRef("default", "docs"), automatic=True)
    screens.refresh()
    assert screens.check("search_index", "change_brake").passed
    assert [screens.observed("search_index")[name] for name in ("held", "total_held")] == [0, 0]

    assert not trip().passed
    screens.launcher.run("approve", approve_step={"source": "docs"}).check()
    assert screens.check("search_index", "change_brake").passed

    screens.refresh()
    events = screens.events()
    screens.refresh()
    assert screens.events() == events


def test_the_other_checks_are_due_once_the_hub_has_changed_and_they_have_rested(hub, screens):
    def is_due():
        with hub.core() as core:
            return [need.light for *_, need in planner.needs(core, Occasion.DAEMON, [work.HEALTH])] == [True]

    def rest():
        earlier = "started_at = started_at - interval '1 hour', ended_at = ended_at - interval '1 hour'"
        hub.sql(f"update runs set {earlier}", server="platform")

    assert not is_due()
    hub.write_pages(1)
    hub.synchronise()
    assert is_due()
    screens.launcher.run("health").check()
    assert screens.check("search_index", "no_orphan").description.startswith("default: ")
    hub.synchronise()
    assert not is_due()
    rest()
    assert is_due()


def test_the_generations_page_follows_a_build_an_activation_and_a_rollback(hub, screens):
    hub.dataset["generations"] = {"activation": "manual"}
    hub.embedding["price"] = 1000
    hub.save()
    hub.write_pages(2)
    hub.synchronise()
    cost = screens.observed("search_index")["total_cost"]
    hub.embedding.update(revision="dearer", price=2000)
    hub.save()
    shown = screens.overview("generations")
    assert (shown["active_generation"], shown["previous_generation"]) == ("1", "none")
    assert "generation 2 waits" in shown["waiting_work"] and "--now" in shown["waiting_work"]

    hub.kh("generations", "build", "--now")
    built = screens.materialised("generations")
    assert built["cost"] == pytest.approx(built["tokens"] * 0.002) != 0
    assert screens.overview("generations")["active_generation"] == "1"
    hub.kh("generations", "activate")
    shown = screens.overview("generations")
    assert (shown["active_generation"], shown["previous_generation"], shown["waiting_work"]) == (
        "2",
        "1",
        "Nothing waits.",
    )
    assert shown["gate: index_recall, generation 2"] == 1
    assert screens.observed("search_index")["total_cost"] == cost != 0

    hub.kh("generations", "rollback")
    shown = screens.overview("generations")
    assert (shown["active_generation"], shown["previous_generation"]) == ("1", "2")
    assert [row.data["switch"] for row in shown["switches"].records] == [
        "Rolled back from generation 2 to 1",
        "Switched from generation 1 to 2",
        "Started with generation 1",
    ]


def test_totals_count_the_whole_source_and_follow_a_command_that_starts_no_run(hub, screens):
    hub.write_pages(3)
    hub.write("copy.md", page("docs0"))
    hub.write("broken.pdf", b"%PDF-1.7 and nothing more")
    hub.synchronise()
    assert "total_cost" not in screens.observed("search_index")
    assert not screens.check("extracted_markdown", "failure_rate").passed

    hub.embedding["price"] = 500
    hub.save()
    hub.write("new.md", page("new"))
    hub.ingest()
    tokens, run = hub.json("status")["tokens"], screens.overview("embeddings")
    totals = {"documents": 6, "searchable": 5, "failed": 1, "held": 0, "chunks": 4, "tokens": tokens}
    assert {name: screens.materialised("search_index")[f"total_{name}"] for name in totals} == totals
    assert screens.observed("search_index")["total_cost"] == pytest.approx(tokens * 0.0005)
    assert 0 < run["tokens"] < tokens and run["cost"] == pytest.approx(run["tokens"] * 0.0005)

    hub.kh("withdraw", "broken.pdf", "--yes")
    assert screens.observed("search_index")["total_failed"] == 0
    assert screens.check("extracted_markdown", "failure_rate").passed


@pytest.mark.longer
def test_a_failing_feed_is_shown_with_its_reason_and_last_success_but_not_its_address(hub, screens, site, sources):
    def poll():
        hub.sql("update feeds set polled_at = polled_at - interval '1 day'")
        with hub.core() as core:
            feed_polls.poll_due(core)
            alerts.review(core)

    feed = rss(item("Otters", f"{site.url}/otters", content=prose("otters")))
    with Site("127.0.0.2") as stopped:
        unreachable = f"{stopped.url}/hushed"
    with Webhook() as hook:
        hub.catalog["alerts"] = [hook.url]
        sources(news={"feeds": [site.serve("/hushed", feed), unreachable]})
        poll()
        site.serve("/hushed", status=500)
        poll()
        assert hook.received == []
        screens.refresh()
        hub.kh("up")
        screens.sync("news")
        assert "Feed 1 fails" in partition_page(screens.instance, "search_index", "default/news")["failing_feeds"]
        shown = screens.observed("source_documents", "news")
        assert shown["state"] == "feeds failing"
        assert "Feed 1 fails (the site answered 500), and its last success was 20" in shown["failing_feeds"]
        assert "Feed 2 fails (could not be reached), and its last success was never" in shown["failing_feeds"]
        assert "default/news: Feed 1" in screens.check("source_documents", "no_failing_feed").description
        poll()
        assert [alert["title"] for alert in hook.received] == ["A feed of default/news keeps failing"]
        assert (
            holding({"dagster": dumps_of(hub)["dagster"], "alerts": str(hook.received).encode()}, "hushed", "127.0.0.2")
            == []
        )

        sources(news={"feeds": [site.serve("/hushed", feed)]})
        poll()
        assert screens.observed("source_documents", "news")["failing_feeds"] == "None."
        assert screens.check("source_documents", "no_failing_feed").passed
