"""No reader can make another wait, nor hold up the hub's work."""

import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.types.json import Jsonb

from kh_app.server.threads import Threads
from kh_core.base.errors import HubError
from kh_core.db import exclusive, migrations
from kh_core.db.queries import SQL_ROOT
from kh_core.db.servers import Servers
from kh_core.generations import graphs
from kh_core.search.library import Query
from tests.support.hub import eventually, page


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(exclusive, "PATIENCE_SECONDS", 0.3)


@contextmanager
def idle_reader(hub, library):
    """A client with psycopg's defaults, which searches and exports once and then sits in its transaction."""
    head = library.head()
    with psycopg.connect(hub.kh("db-url", "knowledge", "--role", "reader").out.strip()) as connection:
        ((dimensions,),) = hub.sql("select max(dimensions) from vector_spaces")
        connection.execute("select from search(%s, 'page', %s::real[])", [Jsonb(head), [1.0] * dimensions])
        connection.execute("select from export_chunks(%s, '{1}', null, true)", [Jsonb(head)])
        yield


def without_making_anyone_wait(hub, work):
    """Fails if the work asks for a lock on a table that it must queue for, since readers would queue behind it."""
    waiting = """select relation::regclass::text from pg_locks join pg_database d on d.oid = database
                 where not granted and mode = 'AccessExclusiveLock' and datname = current_database()"""
    with ThreadPoolExecutor(1) as pool, Servers(hub.home / ".kh", hub.mode).connect("knowledge", "owner") as watcher:
        job = pool.submit(work)
        while not job.done():
            if queued := watcher.execute(waiting).fetchall():
                watcher.execute("""select pg_terminate_backend(pid) from pg_stat_activity
                                   where datname = current_database() and state = 'idle in transaction'""")
                pytest.fail(f"It queued for {queued}.")
            time.sleep(0.02)
        return job.result()


def indexes(hub):
    rows = hub.sql("select relname from pg_class where relname ~ '^chunk_vectors_' order by 1")
    return sorted(name.rpartition("_")[2] for (name,) in rows if name.endswith(("search", "spare")))


def test_a_large_ingest_and_a_new_index_pass_an_idle_reader(hub, library, night, monkeypatch):
    monkeypatch.setattr("kh_core.pipeline.publication._BULK_CHUNKS", 0)
    hub.write_pages(2)
    hub.synchronise()
    with idle_reader(hub, library):
        hub.write("long.md", page("long", sections=60))
        without_making_anyone_wait(hub, hub.synchronise)
        assert hub.found("long") == ["long.md"]
        with hub.core() as core:
            number = library.head()["generation"]
            without_making_anyone_wait(hub, lambda: graphs.refine(core.knowledge, number))
        assert indexes(hub) == ["search", "spare"]
        assert library.search(Query("page", mode="vector")).hits
    night(hub)
    assert indexes(hub) == ["search"]


def test_a_dropped_dataset_passes_an_idle_reader_and_its_tables_go_at_night(hub, library, night):
    hub.write_pages(2)
    hub.synchronise()
    tables = "select count(*) from pg_tables where schemaname = 'kh_generations'"
    with idle_reader(hub, library):
        without_making_anyone_wait(hub, lambda: hub.kh("drop", "default", "--reason", "over", "--yes"))
        assert hub.sql("select count(*) from conversions") == [(0,)]
    night(hub)
    assert hub.sql(tables) == [(0,)]


def test_an_upgrade_waits_for_an_idle_reader_without_stopping_the_others(hub, library, tmp_path, monkeypatch):
    monkeypatch.setattr(migrations, "PATIENCE_SECONDS", 0.3)
    hub.write_pages(2)
    hub.synchronise()
    newer = shutil.copytree(SQL_ROOT, tmp_path / "sql")
    (newer / "knowledge/migrations/999_later.sql").write_text("alter table content_items add column later integer")
    servers = Servers(hub.home / ".kh", hub.mode, newer)
    with idle_reader(hub, library), pytest.raises(HubError, match="transaction open"):
        without_making_anyone_wait(hub, servers.up)
    with servers.connect("knowledge") as upgraded:
        assert upgraded.execute("select distinct later from content_items").fetchall() == [(None,)]


def test_a_read_that_times_out_is_cancelled_in_postgres(hub, library):
    hub.write_pages(1)
    hub.synchronise()
    threads = Threads(1, "reader", library.cancel)

    def call(statement, seconds):
        return threads.call(lambda: library.call(lambda db, _: db.execute(statement).fetchone(), None, None), seconds)

    asyncio.run(call("select 1", 60))
    with pytest.raises(HubError, match="no answer"):
        asyncio.run(call("select pg_sleep(200)", 1))
    asleep = "select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"
    eventually(lambda: not hub.sql(asleep), 20)
    assert asyncio.run(call("select 7", 60)) == (7,)
