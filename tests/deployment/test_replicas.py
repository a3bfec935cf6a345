"""Readers on a real streaming standby of the knowledge server."""

import os
import shutil
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.types.json import Jsonb

import knowledge_hub as kh
from kh_core.archive import snapshot
from kh_core.db.embedded import control
from kh_core.db.embedded.cluster import Cluster
from kh_core.records import narrowings
from kh_core.search.library import Library, NotReady, Query
from tests.support.hub import eventually, page
from tests.support.postgres import managed_cluster

pytestmark = pytest.mark.slow


def superuser(cluster, database="postgres"):
    return cluster.login("kh_knowledge_owner", database).connect()


@contextmanager
def standby_of(primary, folder):
    with (primary.data / "pg_hba.conf").open("a") as rules:
        rules.write("host replication all 127.0.0.1/32 trust\n")
    with superuser(primary) as connection:
        port = connection.info.port
        connection.execute("alter system set max_wal_senders = 2")
        connection.execute("alter system set wal_level = replica")
    control.stop(primary)
    control.start(primary)
    control.stop(primary)
    others = shutil.ignore_patterns("platform*")
    cluster = Cluster(shutil.copytree(primary.data.parent, folder, ignore=others), "knowledge")
    control.start(primary)
    (cluster.data / "standby.signal").touch()
    with (cluster.data / "postgresql.conf").open("a") as settings:
        settings.write(f"primary_conninfo = 'host=127.0.0.1 port={port} user=kh_knowledge_owner'\n")
    control.start(cluster)
    try:
        with superuser(cluster) as connection, superuser(primary) as first:
            yield Standby(cluster, connection, first)
    finally:
        control.stop(cluster)


@pytest.fixture
def standby(hub, tmp_path, monkeypatch):
    """Moves the hub's knowledge database to a cluster of its own, and sends its readers to that one's standby."""
    monkeypatch.setattr("kh_core.search.library._PATIENCE_SECONDS", 0)
    with managed_cluster(tmp_path / "primary") as primary:
        url = os.environ["KH_KNOWLEDGE_URL"] = primary.create_databases()["KH_KNOWLEDGE_URL"]
        hub.kh("up")
        with standby_of(primary.cluster, tmp_path / "standby") as standby:
            port = standby.connection.info.port
            os.environ["KH_KNOWLEDGE_READER_URL"] = url.replace(f":{primary.port}/", f":{port}/")
            yield standby


def copied(superuser, server):
    """Copies a server's database as a provider would, and gives the function that goes back to that copy."""
    name = os.environ[f"KH_{server.upper()}_URL"].rpartition("/")[2]
    superuser.execute(f"create database {name}_copy template {name} strategy file_copy")

    def go_back():
        superuser.execute(f"drop database {name} with (force)")
        superuser.execute(
            f"create database {name} owner {name.rpartition('_')[0]} template {name}_copy strategy file_copy"
        )

    return go_back


class Standby:
    def __init__(self, cluster, connection, primary):
        self.cluster, self.connection, self.primary = cluster, connection, primary

    def answers(self, hub, database=None):
        """Whether a reader in plain SQL gets the documents from it."""
        ((head,),) = hub.sql("select head()", server="platform")
        with superuser(self.cluster, database or os.environ["KH_KNOWLEDGE_URL"].rpartition("/")[2]) as connection:
            try:
                return bool(connection.execute("select id from kh.list_documents(%s)", [Jsonb(head)]).fetchall())
            except psycopg.Error as error:
                assert error.sqlstate == "KH001"
                return False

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


def give(hub, *workspaces):
    hub.sources["docs"]["workspaces"] = list(workspaces)
    hub.save()
    hub.synchronise()


def test_no_restore_by_a_provider_lets_a_standby_that_is_left_behind_serve_a_hidden_text(hub, standby, postgres):
    hub.write_pages(3)
    give(hub, "a", "b", "c", "d")
    with postgres.superuser() as connection:
        platform_back, knowledge_back = copied(connection, "platform"), copied(standby.primary, "knowledge")

        def follows():
            standby.catch_up_and_pause()
            assert standby.answers(hub)

        def both_back():
            shutil.rmtree(hub.home / ".kh" / "archive", ignore_errors=True)
            platform_back()
            knowledge_back()
            hub.kh("up")

        served = {}
        follows()
        give(hub, "a", "b", "c")
        platform_back()
        hub.kh("up")
        served["narrowed, then the platform restored"] = standby.answers(hub)

        give(hub, "a", "b")
        follows()
        both_back()
        give(hub, "a")
        served["both restored, then narrowed"] = standby.answers(hub)

        hub.kh("withdraw", "0.md", "--yes")
        follows()
        both_back()
        hub.kh("withdraw", "1.md", "--yes")
        served["a withdrawal lost, then its number given again"] = standby.answers(hub)

        with hub.core() as core:
            snapshot.take(core, lambda: None)
        follows()
        database = os.environ["KH_KNOWLEDGE_URL"].rpartition("/")[2]
        standby.primary.execute(f"drop database {database} with (force)")
        standby.primary.execute(
            f"create database {database} owner {database.rpartition('_')[0]} template with_pgvector"
        )
        hub.kh("up")
        assert hub.sql("select archived_at is not null from lineage") == [(True,)]
        give(hub, "b")
        served["rebuilt, then narrowed"] = standby.answers(hub)

        follows()
        with hub.core() as running:
            give(hub, "c")
            hub.sql("update lineage set last_narrowing = last_narrowing - 1")
            narrowings.announce(running)
        standby.catch_up_and_pause()
        served["gone back under a running writer"] = standby.answers(hub)
        hub.kh("up")
        follows()
    assert ", ".join(case for case, answers in served.items() if answers) == ""


def test_a_standby_of_the_servers_that_a_restore_replaced_is_refused(embedded_hub, tmp_path):
    hub = embedded_hub
    hub.write_pages(1)
    give(hub, "staff", "sales", "press")
    with standby_of(Cluster(hub.home / ".kh", "knowledge"), tmp_path / "standby") as standby:
        hub.kh("backup")
        give(hub, "staff", "sales")
        standby.catch_up_and_pause()
        standby.disconnect()
        assert standby.answers(hub, "kh_knowledge")
        give(hub, "staff")
        hub.kh("restore", "--yes")
        assert not standby.answers(hub, "kh_knowledge")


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
