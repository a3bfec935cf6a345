import os
import signal

import dagster as dg
import psutil
import pytest

from kh_app.dagster_setup import executors
from kh_app.dagster_setup.factory import build_definitions
from kh_core.base.errors import HubError, UsageError
from kh_core.pipeline import sync
from tests.support.fleet import Fleet
from tests.support.hub import eventually


def ingest(**config):
    with dg.DagsterInstance.get() as instance:
        job = build_definitions(key_prefix="kh", shards=3).resolve_job_def("kh__ingest")
        return job.execute_in_process(
            {"ops": {"kh__source_documents": {"config": config}}}, instance, "default/docs", raise_on_error=False
        )


def materialised(result):
    return {
        event.asset_key.path[-1]: {name: value.value for name, value in event.materialization.metadata.items()}
        for event in result.get_asset_materialization_events()
    }


def records(hub):
    return hub.sql("select state from runs where state <> 'waiting' order by id", server="platform")


@pytest.fixture
def prefixed(hub):
    os.environ["KH_KEY_PREFIX"] = "kh"
    hub.write_pages(12)
    hub.kh("up")
    return hub


@pytest.mark.longer
def test_a_shard_that_fails_leaves_its_work_and_the_record_to_the_others(prefixed, monkeypatch):
    faults, embed = [HubError("This worker cannot reach the endpoint.")], sync.embed_chunks

    def failing_once(run):
        if faults:
            raise faults.pop()
        return embed(run)

    monkeypatch.setattr(sync, "embed_chunks", failing_once)
    result = ingest()
    figures = materialised(result)
    assert result.success and len(figures) == 6 and not faults
    assert (figures["extracted_markdown"]["converted"], figures["embeddings"]["embedded"]) == (12, 12)
    assert not [event for event in result.all_events if event.is_handled_output or event.is_loaded_input]
    assert records(prefixed) == [("succeeded",)]
    assert {document["state"] for document in prefixed.documents().values()} == {"indexed"}


@pytest.mark.slow
def test_sharded_work_that_fails_or_is_put_off_is_not_shown_as_materialised(prefixed):
    prefixed.embedder.quota = 0
    failed = ingest()
    assert not failed.success and list(materialised(failed)) == ["source_documents", "extracted_markdown", "chunks"]
    put_off = ingest(reingest=True)
    assert put_off.dagster_run.status == dg.DagsterRunStatus.CANCELED and not materialised(put_off)
    assert records(prefixed) == [("failed",), ("succeeded",)]


def test_shards_change_no_asset_key_dependency_or_description():
    def assets(shards):
        specs = build_definitions(shards=shards).resolve_all_asset_specs()
        return {spec.key: ([dep.asset_key for dep in spec.deps], spec.description, spec.kinds) for spec in specs}

    assert assets(4) == assets(1)


@pytest.mark.parametrize(("name", "value"), [("KH_SHARDS", "0"), ("KH_SHARDS", "many"), ("KH_EXECUTOR", "dask")])
def test_a_wrong_setting_is_refused_by_name(name, value):
    os.environ.update({"KH_EXECUTOR": "multiprocess", name: value})
    with pytest.raises(UsageError, match=name):
        executors.executor_from_environment()


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_run_outlives_a_shards_process_on_workers_that_have_no_catalog_file(hub, tmp_path):
    hub.sources["docs"].update(folder=str(hub.docs), exclude=["0.md"])
    hub.embedding.update(batch_size=4, concurrency=1)
    hub.save()
    hub.write_pages(60)
    hub.kh("up")
    hub.embedder.latency = 1
    with Fleet(tmp_path / "fleet", dict(os.environ), "multiprocess") as fleet:
        run = fleet.launch("default/docs")
        eventually(lambda: run.poll() is not None or len(hub.embedder.embedded) > 8, 600)
        assert run.poll() is None, fleet.log("run")
        shard = next(child for child in psutil.Process(run.pid).children() if "spawn_main" in str(child.cmdline()))
        shard.send_signal(signal.SIGKILL)
        assert run.wait(600) == 0, fleet.log("run")
        assert "STEP_RESTARTED" in fleet.log("run")
    assert records(hub) == [("succeeded",)]
    assert len(hub.documents("--state", "indexed")) == 59
