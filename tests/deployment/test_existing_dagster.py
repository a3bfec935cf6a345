"""The hub as a guest: under a key prefix, beside another team's assets, on that deployment's own storage."""

import os
from datetime import timedelta

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_core.operations import upkeep


@dg.asset(name="embeddings")
def their_embeddings():
    return [1, 2, 3]


THEIRS = dg.Definitions(
    assets=[their_embeddings],
    jobs=[dg.define_asset_job("ingest", [their_embeddings])],
    executor=dg.multiprocess_executor,
)


@pytest.fixture
def instance(hub, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "dagster.yaml").write_text("telemetry: {enabled: false}")
    os.environ.update(KH_DAGSTER_HOME=str(tmp_path / "theirs"), KH_KEY_PREFIX="kh")
    with dg.DagsterInstance.from_config(str(tmp_path / "theirs")) as instance:
        yield instance


@pytest.mark.slow
def test_a_guest_hub_senses_runs_and_prunes_without_touching_the_hosts_things(hub, instance, monkeypatch):
    merged = dg.Definitions.merge(THEIRS, build_definitions(hub.home, key_prefix="kh", executor=None))
    dg.Definitions.validate_loadable(merged)
    theirs = merged.resolve_job_def("ingest").execute_in_process(instance=instance).run_id
    under_way = instance.create_run_for_job(merged.resolve_job_def("ingest"), status=dg.DagsterRunStatus.STARTED).run_id
    other_hubs = merged.resolve_job_def("ingest").execute_in_process(instance=instance, tags={"kh/hub": "other"}).run_id
    instance.add_dynamic_partitions("kh_sources", ["other/docs"])

    def tick(sensor):
        with dg.build_sensor_context(
            instance_ref=instance.get_ref(), definitions=merged, resources=merged.resources
        ) as context:
            return merged.resolve_sensor_def(sensor).evaluate_tick(context).run_requests

    hub.write_pages(3)
    (request,) = tick("kh__folder_sensor")
    sensed = merged.resolve_job_def(request.job_name).execute_in_process(
        instance=instance, partition_key=request.partition_key, tags=request.tags
    )
    assert {event.asset_key.path[0] for event in sensed.get_asset_materialization_events()} == {"kh"}
    assert len(hub.documents("--state", "indexed")) == 3
    assert not any(
        tick(sensor.name) for sensor in merged.sensors if sensor.name.endswith(("queue_sensor", "alert_sensor"))
    )

    hub.write_pages(4)
    assert hub.ingest()["added"] == 1
    assert len(hub.dagster().get_runs(dg.RunsFilter(job_name="kh__ingest"))) == 1
    assert len(instance.fetch_materializations(dg.AssetKey(["kh", "search_index"]), limit=9).records) == 2

    night = merged.resolve_job_def("kh__night")
    night.execute_in_process(instance=instance)
    assert instance.has_run(sensed.run_id)
    monkeypatch.setattr(upkeep, "KEEP_RUNS", timedelta(seconds=-5))
    pruning = night.execute_in_process(instance=instance).run_id

    assert {run.run_id for run in instance.get_runs()} == {theirs, under_way, other_hubs, pruning}
    assert instance.get_run_by_id(under_way).status == dg.DagsterRunStatus.STARTED
    assert instance.get_latest_materialization_event(dg.AssetKey("embeddings")).run_id == other_hubs
    assert instance.get_dynamic_partitions("kh_sources") == ["other/docs"]
    assert (
        hub.sql("select 1 from pg_database where datname = current_database() || '_dagster'", server="platform") == []
    )


@pytest.mark.longer
def test_no_part_of_the_nights_work_stops_the_others(hub, instance, monkeypatch):
    def refuse(*_):
        raise NotImplementedError("Not callable from user cloud")

    hub.write_pages(1)
    hub.synchronise()
    night = build_definitions(hub.home, key_prefix="kh", executor=None).resolve_job_def("kh__night")
    night.execute_in_process(instance=instance)
    manifest = hub.home / ".kh/archive/manifest.json"
    manifest.unlink()
    monkeypatch.setattr(upkeep, "KEEP_RUNS", timedelta(seconds=-5))
    monkeypatch.setattr(dg.DagsterInstance, "delete_run", refuse)  # as Dagster+ does
    assert night.execute_in_process(instance=instance).success
    manifest.unlink()
    monkeypatch.setattr(upkeep.git_storage, "sweep", refuse)
    assert not night.execute_in_process(instance=instance, raise_on_error=False).success
    assert manifest.exists()
