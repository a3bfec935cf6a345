import pytest

from kh_core.runs import upkeep
from kh_core.runs.run import Run


@pytest.fixture
def night():
    """The night job's work without Dagster around it."""

    def tidy(hub):
        with hub.core() as core:
            return upkeep.tidy(Run(core, "", "@upkeep"))

    return tidy
