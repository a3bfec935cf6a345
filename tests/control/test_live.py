"""Folders and push sources are synced as they change."""

import os
import shutil
import signal
import time
from contextlib import contextmanager
from types import SimpleNamespace

import dagster as dg
import pytest
import watchfiles

import knowledge_hub as kh
from kh_app.launch import in_this_process
from kh_core.hub.hub import SourceRef
from kh_core.operations import syncing
from kh_core.sync import driver, polling
from kh_core.sync.bursts import Burst
from kh_core.sync.watcher import LiveSources
from tests.support.hub import eventually, page
from tests.support.screens import materialisations
from tests.support.ui import running_ui

DOCS = SourceRef("default", "docs")


def runs(hub, lane="docs"):
    return [
        state for (state,) in hub.sql("select state from runs where lane = %s order by id", lane, server="platform")
    ]


def sync_changed(hub):
    with hub.core() as core:
        syncing.sync_changed(core, in_this_process(core, "watcher"), DOCS)


@contextmanager
def following(hub):
    """Follows the hub's sources, and notes the syncs in place of starting them."""
    seen = SimpleNamespace(syncs=[], told=[], is_allowed=True)

    def start_sync(ref):
        seen.syncs.append(ref.name)
        return SimpleNamespace(poll=lambda: 0)

    def until(condition):
        eventually(lambda: live.step() or condition(), 30)

    def after(seconds):
        """The syncs that have started by then, since it was last asked."""
        end = time.monotonic() + seconds
        until(lambda: time.monotonic() > end)
        found, seen.syncs[:] = list(seen.syncs), []
        return found

    def is_watched(name="docs"):
        with hub.core() as other, polling.watch_claim(other, SourceRef("default", name)) as is_free:
            return not is_free

    def next_sync():
        until(lambda: seen.syncs)
        return seen.syncs.pop()

    with hub.core() as core:
        live = LiveSources(core, start_sync, lambda: seen.is_allowed, seen.told.append)
        vars(seen).update(until=until, after=after, is_watched=is_watched, next_sync=next_sync)
        try:
            yield seen
        finally:
            live.close()


@pytest.mark.parametrize(("saves", "syncs"), [(1, 1), (10, 1), (200, 12)])
def test_a_burst_makes_one_sync_and_endless_saving_does_not_starve_it(saves, syncs):
    burst, taken = Burst(), []
    for tenth in range(3 * saves + 20):
        if tenth < 3 * saves and tenth % 3 < 2:
            burst.note(tenth / 10, during_sync=bool(taken))
        if burst.take(tenth / 10):
            taken.append(tenth)
    assert len(taken) == syncs


def test_a_watchers_listing_is_never_the_second_and_does_not_put_off_the_one_that_is(hub):
    hub.write_pages(3)
    hub.synchronise()
    (hub.docs / "0.md").unlink()
    sync_changed(hub)
    hub.sql("update source_documents set missing_since = missing_since - interval '2 hours'")
    hub.sql("update sources set listed_at = listed_at - interval '2 hours'")
    hub.write("new.md", page("quince"))
    sync_changed(hub)
    assert hub.found("quince") == ["new.md"]
    assert hub.sql("select missing_listings from source_documents where key = '0.md'") == [(1,)]

    with hub.core() as core:
        assert polling.list_due(core, "source") == 1
    assert hub.sql("select missing_listings from source_documents where key = '0.md'") == [(2,)]


def test_a_large_change_is_left_to_dagster_or_to_the_night(hub, monkeypatch):
    monkeypatch.setattr(driver, "_FEW_DOCUMENTS", 1)
    hub.catalog["night_window"]["above_documents"] = 2
    hub.save()
    hub.write_pages(1)
    hub.synchronise()
    hub.write_pages(4)
    sync_changed(hub)
    assert runs(hub) == ["succeeded", "waiting"]
    hub.write_pages(6)
    sync_changed(hub)
    assert runs(hub) == ["succeeded", "waiting", "queued"]


@pytest.mark.longer
def test_a_save_and_a_put_each_start_a_sync_and_spare_the_sensor_its_listing(hub):
    hub.sources["inbox"] = {"push": True}
    hub.save()
    hub.write("deep/a.md", page("a"))
    hub.synchronise()

    def listed_by_sensor():
        with hub.core() as core:
            return polling.list_due(core, "source")

    with following(hub) as live:
        live.until(live.is_watched)
        assert listed_by_sensor() == 1  # for what changed before the watch began
        hub.write("deep/.a.md.tmp", page("edited")).replace(hub.docs / "deep/a.md")
        assert live.next_sync() == "docs"
        with kh.connect(hub.home) as client:
            client.put("inbox", [kh.Document(key="T-1", text=page("ticket"))])
        assert live.next_sync() == "inbox"
        hub.sql("update sources set listed_at = listed_at - interval '1 minute', listing_seconds = 1")
        assert listed_by_sensor() == 0
    assert listed_by_sensor() == 2


@pytest.mark.slow
def test_only_a_change_that_a_listing_would_read_starts_a_sync(hub):
    hub.sources["docs"] = {"folder": ".", "exclude": ["drafts/", "*.log"]}
    hub.save()
    for folder in (".kh", ".git", "drafts"):
        hub.write("a.md", page("a"), folder)
    with following(hub) as live:
        live.until(live.is_watched)
        for folder in (".kh", ".git", "drafts"):
            hub.write("a.md", page("b"), folder)
        for name in ("a.md~", "~$a.docx", "a.log"):
            hub.write(name, page("b"))
        assert live.after(2) == []
        hub.write("a.md", page("b"))
        assert live.next_sync() == "docs"


