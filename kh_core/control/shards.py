"""A shard: one of several workers that carry out the same stage of one run."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psycopg

from kh_core.base.errors import HubError
from kh_core.control import steps
from kh_core.control.results import Work
from kh_core.runs import leases, queue
from kh_core.runs.run import Run


def contribute(run: Run, dagster_run_id: str, stage: Work) -> Mapping[str, Any]:
    """However a shard ends, the run's record stays open: the step after the shards does what is left, and decides."""
    try:
        # To sleep would give up the lane, which the other shards are in.
        return steps.in_lane(run, dagster_run_id, stage, may_sleep=False)
    finally:
        with suppress(HubError, psycopg.Error):  # with the server away, the lease runs out instead
            if any(record.state == "running" for record in queue.of_dagster_run(run.hub, dagster_run_id)):
                leases.renew(run.hub, dagster_run_id, own_process=not run.options.spans_processes, between_steps=True)
