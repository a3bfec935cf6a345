import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest

from kh_core.base.document import Document
from kh_core.base.errors import HubError
from kh_core.hub.hub import SourceRef
from kh_core.operations import pushing
from tests.support.access import finds, note
from tests.support.hub import page
from tests.support.traces import dumps_of, holding, traces


@pytest.fixture
def stocked(embedded_hub, monkeypatch):
    monkeypatch.setattr("kh_core.search.library._PATIENCE_SECONDS", 0)
    embedded_hub.write_pages(2)
    embedded_hub.write("marchbanks.md", page("zymurgist"))
    embedded_hub.ingest()
    return embedded_hub


def replace(hub, servers, copies=None):
    """What a lost disk, or a restore of its snapshot, does."""
    hub.kh("down")
    for server in servers:
        shutil.rmtree(hub.home / ".kh" / server)
        if copies:
            shutil.copytree(copies / server, hub.home / ".kh" / server)


def test_the_night_job_prunes_backups_after_seven_days_and_managed_servers_have_none(hub, night):
    names = [f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H-%M-%S.%fZ}" for days in (7.1, 6.9)]
    for name in (*names, f"{names[0]}.draft", "notes"):
        hub.write("knowledge.dump", "", f".kh/backups/{name}")
    night(hub)
    assert sorted(path.name for path in (hub.home / ".kh/backups").iterdir()) == [names[1], "notes"]
    assert "managed" in hub.kh("backup", status=2).err
    assert "managed" in hub.kh("restore", "--yes", status=2).err


@pytest.mark.slow
def test_a_restore_shows_no_reader_what_was_withdrawn_and_reuses_no_number(stocked, monkeypatch):
    hub = stocked
    ids, reader = hub.ids(), hub.json("db-url", "platform", "--role", "reader")
    hub.dagster()
    reported = dumps_of(hub)["dagster"].count(b"ASSET_MATERIALIZATION\t")
    folder = Path(hub.json("backup")["path"])
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir()))
    hub.kh("withdraw", "marchbanks.md", "--yes")
    hub.write("later.md", page("later"))
    hub.ingest()
    hub.dagster()
    later = hub.ids()["later.md"]
    shutil.rmtree(hub.home / ".kh/archive")  # the outgoing servers are enough

    hub.kh("restore", status=2)
    with monkeypatch.context() as patch:
        patch.setattr("kh_app.commands.backup.bring_up", lambda: None)  # as a reader finds them at the first moment
        hub.kh("restore", "--yes")
    assert (hub.found("zymurgist"), hub.found("later"), hub.found("docs0")) == ([], [], ["0.md"])
    with psycopg.connect(reader) as connection:
        assert connection.execute("select head()").fetchone()[0]["withdrawals"] == 1
    assert dumps_of(hub)["dagster"].count(b"ASSET_MATERIALIZATION\t") == reported != 0

    hub.ingest()
    assert hub.ids() == {"0.md": ids["0.md"], "1.md": ids["1.md"], "later.md": later + 1}
    hub.kh("maintain")
    assert traces(hub, "zymurgist", "marchbanks") == []


@pytest.mark.slow
def test_a_failed_restore_loses_nothing_and_a_good_one_brings_back_a_lost_key_and_lost_servers(stocked):
    hub = stocked
    folder = Path(hub.json("backup")["path"])
    hub.kh("withdraw", "marchbanks.md", "--yes")
    state = hub.state()
    broken = shutil.copytree(folder, hub.home / "broken")
    (broken / "platform.dump").write_bytes((folder / "platform.dump").read_bytes()[:5000])
    assert "nothing was changed" in hub.kh("restore", broken, "--yes", status=1).err
    assert hub.state() == state
    assert not (hub.home / ".kh/restoring").exists()

    (hub.home / ".kh/id.key").unlink()
    for command in (["ingest"], ["withdraw", "0.md", "--yes"]):
        assert "id key is lost" in hub.kh(*command, status=1).err
    replace(hub, ["platform", "knowledge"])
    hub.kh("restore", folder.name, "--yes")
    hub.ingest()
    assert hub.state() == state


@pytest.mark.slow
def test_it_stays_out_when_either_server_or_both_are_put_back_from_an_earlier_copy(stocked, tmp_path):
    hub = stocked
    hub.kh("down")
    for server in ("platform", "knowledge"):
        shutil.copytree(hub.home / ".kh" / server, tmp_path / server)
    hub.kh("withdraw", "marchbanks.md", "--yes")

    replace(hub, ["knowledge"], tmp_path)
    assert "not ready" in hub.kh("search", "zymurgist", status=1).err
    hub.kh("up")
    assert hub.found("zymurgist") == []

    replace(hub, ["platform"], tmp_path)
    hub.ingest()
    assert hub.found("zymurgist") == []

    # Both, with the archive away, so that the next withdrawal is given the same number.
    replace(hub, ["platform", "knowledge"], tmp_path)
    archive = (hub.home / ".kh/archive").rename(tmp_path / "away")
    blocker = hub.write("archive", "", ".kh")
    assert hub.json("withdraw", "1.md", "--yes")["withdrawal"] == 1
    blocker.unlink()
    archive.rename(blocker)
    hub.ingest()
    assert list(hub.documents()) == ["0.md"]

    replace(hub, ["platform", "knowledge"], tmp_path)
    hub.kh("up")
    assert holding(dumps_of(hub), "zymurgist", "marchbanks", "docs1") == []


@pytest.mark.slow
def test_an_embedded_hub_that_loses_both_servers_is_rebuilt_from_its_archive(stocked):
    hub = stocked
    hub.kh("maintain")
    hub.kh("withdraw", "marchbanks.md", "--yes")
    state, ids, paid = hub.state(), hub.ids(), len(hub.embedder.texts)
    replace(hub, ["platform", "knowledge"])
    hub.kh("up")
    assert (hub.state(), hub.ids(), len(hub.embedder.texts)) == (state, ids, paid)
    hub.kh("maintain")
    assert traces(hub, "zymurgist", "marchbanks") == []


