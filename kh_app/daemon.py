"""Dagster's daemon as `kh ui` runs it, set up to cost little while nothing happens.

Dagster has no setting for any of this, so it reaches into the release that pyproject.toml pins.
"""

import os
from functools import cache

import dagster as dg
from dagster._daemon import cli, controller

from kh_core.control.startup import join_servers
from kh_core.hub.hub import Hub
from kh_core.runs import capacity
from kh_sensors import resident

_RELOAD_SECONDS = 3600
"""Dagster starts its code server anew each minute. Ours reads kh.yaml and users' code afresh whenever they change."""


def _keep_connections(instance: dg.DagsterInstance) -> None:
    if os.environ.get(capacity.KEEP_CONNECTIONS):
        resident.keep_connections(instance)
    # Before most of its queries it asks again which tables there are, and they change only with an upgrade.
    storage = instance.schedule_storage
    for question in ("has_instigators_table", "has_built_index"):
        if hasattr(storage, question):
            setattr(storage, question, cache(getattr(storage, question)))


def prepare() -> None:
    """Creates Dagster's tables and our partitions, before two programs race to."""
    from kh_app.launcher import Launcher

    with Hub() as hub:
        join_servers(hub)
        Launcher(hub)


def main() -> None:
    create_registry = controller.create_daemon_grpc_server_registry

    def with_kept_connections(instance: dg.DagsterInstance, level: str = "INFO") -> object:
        _keep_connections(instance)
        return create_registry(instance, level)

    # This is the first function to be given the daemon's instance.
    controller.create_daemon_grpc_server_registry = with_kept_connections  # type: ignore[assignment]
    controller.RELOAD_WORKSPACE_INTERVAL = _RELOAD_SECONDS
    cli.main()
