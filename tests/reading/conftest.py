import pytest

from kh_core.search.library import Library
from tests.support.hub import prose


@pytest.fixture
def library(hub):
    with Library(hub.home) as library:
        yield library


@pytest.fixture
def divided_hub(hub):
    """One document for sales, one for the board, and one of which each has a copy under its own name."""
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.sources["docs"] = hub.sources.pop("docs")  # so the board's copy is the earlier
    hub.save()
    shared = f"# Plan\n\nwalrus {prose('shared')}\n"
    hub.write("prices.md", f"---\ndate: 2024-03-05\n---\n# Prices\n\nwalrus expenses {prose('prices')}\n")
    hub.write("plan.md", shared)
    hub.write("hushed-plan.md", f"---\nauthor: hushed\ndate: 2020-01-01\n---\n{shared}", "minutes")
    hub.write("hushed-pay.md", f"# Pay\n\nwalrus hushed {prose('pay')}\n", "minutes")
    hub.synchronise()
    return hub
