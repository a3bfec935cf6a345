"""/docs, where each call is tried as it is offered, and the pages of searches and of a generation on trial."""

import json
import os

import pytest
from playwright.sync_api import expect

from tests.support.embedding_server import EmbeddingServer
from tests.support.hub import HubUnderTest
from tests.support.inspector import inspector
from tests.support.serving import running_server

pytestmark = pytest.mark.browser
TOKEN = "token" * 4


@pytest.fixture
def hub(tmp_path, postgres, capfd):
    with postgres.fresh_databases() as environment, EmbeddingServer() as embedder:
        hub = HubUnderTest(tmp_path / "hub", embedder, capfd, environment)
        hub.sources["notes"] = {"push": True}
        hub.sources["docs"]["workspaces"] = ["staff"]
        hub.dataset["interests"] = {"staff": {"sources": ["docs"], "about": {"leave": "Holiday of a team"}}}
        hub.save()
        for product in ("router", "switch"):
            hub.write(f"{product}.md", f"---\nproduct: {product}\n---\n# Holiday\n\nThe {product} team has 28 days.\n")
        hub.synchronise()
        yield hub


@pytest.fixture
def server(hub):
    os.environ["KH_SERVE_TOKENS"] = json.dumps([{"token": TOKEN, "write": ["notes", "docs"]}])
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
    tab.wait_for_function("() => ui.specSelectors.specStr().includes('staff')")
    tab.get_by_role("button", name="Close").last.click()
    paths = server.http.get("/openapi.json").json()["paths"]
    names = [operation["operationId"] for methods in paths.values() for operation in methods.values()]
    for name in sorted(names, key="unlink".__eq__):  # the others need the record in the workspace
        block = tab.locator(f"#operations-default-{name}")
        block.locator(".opblock-summary-control").click()
        if name == "sync_source":  # a sync of the push source would fetch the example page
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


def test_what_readers_missed_and_a_ready_generations_hits_are_reached_from_the_keyboard(hub, visitor):
    hub.dataset |= {"search": {"log": "30d"}, "generations": {"activation": "manual"}}
    hub.dataset["recipe"]["chunking"] = {"size": 500}
    hub.save()
    hub.kh("generations", "build", "--now")
    for query in ("router", "router", "Is there a staff car park?", "where is the staff car park", "x" * 400):
        hub.search(query, "--mode", "keyword")
    tab = visitor.tab
    with inspector(hub) as http:
        tab.goto(f"{http.base_url}/searches")
        visitor.looks("searches")
        for name, shown in (("Unanswered", "car park"), ("Never found", "switch.md")):
            visitor.tabs_to(name)
            tab.keyboard.press("Enter")
            expect(tab.locator("[aria-current=page]", has_text=name)).to_be_visible()
            expect(tab.locator("table.list")).to_contain_text(shown)
            visitor.looks(f"searches-{name.lower().replace(' ', '-')}")
        tab.goto(f"{http.base_url}/generations")
        visitor.tabs_to("Try it beside the active one")
        tab.keyboard.press("Enter")
        tab.get_by_role("searchbox").fill("holiday of the router team")
        tab.keyboard.press("Enter")
        expect(tab.locator(".sides .hit")).to_have_count(4)
        visitor.looks("trial")
