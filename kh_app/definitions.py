"""The code location, for the hub in KH_HOME or at the working directory."""

import os

from kh_app.dagster_setup.executors import executor_from_environment, shards_from_environment
from kh_app.dagster_setup.factory import build_definitions

defs = build_definitions(
    key_prefix=os.environ.get("KH_KEY_PREFIX") or None,
    executor=executor_from_environment(),
    shards=shards_from_environment(),
)
