"""Importing this readies the process that runs are forked from.

It opens nothing and starts no thread. Each run reads kh.yaml and users' code for itself.
"""

import gc
import os

import kh_app.dagster_setup.factory  # noqa: F401
from kh_assets import private_api
from kh_core.catalog.model import Catalog
from kh_core.runs import capacity

private_api.prepare_for_runs(bool(os.environ.get(capacity.KEEP_CONNECTIONS)))
Catalog.model_rebuild()
gc.freeze()  # so that a run neither searches these objects for garbage nor copies their pages
