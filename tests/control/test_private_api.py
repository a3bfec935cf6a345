"""What kh_assets/private_api.py takes for granted in Dagster, and that no other module takes anything."""

import ast
import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest
from dagster._annotations import is_public
from dagster._daemon import cli, controller

from kh_assets import private_api

ROOT = Path(__file__).parents[2]


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


def test_the_release_that_is_pinned_is_the_one_that_is_tested():
    assert (
        f"dagster=={dg.__version__}" in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )


def test_no_other_module_imports_a_private_name_or_calls_a_private_method_of_the_instance():
    private = {name for name in dir(dg.DagsterInstance) if not is_public(getattr(dg.DagsterInstance, name))}
    for path in (path for package in ("kh_*", "knowledge_hub") for path in ROOT.glob(f"{package}/**/*.py")):
        if path.name != "private_api.py" and "import dagster" in (source := path.read_text()):
            assert not re.search(r"dagster\._|\.dagster/", source), path
            used = (ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
            assert not {found[1] for each in used if (found := re.search(r"instance\.(\w+)$", each))} & private, path


def test_a_step_can_tag_and_cancel_its_run_and_learn_what_the_run_includes_and_has_done(instance):
    seen = {}

    @dg.op
    def shard():
        return dg.Output(None, metadata={"pages": 3})

    @dg.op(ins={"after": dg.In(dg.Nothing)})
    def sweep(context):
        seen["ops"] = [private_api.runs_op(context, name) for name in ("shard", "left_out")]
        seen.update(figures=private_api.output_metadata(context, "sha"), spans=private_api.spans_processes(context))
        private_api.add_tags(context, {"kh/stopped": "yes"})
        private_api.mark_cancelling(context, "Put off.")
        raise dg.Failure("Put off.")

    @dg.job
    def job():
        sweep(shard())
        shard.alias("left_out")()

    tags = private_api.location_tags("here")
    result = job.execute_in_process(instance=instance, op_selection=["*sweep"], raise_on_error=False, tags=tags)
    assert seen == {"ops": [True, False], "figures": [{"pages": 3}], "spans": False}
    assert (result.dagster_run.status, result.dagster_run.tags["kh/stopped"]) == (dg.DagsterRunStatus.CANCELED, "yes")
    from dagster._core.storage.tags import REPOSITORY_LABEL_TAG

    assert list(tags) == [REPOSITORY_LABEL_TAG]


def test_a_run_that_has_not_started_tells_its_assets_and_can_be_failed_and_a_check_gives_its_answer(instance):
    @dg.asset
    def chunks():
        pass

    job = dg.Definitions([chunks], jobs=[dg.define_asset_job("ingest")]).resolve_job_def("ingest")
    run = instance.create_run_for_job(job, asset_selection={chunks.key})
    assert private_api.materialises(run, "other", {chunks.key})
    assert not private_api.materialises(run, "other", {dg.AssetKey("other")})
    private_api.mark_failed(instance, run, "Its worker died.")
    assert instance.get_run_by_id(run.run_id).is_failure

    answer = dg.AssetCheckEvaluation(chunks.key, "whole", passed=False)
    assert private_api.latest_answer(instance, answer.asset_check_key) is None
    instance.report_runless_asset_event(answer)
    assert private_api.latest_answer(instance, answer.asset_check_key)[:2] == (answer, "")


def test_the_daemon_keeps_its_connections_and_restarts_only_a_code_server_that_is_out_of_date(hub, monkeypatch):
    instance, refreshed, current = hub.dagster(), [], [False, True]
    workspace = SimpleNamespace(
        instance=instance,
        refresh_workspace=lambda: refreshed.append(True),
        create_request_context=lambda: SimpleNamespace(get_code_location_entries=dict),
    )

    def start(self, workspace):
        self._workspace_process_context, self._grpc_server_registry = workspace, None

    monkeypatch.setattr(controller, "DagsterDaemonController", controller.DagsterDaemonController)  # to put it back
    monkeypatch.setattr(controller.DagsterDaemonController, "__init__", start)
    monkeypatch.setattr(cli, "main", lambda: None)
    private_api.run_quiet_daemon(True, lambda _: current.pop())
    daemon = controller.DagsterDaemonController(workspace)
    assert (daemon.check_workspace_freshness(0.0), refreshed) == (0.0, [])
    assert daemon.check_workspace_freshness(0.0) > 0 and refreshed == [True]

    def backends():
        instance.get_runs()
        return hub.sql("select pid from pg_stat_activity where query like '%FROM runs%'", server="platform")

    assert set(backends()) & set(backends())
