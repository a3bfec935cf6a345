import gc
import os
import signal
import sqlite3
import tempfile
from contextlib import closing
from functools import cache

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_app.dagster_setup.launcher import Launcher
from kh_core.operations import upkeep
from kh_core.runs.run import Run
from kh_core.search.library import Library
from tests.support.access import mappings, note
from tests.support.chat_server import ChatServer
from tests.support.embedding_server import EmbeddingServer
from tests.support.hub import HubUnderTest, prose
from tests.support.postgres import managed_cluster
from tests.support.pullmd import PullMDServer
from tests.support.site import Site


def pytest_sessionstart():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests start and then interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """What has been imported by now stays, so the garbage collector need not look through it again."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def own_environment():
    """Commands set variables for Dagster, and no test may find the developer's own hub."""
    before = dict(os.environ)
    for name in [name for name in os.environ if name.startswith(("KH_", "DAGSTER_"))]:
        del os.environ[name]
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with managed_cluster(tmp_path_factory.mktemp("postgres")) as cluster:
        cluster.preinstall_dagster()
        yield cluster


@pytest.fixture
def embedder():
    with EmbeddingServer() as server:
        yield server


@pytest.fixture
def hub(tmp_path, postgres, embedder, capfd, monkeypatch):
    """A hub on servers that it did not start, as an owner who is no superuser. Its one source is `docs`."""
    with postgres.fresh_databases() as environment:
        hub = HubUnderTest(tmp_path / "hub", embedder, capfd, environment)
        monkeypatch.chdir(hub.home)
        yield hub


@pytest.fixture
def embedded_hub(tmp_path, embedder, capfd, monkeypatch):
    """The same on two embedded servers of its own, for tests that stop, kill or restore them."""
    hub = HubUnderTest(tmp_path / "hub", embedder, capfd, None)
    monkeypatch.chdir(hub.home)
    yield hub
    hub.kh("down")


@pytest.fixture
def chat():
    with ChatServer() as server:
        yield server


@pytest.fixture
def tick(hub):
    """Evaluates a sensor once, and gives its requests. They are not launched, so they are taken off the queue."""

    @cache
    def instance():
        with hub.core() as core:
            return Launcher(core).instance

    def evaluate(sensor="curation_sensor"):
        definitions = build_definitions(hub.home)
        given = {"instance_ref": instance().get_ref(), "definitions": definitions, "resources": definitions.resources}
        with dg.build_sensor_context(**given) as context:
            requests = definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests
        hub.sql("delete from runs where state = 'queued'", server="platform")
        return requests

    evaluate.instance = instance
    return evaluate


@pytest.fixture
def night():
    """The night job's work without Dagster around it."""

    def tidy(hub):
        with hub.core() as core:
            return upkeep.tidy(Run(core, "", "@upkeep"))

    return tidy


@pytest.fixture
def library(hub):
    with Library(hub.home) as library:
        yield library


@pytest.fixture
def divided_hub(hub):
    """One document for sales, one for the board, and one of which each has a copy under its own name."""
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {
        "database": "sqlite:///minutes.db",
        "query": "select * from minutes",
        "workspaces": ["board"],
    }
    hub.sources["docs"] = hub.sources.pop("docs")  # so the board's copy is the earlier
    hub.save()
    shared = f"# Plan\n\nwalrus {prose('shared')}\n"
    hub.write("prices.md", f"---\ndate: 2024-03-05\n---\n# Prices\n\nwalrus expenses {prose('prices')}\n")
    hub.write("plan.md", shared)
    rows = [
        ("hushed-plan.md", shared, "2020-01-01"),
        ("hushed-pay.md", f"# Pay\n\nwalrus hushed {prose('pay')}\n", None),
    ]
    with closing(sqlite3.connect(hub.home / "minutes.db", isolation_level=None)) as minutes:
        minutes.execute("create table minutes (id, text, updated_at)")
        minutes.executemany("insert into minutes values (?, ?, ?)", rows)
    hub.synchronise()
    return hub


@pytest.fixture
def divided(hub):
    """A folder whose `pub` is for the public and whose `hr` is not."""
    hub.sources["docs"]["mappings"] = mappings(pub="public", hr="hr")
    hub.save()
    hub.write("pub/anchor.md", note("anchorpub"))
    hub.write("hr/anchor.md", note("anchorhr"))
    return hub


@pytest.fixture
def table(hub, sources):
    """Makes a table of notes the only source, and runs statements on it."""
    sources(rows={"database": "sqlite:///rows.db", "query": "select * from notes"})

    def execute(statement, rows=((),)):
        with closing(sqlite3.connect(hub.home / "rows.db")) as database, database:
            database.executemany(statement, rows)

    execute("create table notes (id integer, text text, workspaces text)")
    return execute


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other_site():
    with Site("127.0.0.2") as site:
        yield site


@pytest.fixture
def pullmd():
    with PullMDServer(token="pmd_test") as server:
        yield server


@pytest.fixture(params=["stand-in", "real"])
def service(request):
    """The settings of a PullMD: the stand-in, and a real one where PULLMD_SERVICE_URL is set."""
    if request.param == "stand-in":
        server = request.getfixturevalue("pullmd")
        return {"url": server.url, "token": server.token}
    if not os.environ.get("PULLMD_SERVICE_URL"):
        pytest.skip("PULLMD_SERVICE_URL is not set")
    return {"url": os.environ["PULLMD_SERVICE_URL"], "token": os.environ.get("PULLMD_API_TOKEN")}


@pytest.fixture
def sources(hub):
    """Gives the hub these sources and no others, and leave to read loopback."""
    hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}

    def use(**sources):
        hub.sources.clear()
        hub.sources.update(sources)
        hub.save()

    return use


@pytest.fixture
def own_pace(tmp_path, monkeypatch):
    """Keeps the times of requests apart from those of other tests."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path
