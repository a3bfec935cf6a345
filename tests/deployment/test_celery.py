import os
import zlib
from collections import Counter

import dagster as dg
import psycopg
import pytest

from tests.support import documents
from tests.support.fleet import Fleet
from tests.support.hub import eventually, prose

pytestmark = [pytest.mark.distributed, pytest.mark.timeout(900)]
BATCH = 8


def test_a_worker_killed_midway_costs_only_its_batch_in_flight(hub, postgres, tmp_path, monkeypatch):
    hub.sources["docs"]["folder"] = str(hub.docs)
    hub.embedding.update(batch_size=BATCH, concurrency=1)
    hub.save()
    hub.write_pages(80, sections=4)
    hub.write("report.docx", documents.docx("Report", prose("report")))
    hub.write("notice.html", f"<html><body><h1>Notice</h1><p>{prose('notice')}</p></body></html>")
    hub.kh("up")
    # Slow enough that the survivor's shard outlasts the broker's timeout, and still must not be handed out again.
    hub.embedder.latency = 1.2

    with Fleet(tmp_path / "fleet", dict(os.environ)) as fleet, dg.DagsterInstance.get() as instance:
        fleet.start_redis()
        workers = fleet.start_workers("first", "second")
        run = fleet.launch("default/docs")
        claiming = """select count(distinct pid) from pg_locks where locktype = 'advisory' and objsubid = 2
                      and database = (select oid from pg_database where datname = current_database())"""
        eventually(
            lambda: run.poll() is not None or (len(hub.embedder.embedded) > 4 * BATCH and hub.sql(claiming) == [(2,)]),
            400,
        )
        assert run.poll() is None, fleet.log("run")
        fleet.kill(workers["first"])
        assert run.wait(400) == 0, fleet.log("run")

        (recorded,) = instance.get_runs()
        events = [entry.dagster_event for entry in instance.all_logs(recorded.run_id) if entry.dagster_event]
        starts = Counter(event.step_key for event in events if event.is_step_start)
        assert sorted(starts[f"embeddings.shard_{number}"] for number in (1, 2)) == [1, 2]
        assert sum(event.is_step_materialization for event in events) == 6
        assert not [path for path in fleet.folder.rglob("storage/**/*") if path.is_file()]
        assert fleet.password not in fleet.log("run") + fleet.log("second") + dagster_storage()

    assert hub.sql("select state from runs", server="platform") == [("succeeded",)]
    assert hub.sql("select count(*) from workers", server="platform") == [(0,)]
    texts = [text for text in hub.embedder.embedded if "tide tables" not in text]
    assert len(texts) - len(set(texts)) <= BATCH
    assert {document["state"] for document in hub.documents().values()} == {"indexed"}

    spread, hub.embedder.latency = hub.state(), 0
    monkeypatch.delenv("KH_DAGSTER_URL")
    with postgres.fresh_databases() as alone:
        os.environ.update(alone)
        hub.ingest()
        assert hub.state() == spread


def dagster_storage():
    """The runs, their events and their job snapshots, as text."""
    with psycopg.connect(os.environ["KH_DAGSTER_URL"].replace("+psycopg2", "")) as connection:
        rows = connection.execute("select run_body from runs union all select event from event_logs").fetchall()
        snapshots = connection.execute("select snapshot_body from snapshots").fetchall()
    return f"{rows} {[zlib.decompress(body) for (body,) in snapshots]}"
