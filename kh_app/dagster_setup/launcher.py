"""Runs a job for a command, as a real Dagster run in this process. A sync does not come this way."""

import os
import warnings
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

import dagster as dg

from kh_app.dagster_setup import instance
from kh_assets import private_api
from kh_assets.naming import Naming
from kh_core.control.planner import RunEnd
from kh_core.control.work import Task
from kh_core.db.locks import claim
from kh_core.hub.features import Features, features_of
from kh_core.hub.hub import Hub
from kh_core.runs import capacity, queue
from kh_sensors import dispatch, reporting

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@lru_cache(maxsize=16)
def _job(home: Path, names: Naming, name: str, features: Features) -> dg.JobDefinition:
    """`features` only keeps the cache from giving a job that an earlier kh.yaml defined."""
    from kh_app.dagster_setup.factory import build_definitions

    return build_definitions(home, key_prefix=names.prefix).resolve_job_def(name)


class Launcher:
    def __init__(self, hub: Hub, as_guest: bool = False) -> None:
        """`as_guest` is for a user's program, which may run its own Dagster: it leaves no variable or connection."""
        self.hub, self.names = hub, Naming(os.environ.get("KH_KEY_PREFIX") or None)
        warnings.simplefilter("ignore", dg.BetaWarning)  # Dagster warns of its own calls
        with instance.leaving_the_environment() if as_guest else nullcontext():
            os.environ.update(instance.environment(hub))
            hub.close()  # so that commands which wait here do not fill a small server
            with claim(hub.platform, "dagster storage", wait=True):  # its first use creates its tables
                self.instance = dg.DagsterInstance.get()
        if not as_guest and capacity.has_room_for_pools(hub):  # a pool stays open even while its run waits
            private_api.keep_connections(self.instance, seconds=60, spare=4)
        self.names.sync_partitions(self.instance, hub)
        dispatch.reconcile(self.instance, hub)

    def catch_up(self) -> None:
        """Does what the status sensor would, since there may be no daemon."""
        reporting.catch_up(self.names, self.instance, self.hub)

    def launch(self, task: Task) -> RunEnd:
        return self._execute(self.names.request(self.hub, task))

    def _execute(self, request: dg.RunRequest) -> RunEnd:
        if request.partition_key:
            self.names.sync_partitions(self.instance, self.hub)
        self.hub.close()  # the run opens connections of its own
        job = _job(self.hub.home, self.names, request.job_name, features_of(self.hub.catalog))
        result = job.execute_in_process(
            run_config={**request.run_config, **_QUIET},
            instance=self.instance,
            partition_key=request.partition_key,
            raise_on_error=False,
            tags={**request.tags, **private_api.location_tags(instance.LOCATION)},
        )
        if any(record.state == "cancelled" for record in queue.of_dagster_run(self.hub, result.run_id)):
            raise KeyboardInterrupt
        if result.success:
            return RunEnd(result.run_id, None)
        outcome = RunEnd(result.run_id, f"Dagster run {result.run_id} failed: its page in `kh ui` says why.", 1)
        for event in result.get_step_failure_events():
            if (failure := event.step_failure_data.user_failure_data) and failure.description:
                if exit_status := int(str(failure.metadata["exit_status"].value)):
                    return RunEnd(result.run_id, failure.description, exit_status)
                outcome = RunEnd(result.run_id, None)  # the step's work was put off
            if (error := event.step_failure_data.error) and "Interrupted" in str(error.cls_name):
                raise KeyboardInterrupt
        return outcome
