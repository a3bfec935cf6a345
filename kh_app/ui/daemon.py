"""Dagster's daemon as `kh ui` runs it, set up to cost little while nothing happens.

Dagster has no setting for any of this, so it reaches into the release that pyproject.toml pins.
"""

import os
import time
from functools import cache
from typing import Any

import dagster as dg
from dagster._daemon import cli, controller

from kh_core.control.startup import join_servers
from kh_core.hub.hub import Hub
from kh_core.runs import capacity
from kh_sensors import connections

_RELOAD_SECONDS = 3600


class _Controller(controller.DagsterDaemonController):
    def __init__(self, workspace: Any, *arguments: Any, **options: Any) -> None:
        self._workspace = workspace
        if os.environ.get(capacity.KEEP_CONNECTIONS):
            connections.keep_connections(workspace.instance)
        _remember_schema(workspace.instance)
        super().__init__(workspace, *arguments, **options)

    def check_workspace_freshness(self, last_workspace_update_time: float) -> float:
        """Dagster would restart the code server each minute. Ours reads kh.yaml and users' code afresh by itself."""
        if time.time() - last_workspace_update_time < _RELOAD_SECONDS and self._code_server_answers():
            return last_workspace_update_time
        return super().check_workspace_freshness(last_workspace_update_time)

    def _code_server_answers(self) -> bool:
        entries = self._workspace.create_request_context().get_code_location_entries().values()
        try:
            return all(entry.code_location and entry.code_location.client.ping("ping") for entry in entries)
        except dg.DagsterError:
            return False


def _remember_schema(instance: dg.DagsterInstance) -> None:
    """Before most queries about a tick, Dagster asks again which tables there are. Only an upgrade changes them."""
    storage = instance.schedule_storage
    for question in ("has_instigators_table", "has_built_index"):
        if hasattr(storage, question):
            setattr(storage, question, cache(getattr(storage, question)))


def prepare() -> None:
    """Creates Dagster's tables and our partitions, before two programs race to."""
    from kh_app.dagster_setup.launcher import Launcher

    with Hub() as hub:
        join_servers(hub)
        Launcher(hub)


def main() -> None:
    controller.DagsterDaemonController = _Controller  # type: ignore[assignment, misc]
    cli.main()
