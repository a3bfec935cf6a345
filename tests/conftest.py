import os

import pytest

from tests.support.embedding_server import EmbeddingServer
from tests.support.hub import HubUnderTest
from tests.support.postgres import managed_cluster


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
