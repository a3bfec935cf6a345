"""Launches any of a hub's jobs, as an operator would from Dagster's launchpad."""

import dagster as dg

from kh_app.dagster_setup import launcher
from kh_assets.naming import HUB_TAG
from kh_core.runs import queue


class Launcher(launcher.Launcher):
    def run(self, job, **configs):
        """`configs` holds each op's config under the op's name."""
        config, tags = self.names.run_config(configs), {HUB_TAG: queue.hub_id(self.hub)}
        return self._execute(dg.RunRequest(job_name=self.names.name(job), run_config=config, tags=tags))
