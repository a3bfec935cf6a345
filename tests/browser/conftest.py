"""One hub under one `kh ui`, and one browser, for all the tests."""

import os
import shutil
from unittest import mock

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import Visitor
from tests.support.embedding_server import EmbeddingServer
from tests.support.hub import HubUnderTest
from tests.support.site import Site, item, prose, rss
from tests.support.ui import running_ui

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def site():
    with Site() as site:
        site.feed = rss(item("Otters", f"{site.url}/otters", content=prose("otters")))
        yield site


@pytest.fixture(scope="session")
def shared(tmp_path_factory, postgres, site):
    """The hub, its UI and their environment. Its folder `docs` starts empty, and its feed has one entry."""
    with postgres.fresh_databases() as environment, EmbeddingServer() as embedder, mock.patch.dict(os.environ):
        hub = HubUnderTest(tmp_path_factory.mktemp("browser") / "hub", embedder, None, environment)
        hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.0/8"], "host_delay": 0}
        hub.dataset["generations"] = {"activation": "manual"}
        hub.embedding["price"] = 20
        hub.sources["docs"] |= {"every": "3s", "workspaces": ["staff"]}
        hub.sources["news"] = {"feeds": [site.serve("/feed", site.feed)], "every": "5s"}
        hub.save()
        with running_ui(hub) as ui:
            yield hub, ui, dict(os.environ)


@pytest.fixture
def hub(shared, capfd, monkeypatch):
    hub, _, environment = shared
    hub.capture = capfd
    os.environ.update(environment)
    monkeypatch.chdir(hub.home)
    return hub


@pytest.fixture
def ui(shared):
    return shared[1]


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert chromium, "The browser tests need Chromium on PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)
        yield browser
        browser.close()


@pytest.fixture
def visitor(browser):
    with browser.new_context(reduced_motion="reduce") as context:
        context.set_default_timeout(60_000)
        yield Visitor(context.new_page())
