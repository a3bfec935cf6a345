"""Every use of Dagster that its public API has no way to express.

pyproject.toml pins the release that these were tried on. Before moving it, run tests/control/test_private_api.py.
"""

import multiprocessing
import time
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from multiprocessing import forkserver
from typing import Any

import dagster as dg

Context = dg.AssetExecutionContext | dg.OpExecutionContext | dg.AssetCheckExecutionContext


def add_tags(context: Context, tags: Mapping[str, str]) -> None:
    context.instance.add_run_tags(context.run.run_id, tags)


def mark_cancelling(context: Context, message: str) -> None:
    """Whatever the executor, the run then ends as cancelled once a step has failed."""
    context.instance.report_run_canceling(context.run, message)


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def location_tags(location: str) -> dict[str, str]:
    """The UI lists a run on its job's page only with this hidden tag, which a run in our own process lacks."""
    return {".dagster/repository": f"__repository__@{location}"}


def spans_processes(context: Context) -> bool:
    """`execute_in_process` swaps in an executor of its own, which has no public name."""
    return context.job_def.executor_def.name not in (dg.in_process_executor.name, "execute_in_process_executor")


def runs_op(context: Context, name: str) -> bool:
    """Whether this run includes an op or a graph. One that is executed again may include only some."""
    keys = context.run.step_keys_to_execute
    return not keys or any(key.partition(".")[0] == name for key in keys)


def materialises(run: dg.DagsterRun, job: str, assets: set[dg.AssetKey]) -> bool:
    """Whether a run, which need not have started, is of that job or has selected any of these assets."""
    return run.job_name == job or not assets.isdisjoint(run.asset_selection or ())


def output_metadata(context: Context, step_prefix: str) -> list[dict[str, Any]]:
    """The metadata of this run's earlier steps, which pass on no value."""
    outputs = context.instance.get_records_for_run(context.run.run_id, of_type=dg.DagsterEventType.STEP_OUTPUT)
    events = (record.event_log_entry.get_dagster_event() for record in outputs.records)
    return [
        {name: figure.value for name, figure in event.step_output_data.metadata.items()}
        for event in events
        if str(event.step_key).startswith(step_prefix)
    ]


def latest_answer(
    instance: dg.DagsterInstance, key: dg.AssetCheckKey
) -> tuple[dg.AssetCheckEvaluation, str, float] | None:
    """A check's latest evaluation, with its run's id and its time. None if it has none, or a run has planned one."""
    record = instance.get_latest_asset_check_evaluation_record(key)
    if record is None or not isinstance(record.evaluation, dg.AssetCheckEvaluation):
        return None
    return record.evaluation, record.run_id, record.create_timestamp


def keep_connections(instance: dg.DagsterInstance, seconds: int = 3600, spare: int = 10) -> None:
    """By default Dagster connects anew for each query, which takes longer than a small run's work."""
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=seconds, max_overflow=spare)


def prepare_for_runs(keeps_connection: bool) -> None:
    """Loads what Dagster needs for any run, in the process that runs are forked from."""
    from dagster._grpc import impl

    for module in ("dagster_postgres", "psycopg2.extras", "upath", "dagster._core.secrets.env_file"):
        import_module(module)
    execute = impl.core_execute_run

    def execute_on_one_connection(job: Any, run: Any, instance: dg.DagsterInstance, **options: Any) -> Any:
        # It is renewed after a second, so that a run which has sat through a restart of the server goes on.
        instance.event_log_storage.optimize_for_webserver(statement_timeout=0, pool_recycle=1, max_overflow=4)
        return execute(job, run, instance, **options)

    if keeps_connection:
        impl.core_execute_run = execute_on_one_connection  # type: ignore[assignment]


def use_code_server(module: str) -> None:
    """Has this process start its code servers with that module, in place of `python -m dagster`."""
    from dagster._grpc import server

    server.get_python_environment_entry_point = lambda executable_path: [executable_path, "-m", module]  # type: ignore[attr-defined]


def run_forking_code_server(warm_module: str) -> None:
    """Runs `dagster api grpc`, patched to fork each run from a process that has imported the module.

    Dagster would start a new interpreter, whose imports take longer than a small run.
    """
    from dagster._cli import main
    from dagster._grpc import server

    class Server(server.DagsterApiServer):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            self._mp_ctx = multiprocessing.get_context("forkserver")  # type: ignore[assignment]
            self._mp_ctx.set_forkserver_preload([warm_module])
            forkserver.ensure_running()

    server.DagsterApiServer = Server  # type: ignore[misc]
    main()  # type: ignore[no-untyped-call]


def run_quiet_daemon(keeps_connections: bool, is_current: Callable[[float], bool]) -> None:
    """Runs `dagster-daemon`, patched to cost little while nothing happens. Dagster has no setting for any of this.

    It would restart the code server each minute. Here it does so only if that has died, or `is_current` says no
    when it is given the server's age in seconds.
    """
    from dagster._daemon import cli, controller

    class Controller(controller.DagsterDaemonController):
        def __init__(self, workspace: Any, *arguments: Any, **options: Any) -> None:
            self._workspace = workspace
            if keeps_connections:
                keep_connections(workspace.instance)
            # Before most queries about a tick, Dagster asks again which tables there are.
            storage = workspace.instance.schedule_storage
            for question in ("has_instigators_table", "has_built_index"):
                setattr(storage, question, cache(getattr(storage, question)))
            super().__init__(workspace, *arguments, **options)

        def check_workspace_freshness(self, last_workspace_update_time: float) -> float:
            if is_current(time.time() - last_workspace_update_time) and self._code_server_answers():
                return last_workspace_update_time
            return super().check_workspace_freshness(time.time() - controller.RELOAD_WORKSPACE_INTERVAL - 1)

        def _code_server_answers(self) -> bool:
            entries = self._workspace.create_request_context().get_code_location_entries().values()
            try:
                return all(entry.code_location and entry.code_location.client.ping("ping") for entry in entries)
            except dg.DagsterError:
                return False

    controller.DagsterDaemonController = Controller  # type: ignore[assignment, misc]
    cli.main()