@pytest.mark.slow
def test_the_watch_follows_new_folders_odd_names_and_a_root_that_is_lost_or_replaced(hub):
    def is_heard(name):
        live.after(3)
        live.until(live.is_watched)
        hub.write(name, page(time.time()))
        return live.next_sync() == "docs"

    with following(hub) as live:
        live.until(live.is_watched)
        hub.write("one/two/a.md", page("a"), "elsewhere")
        (hub.home / "elsewhere/one").rename(hub.docs / "one")
        assert live.next_sync() == "docs"
        assert is_heard("one/two/a.md")
        (hub.docs / "one").rename(hub.docs / "uno")
        assert is_heard("uno/two/a.md")
        assert is_heard(os.fsdecode(b"caf\xe9.md"))

        shutil.rmtree(hub.docs)
        live.until(lambda: not live.is_watched())
        live.after(2)
        hub.write("a.md", page("back"))
        assert live.next_sync() == "docs"
        for release in ("first", "second"):
            hub.write("a.md", page(release), release)
            hub.docs.rename(hub.home / f"before-{release}")
            hub.docs.symlink_to(release)
            assert is_heard("a.md")
        assert live.told == []


@pytest.mark.slow
def test_the_watch_follows_the_catalog_and_stands_back_while_it_is_not_allowed(hub):
    hub.write("a.md", page("a"), "more")
    hub.synchronise()
    with following(hub) as live:
        live.until(live.is_watched)
        hub.sources["docs"]["enabled"] = False
        hub.sources["more"] = {"folder": "more"}
        hub.save()
        live.until(lambda: live.is_watched("more") and not live.is_watched())
        (hub.home / "kh.yaml").write_text("datasets: [")
        hub.write("a.md", page("b"))
        hub.write("a.md", page("b"), "more")
        assert live.after(3) == ["more"]

        hub.save()
        hub.sql("update sources set listed_at = now()")
        live.is_allowed = False
        hub.write("a.md", page("c"), "more")
        assert live.after(2) == []
        assert hub.sql("select name from sources where listed_at is null") == [("more",)]


def test_a_folder_that_the_system_will_not_watch_is_said_once_by_name_and_left_to_its_listings(hub, monkeypatch):
    def refuse(*paths, **_):
        raise OSError(f'OS file watch limit reached. about ["{paths[0]}"] (Error {{ kind: MaxFilesWatch }})')

    monkeypatch.setattr(watchfiles, "watch", refuse)
    with following(hub) as live:
        live.until(lambda: live.told)
        live.after(0.1)
        assert not live.is_watched()
    (told,) = live.told
    assert "default/docs" in told and "inotify limit" in told and str(hub.docs) not in told


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_ui_serves_changes_between_listings_shows_their_syncs_and_obeys_a_stopped_sensor(hub):
    def syncs():
        """Who started each, as Dagster shows it."""
        found = materialisations(instance, "search_index")
        return [each.get("started_by", "dagster") for each in found]

    selector = {"repositoryLocationName": "knowledge_hub", "repositoryName": "__repository__"}
    sensor = {"sensor": selector | {"sensorName": "folder_sensor"}}
    hub.sources["docs"]["every"] = "1d"
    hub.sources["inbox"] = {"push": True}
    hub.save()
    hub.write_pages(1)
    instance = hub.dagster()
    with running_ui(hub) as ui, kh.connect(hub.home) as client:
        eventually(lambda: syncs() == ["dagster"], 240)
        with (hub.docs / "hushed.md").open("w") as file:
            file.write(page("half"))
            file.flush()
            eventually(lambda: hub.found("half"))
            file.write("\nQuinces are in season.\n")
        eventually(lambda: hub.found("quinces") == ["hushed.md"])
        client.put("inbox", [kh.Document(key="T-1", text=page("walrus"))])
        eventually(lambda: hub.found("walrus") == ["T-1"])
        # On a busy machine the sensor may take a change that the watcher has also seen, which makes one run more.
        ours = "select distinct dagster_run_id from runs where lane in ('docs', 'inbox')"
        eventually(lambda: len(syncs()) == max(4, len(hub.sql(ours, server="platform"))), 240)
        assert "watcher" in syncs()
        assert len(instance.get_runs(dg.RunsFilter(job_name="ingest"))) == syncs().count("dagster")

        query = "query ($sensor: SensorSelector!) { sensorOrError(sensorSelector: $sensor) { ... on Sensor { id } } }"
        sensor_id = ui.graphql(query, **sensor)["sensorOrError"]["id"]
        ui.graphql("mutation ($id: String!) { stopSensor(id: $id) { __typename } }", id=sensor_id)
        hub.write("late.md", page("medlar"))
        eventually(lambda: hub.sql("select name from sources where listed_at is null"))
        assert "late.md" not in hub.documents()
        start = "mutation ($sensor: SensorSelector!) { startSensor(sensorSelector: $sensor) { __typename } }"
        ui.graphql(start, **sensor)
        eventually(lambda: hub.found("medlar"), 240)
        eventually(lambda: runs(hub)[-1] == "succeeded")

        hub.embedder.latency = 2
        hub.write("last.md", page("sloe"))
        eventually(lambda: runs(hub)[-1] == "running")
        os.killpg(ui.process.pid, signal.SIGINT)
        assert ui.process.wait(60) == 0
        assert runs(hub)[-1] == "succeeded"
        assert len(ui.log.read_text().splitlines()) == 1, ui.log.read_text()
