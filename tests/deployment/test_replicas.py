"""Readers on a real streaming standby of the knowledge server."""

import os
import shutil

import pytest

import knowledge_hub as kh
from kh_core.db.embedded import control
from kh_core.db.embedded.cluster import Cluster
from kh_core.search.library import Library, NotReady, Query
from tests.support.hub import eventually, page
from tests.support.postgres import managed_cluster

pytestmark = pytest.mark.slow


@pytest.fixture
def standby(hub, tmp_path, monkeypatch):
    """Moves the hub's knowledge database to a cluster of its own, and sends its readers to that one's standby."""
    monkeypatch.setattr("kh_core.search.library._PATIENCE_SECONDS", 0)
    with managed_cluster(tmp_path / "primary") as primary:
        url = os.environ["KH_KNOWLEDGE_URL"] = primary.create_databases()["KH_KNOWLEDGE_URL"]
        with (primary.cluster.data / "pg_hba.conf").open("a") as rules:
            rules.write("host replication all 127.0.0.1/32 trust\n")
        with primary.superuser() as connection:
            connection.execute("alter system set max_wal_senders = 2")
        primary.restart_with("wal_level = replica")
        hub.kh("up")
        control.stop(primary.cluster)
        cluster = Cluster(shutil.copytree(tmp_path / "primary", tmp_path / "standby"), "knowledge")
        control.start(primary.cluster)
        (cluster.data / "standby.signal").touch()
        with (cluster.data / "postgresql.conf").open("a") as settings:
            settings.write(f"primary_conninfo = 'host=127.0.0.1 port={primary.port} user=kh_knowledge_owner'\n")
        control.start(cluster)
        try:
            with cluster.login("kh_knowledge_owner", "postgres").connect() as connection, primary.superuser() as first:
                os.environ["KH_KNOWLEDGE_READER_URL"] = url.replace(f":{primary.port}/", f":{connection.info.port}/")
                yield Standby(connection, first)
        finally:
            control.stop(cluster)


class Standby:
    def __init__(self, connection, primary):
        self.connection, self.primary = connection, primary

    def catch_up_and_pause(self):
        self.connection.execute("select pg_wal_replay_resume()")
        (written,) = self.primary.execute("select pg_logical_emit_message(false, '', '', true)").fetchone()
        eventually(lambda: self.connection.execute("select pg_last_wal_replay_lsn() >= %s", [written]).fetchone()[0])
        self.connection.execute("select pg_wal_replay_pause()")

    def disconnect(self):
        self.connection.execute("select pg_wal_replay_resume()")
        self.connection.execute("alter system set primary_conninfo = ''")
        self.connection.execute("select pg_reload_conf()")
        eventually(lambda: not self.connection.execute("select from pg_stat_wal_receiver").fetchall())


def test_a_standby_answers_unless_it_is_behind_something_that_hides_a_text(hub, standby):
    hub.sources.update(docs={"folder": "docs", "workspaces": ["staff", "sales"]}, inbox={"push": True})
    hub.save()
    hub.write_pages(3)
    with kh.connect(hub.home) as api, Library(hub.home) as library:

        def found(workspace=None):
            return sorted(hit.key for hit in library.search(Query("page"), allowed=workspace).hits)

        def is_refused_until_it_catches_up():
            with pytest.raises(NotReady):
                found()
            standby.catch_up_and_pause()
            return True

        api.put("inbox", [kh.Document("pushed", page("pushed"))])
        hub.synchronise()
        standby.catch_up_and_pause()
        hub.write("3.md", page("late"))
        hub.synchronise()
        assert found() == ["0.md", "1.md", "2.md", "pushed"]

        hub.kh("withdraw", "0.md", "--yes")
        assert is_refused_until_it_catches_up() and found() == ["1.md", "2.md", "3.md", "pushed"]
        api.delete("inbox", ["pushed"])
        assert is_refused_until_it_catches_up() and found("sales") == found() == ["1.md", "2.md", "3.md"]

        standby.disconnect()
        hub.sources["docs"]["workspaces"] = ["staff"]
        hub.save()
        hub.synchronise()
        standby.connection.execute("select pg_promote()")
        with pytest.raises(NotReady):
            found("sales")
        os.environ["KH_KNOWLEDGE_URL"] = os.environ["KH_KNOWLEDGE_READER_URL"]
        hub.kh("up")
        assert (found("sales"), found("staff")) == ([], ["1.md", "2.md", "3.md"])


def test_a_standby_answers_what_it_cannot_log_and_says_that_it_keeps_no_feedback(hub, standby):
    hub.dataset["search"] = {"log": "30d"}
    hub.save()
    hub.write_pages(1)
    hub.synchronise()
    standby.catch_up_and_pause()
    with kh.connect(hub.home) as api:
        (hit,) = api.search("page")
        marked = api.feedback(hit.citation, True)
    assert (marked.recorded, "read-only" in marked.notice, hub.json("searches")) == (False, True, [])
