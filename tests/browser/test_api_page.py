"""/docs, where each call is tried exactly as it is offered."""

import json
import os

import pytest
from playwright.sync_api import expect

from tests.support.embedding_server import EmbeddingServer
from tests.support.hub import HubUnderTest
from tests.support.serving import running_server

pytestmark = pytest.mark.browser
TOKEN = "token" * 4


@pytest.fixture
def server(tmp_path, postgres, capfd):
    with postgres.fresh_databases() as environment, EmbeddingServer() as embedder:
        hub = HubUnderTest(tmp_path / "hub", embedder, capfd, environment)
        hub.sources["inbox"] = {"push": True}
        hub.sources["docs"]["workspaces"] = ["example"]
        hub.save()
        for product in ("router", "switch"):
            hub.write(f"{product}.md", f"---\nproduct: {product}\n---\n# Holiday\n\nThe {product} team has 28 days.\n")
        hub.synchronise()
        os.environ["KH_SERVE_TOKENS"] = json.dumps([{"token": TOKEN, "write": ["inbox", "docs"]}])
        with running_server(hub) as server:
            yield server


def test_every_example_works_untouched_and_where_can_be_sent_in_a_url(server, visitor):
    def execute(block):
        with tab.expect_response(lambda response: response.request.resource_type == "fetch") as answered:
            block.get_by_role("button", name="Execute").click()
        return answered.value

    tab = visitor.tab
    tab.goto(f"{server.url}/docs")
    tab.get_by_role("button", name="Authorize", exact=True).click()
    tab.locator(".auth-container input").fill(TOKEN)
    tab.get_by_role("button", name="Apply credentials").click()
    tab.get_by_role("button", name="Close").last.click()
    paths = server.http.get("/openapi.json").json()["paths"]
    names = [operation["operationId"] for methods in paths.values() for operation in methods.values()]
    for name in names:
        block = tab.locator(f"#operations-default-{name}")
        block.locator(".opblock-summary-control").click()
        if name == "sync_source":  # a sync of the inbox would fetch the example page
            block.locator("tr[data-param-name=source] input").fill("docs")
        response = execute(block)
        assert response.ok, (name, response.url, response.text())
        if name == "search_by_url":
            assert len(response.json()["hits"]) == 2
            block.locator("tr[data-param-name=where] input").fill('{"product": "switch"}')
            block.locator("tr[data-param-name=context] input").fill("section")
            assert [hit["key"] for hit in execute(block).json()["hits"]] == ["switch.md"]
            expect(block.locator(".live-responses-table")).to_contain_text("switch.md")
            visitor.looks("api-search", fits=False)
        block.locator(".opblock-summary-control").click()