@pytest.mark.slow
def test_a_restore_names_a_removed_source_that_it_brings_back(stocked, monkeypatch):
    monkeypatch.setattr("kh_core.base.progress._shown", True)
    hub = stocked
    hub.kh("backup")
    hub.kh("remove", "docs", "--yes")
    assert "default/docs" in hub.kh("restore", "--yes").err
    assert hub.found("zymurgist") == ["marchbanks.md"]


@pytest.mark.longer
def test_the_night_job_takes_a_new_backup_before_it_deletes_the_last_and_clears_the_write_ahead_log(
    embedded_hub, night, monkeypatch
):
    hub, state = embedded_hub, embedded_hub.home / ".kh"
    hub.write_pages(2)
    hub.write("marchbanks.md", page("zymurgist"))
    hub.synchronise()
    for _ in range(2):  # so that its rows lie in a recycled file too
        hub.sql("select pg_logical_emit_message(true, 'test', 'zymurgist'), pg_switch_wal()")
    hub.sql("checkpoint")
    made = Path(hub.json("backup")["path"])
    old = made.rename(made.with_name(f"{datetime.now(UTC) - timedelta(days=8):%Y-%m-%dT%H-%M-%S.%fZ}"))
    hub.kh("withdraw", "marchbanks.md", "--yes")

    def log():
        return {path.name: path.read_bytes() for path in (state / "knowledge/pg_wal").iterdir() if path.is_file()}

    def fail(*_):
        raise HubError("No room.")

    assert holding(log(), "zymurgist")
    with monkeypatch.context() as patch:
        patch.setattr("kh_core.operations.backup.dumps.run", fail)
        night(hub)
        hub.kh("backup", status=1)
    assert list((state / "backups").iterdir()) == [old]
    assert "backup" in hub.json("status")["faults"][0]["title"]
    hub.write("later.md", page("later"))
    hub.synchronise()
    assert holding(log(), "Page zymurgist", "test\0zymurgist", "marchbanks.md") == []

    assert night(hub)["backups_pruned"] == 1
    (new,) = (state / "backups").iterdir()
    assert (new != old, (new / "knowledge.dump").exists(), hub.json("status")["faults"]) == (True, True, [])


def push(hub, operation, *arguments, **options):
    with hub.core() as core:
        return getattr(pushing, operation)(core, SourceRef("default", "inbox"), *arguments, **options)


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["archive", "knowledge", "knowledge platform", "knowledge platform archive"])
def test_a_restore_keeps_the_pushes_that_a_server_or_the_archive_knows_and_says_what_it_may_have_lost(
    embedded_hub, lost
):
    hub, both = embedded_hub, ["hr", "staff"]
    hub.sources["inbox"] = {"push": True}
    hub.save()
    keys = ("narrowed", "deleted", "replaced", "shared", "retracted")
    push(hub, "put", [Document(key, note(key), workspaces=both) for key in keys])
    hub.synchronise()
    hub.kh("backup")
    backed_up = datetime.now(UTC)
    push(hub, "put", [Document("narrowed", note("narrowed"), workspaces=["hr"])])
    push(
        hub,
        "put",
        [Document(key, note(word), workspaces=both) for key, word in [("replaced", "final"), ("b", "later")]],
    )
    push(hub, "put", [Document("shared", note("walnut"))], allowed=["sales"])
    push(hub, "delete", ["deleted"])
    hub.synchronise()
    hub.kh("withdraw", f"record:{hub.search('walnut', '--mode', 'keyword')[0]['id']}", "--yes")
    synced = datetime.now(UTC)
    push(hub, "put", [Document("unsynced", note("unsynced"), workspaces=both)])
    push(hub, "delete", ["retracted"])
    replace(hub, lost.split())

    since = hub.json("restore", "--yes")["push_again_from"]
    if lost == "knowledge platform archive":
        assert datetime.fromisoformat(since) < backed_up
        return
    assert since is None if lost == "archive" else backed_up < datetime.fromisoformat(since) < synced
    assert (finds(hub, "staff", "narrowed"), hub.found("deleted replaced")) == ([], [])
    hub.synchronise()
    also = {"archive": ["unsynced"], "knowledge": [], "knowledge platform": ["retracted"]}[lost]
    words = "narrowed deleted shared retracted final later unsynced"
    assert finds(hub, "staff", words) == sorted(["b", "replaced", "shared", *also])
    assert (finds(hub, "hr", "narrowed"), hub.found("walnut")) == (["narrowed"], [])
    with pytest.raises(pushing.Refused):
        push(hub, "put", [Document("shared", note("again"))], allowed=["sales"])


@pytest.mark.slow
def test_servers_that_are_put_back_by_other_means_take_later_pushes_from_the_archive(embedded_hub, tmp_path):
    hub = embedded_hub
    hub.sources["inbox"] = {"push": True}
    hub.save()
    push(hub, "put", [Document("deleted", note("deleted"))])
    hub.synchronise()
    hub.kh("down")
    for server in ("platform", "knowledge"):
        shutil.copytree(hub.home / ".kh" / server, tmp_path / server)
    push(hub, "put", [Document("later", note("later"))])
    push(hub, "delete", ["deleted"])
    hub.synchronise()
    replace(hub, ["platform", "knowledge"], tmp_path)
    hub.kh("up")
    assert (hub.found("deleted"), "push again" in hub.json("status")["faults"][0]["advice"]) == ([], True)
    hub.synchronise()
    assert list(hub.documents()) == hub.found("later") == ["later"]
