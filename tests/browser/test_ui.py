import re

import pytest
from playwright.sync_api import expect

from tests.support.hub import eventually, page, prose
from tests.support.ui import running_ui

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]
expect.set_options(timeout=90_000)

ASSETS = ("source_documents", "extracted_markdown", "chunks", "embeddings", "search_index", "generations")
HOSTILE_NAME = """<img src=x onerror="alert('name')">{{ 7 * 7 }}.md"""
HOSTILE_TEXT = """# <script>alert('title')</script>

walrus <script>alert('body')</script> <img src=x onerror="alert('image')">

![portrait](https://images.example/portrait.png) [run me](javascript:alert('link'))
"""


def test_an_operator_drops_a_file_sees_the_graph_launches_a_partition_and_reaches_the_inspector(hub, tab):
    hub.write("first.md", page("first"))
    hub.ingest()
    with running_ui(hub) as ui:
        hub.write("dropped.md", f"# Dropped\n\nwalrus {prose('dropped')}\n")

        tab.goto(f"{ui.dagster}/locations/knowledge_hub/asset-groups/corpus/lineage")
        for asset in ASSETS:
            expect(tab.locator("svg").get_by_text(asset, exact=True).first).to_be_visible()

        eventually(lambda: hub.found("walrus") == ["dropped.md"], 180)
        eventually(lambda: not hub.json("status")["runs"])

        tab.goto(f"{ui.dagster}/locations/knowledge_hub/jobs/ingest")
        tab.get_by_role("button", name="Materialize all").click()
        dialog = tab.get_by_role("dialog")
        dialog.get_by_role("button", name="All", exact=True).click()
        with tab.expect_response(lambda reply: "launchPipelineExecution" in (reply.request.post_data or "")) as launch:
            dialog.get_by_role("button", name=re.compile("Launch (1 )?run")).click()
        run = launch.value.json()["data"]["launchPipelineExecution"]["run"]["id"]

        tab.goto(f"{ui.dagster}/runs/{run}")
        expect(tab.get_by_text("Success", exact=True).first).to_be_visible()

        tab.goto(f"{ui.dagster}/assets/extracted_markdown?view=events")
        with tab.context.expect_page() as opened:
            tab.locator(f'a[href="{ui.inspector}/sources/default/docs"]').first.click()
        opened.value.get_by_role("link", name="dropped.md").click()
        expect(opened.value.locator("article")).to_contain_text("walrus")


def test_a_hostile_document_and_its_name_stay_text_on_every_page(hub, tab):
    hub.write(HOSTILE_NAME, HOSTILE_TEXT)
    hub.ingest()
    alarms, requests = [], []
    tab.on("dialog", lambda dialog: (alarms.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: "Content Security Policy" in message.text and alarms.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))

    def shows_as_text(*texts):
        for text in (HOSTILE_NAME, *texts):
            expect(tab.locator("main")).to_contain_text(text)
        assert tab.locator("script, img, [onerror], [href^=javascript]").count() == 0

    with running_ui(hub) as ui:
        tab.goto(ui.inspector)
        tab.get_by_role("link", name="default/docs").click()
        shows_as_text()

        query = """walrus "><script>alert('query')</script>"""
        tab.get_by_role("searchbox").fill(query)
        tab.get_by_role("button", name="Search").click()
        shows_as_text("<script>alert('body')</script>")
        expect(tab.get_by_role("searchbox")).to_have_value(query)

        tab.locator(".hit > a").first.click()
        expect(tab.locator("article.card")).to_contain_text("<script>alert('body')</script>")
        shows_as_text()
        tab.get_by_role("link", name="Chunks").click()
        shows_as_text("![portrait]")

        backgrounds = set()
        for scheme in ("light", "dark"):
            tab.emulate_media(color_scheme=scheme)
            backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2
        assert alarms == []
        assert all(url.startswith(ui.inspector) for url in requests)
        assert "walrus" not in ui.log.read_text()
