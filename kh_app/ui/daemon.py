"""Dagster's daemon as `kh ui` runs it."""

import os
import sys

from kh_assets import private_api
from kh_core.control.startup import join_servers
from kh_core.hub.features import features_at
from kh_core.hub.hub import Hub
from kh_core.runs import capacity

_RELOAD_SECONDS = 3600


def prepare() -> None:
    """Creates Dagster's tables and our partitions, before two programs race to."""
    from kh_app.dagster_setup.launcher import Launcher

    with Hub() as hub:
        join_servers(hub)
        Launcher(hub)


def main() -> None:
    loaded = features_at(None)

    def is_current(age: float) -> bool:
        """The code server reads kh.yaml and users' code afresh by itself, but cannot define more than it has."""
        nonlocal loaded
        before, loaded = loaded, features_at(None)
        return age < _RELOAD_SECONDS and before == loaded

    if sys.platform == "linux":  # macOS's own libraries do not survive a fork
        private_api.use_code_server("kh_app.ui.code_server")
    private_api.run_quiet_daemon(bool(os.environ.get(capacity.KEEP_CONNECTIONS)), is_current)
