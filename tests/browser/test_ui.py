"""What a person reads, before and after the hub changes. The tests share one hub, and run in this order."""

import os
import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from kh_app.dagster_setup.launcher import Launcher
from kh_core.control import work
from kh_core.runs.run import Options
from tests.support.documents import pdf
from tests.support.hub import eventually, page, prose
from tests.support.serving import running_server

pytestmark = [pytest.mark.browser, pytest.mark.timeout(900)]
expect.set_options(timeout=60_000)

ASSETS = ("source_documents", "extracted_markdown", "chunks", "embeddings", "search_index", "generations")
TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d"
STAMP = r"\w+ \d+, \d+:\d\d\W[AP]M"
"""What an asset's overview puts between a key and its value."""
HOSTILE_NAME = """<img src=x onerror="alert('name')">{{ 7 * 7 }}.md"""
HOSTILE_TEXT = """# <script>alert('title')</script>

walrus <script>alert('body')</script> <img src=x onerror="alert('image')">

![portrait](https://images.example/portrait.png) [run me](javascript:alert('link'))
"""


def check(ui, asset, name):
    return f"{ui.dagster}/assets/{asset}?view=checks&checkDetail={name}"


def partition(ui, asset, key):
    return f"{ui.dagster}/assets/{asset}?view=partitions&partition={key}"


def check_status(ui, name):
    """What the badge of a check on `source_documents` says. None is "Not Evaluated"."""
    query = """{ assetNodeOrError(assetKey: {path: ["source_documents"]}) { ... on AssetNode { assetChecksOrError {
        ... on AssetChecks { checks { name executionForLatestMaterialization { status } } } } } } }"""
    checks = ui.graphql(query)["assetNodeOrError"]["assetChecksOrError"]["checks"]
    return next(each["executionForLatestMaterialization"] or {} for each in checks if each["name"] == name).get(
        "status"
    )


def runs(ui):
    found = ui.graphql("{ runsOrError { ... on Runs { results { id status tags { key value } } } } }")
    return [run | {tag["key"]: tag["value"] for tag in run["tags"]} for run in found["runsOrError"]["results"]]


def waiting_reports(hub):
    return hub.sql("select from run_reports", server="platform")


def test_the_empty_pages_say_what_would_fill_them(hub, ui, visitor):
    for name, path, words in (
        ("source", "sources/default/docs", "no documents yet"),
        ("duplicates", "duplicates", "no proposed pair"),
        ("answers", "answers", "no such pair"),
        ("search", "?q=walrus&mode=keyword", "No passage was found"),
        ("address", "nowhere", "no page at this address"),
    ):
        visitor.reads(f"{ui.inspector}/{path}", words)
        visitor.looks(f"empty-{name}")


def test_dropped_files_show_in_the_totals_and_the_checks_and_dagster_links_to_their_names(hub, ui, visitor):
    tab, totals = visitor.tab, partition(ui, "search_index", "default/docs")
    visitor.reads(f"{ui.inspector}/sources/default/docs", "Documents 0 Searchable 0")
    hub.write_pages(12)
    hub.write(
        "manuals/router.md", f"---\nproduct: router\n---\n{page('router', 30)}\n## Reset\n\nThe walrus resets it.\n"
    )
    hub.write("manuals/paper.pdf", pdf([prose("one", 8), f"quince {prose('two', 8)}"]))
    for name, days, year in (("leave-old.md", 25, 2023), ("leave-new.md", 28, 2025)):
        hub.write(name, f"---\ndate: {year}-01-01\n---\n# Leave\n\nHoliday is {days} days. {prose('leave', 80)}\n")
    hub.write("faq.md", "# Visits\n\n## Where can I park?\n\nAt the back.\n\n## Is entry free?\n\nNo.\n")
    hub.write(HOSTILE_NAME, HOSTILE_TEXT)
    hub.write("manuals/broken.pdf", b"%PDF-1.7 and nothing more")

    figures = ("total_documents[^a-z]* 19", "total_searchable[^a-z]* 18", "total_failed[^a-z]* 1", "total_cost")
    visitor.reads(totals, *figures, without="router|broken")
    visitor.looks("dagster-totals", fits=False)
    with tab.context.expect_page() as opened:
        tab.locator(f'a[href="{ui.inspector}/sources/default/docs"]').first.click()
    expect(opened.value.locator("main")).to_contain_text("manuals/broken.pdf")
    visitor.reads(f"{ui.dagster}/locations/knowledge_hub/asset-groups/corpus/lineage", *ASSETS)
    visitor.looks("dagster-graph", fits=False)
    visitor.reads(check(ui, "search_index", "no_orphan"), "default: No record has")
    visitor.reads(ui.inspector, "default/docs ok 18 – – 1")
    visitor.looks("sources")


def test_a_search_from_the_keyboard_keeps_its_filters_in_the_address_and_opens_at_the_passage(hub, ui, visitor):
    tab = visitor.tab
    tab.goto(ui.inspector)
    visitor.tabs_to("Knowledge Hub")
    tab.keyboard.press("Tab")
    tab.keyboard.type("walrus\n")
    expect(tab.locator(".hit")).to_have_count(20)
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator(".pager")).to_contain_text("Page 2")

    for label, option in (("Workspace", "staff"), ("Source", "docs"), ("Mode", "keyword")):
        tab.get_by_role("combobox", name=label).select_option(option)
    tab.get_by_label("Where").fill("product=router")
    tab.keyboard.press("Enter")
    expect(tab.locator(".hit")).to_have_count(1)
    assert "workspace=staff&source=docs&mode=keyword&where=product%3Drouter" in tab.url
    visitor.looks("search")
    visitor.tabs_to(tab.locator(".hit > a").inner_text())
    tab.keyboard.press("Enter")
    expect(tab.locator("mark", has_text="The walrus resets it.")).to_be_in_viewport()
    visitor.looks("passage")

    visitor.reads(f"{ui.inspector}/?q=quince&mode=keyword", "paper.pdf")
    tab.locator(".hit > a").click()
    expect(tab.locator(".cited")).to_contain_text(re.compile(r"page \d"))
    visitor.looks("record")
    visitor.reads(f"{ui.inspector}/?q=brok", r"manuals/broken.pdf docs \d+ failed")
    visitor.presses("Files")
    tab.get_by_role("searchbox").fill("LÉAVE")
    visitor.presses("Search")
    expect(tab.locator("nav[aria-label=Results] [aria-current]")).to_have_text("Files")
    expect(tab.locator("td.key")).to_have_text(["leave-new.md", "leave-old.md"])
    visitor.looks("files")
    visitor.reads(f"{ui.inspector}/answers", "Where can I park")
    visitor.looks("answers")


def test_a_hostile_document_and_its_name_stay_text_on_every_page(hub, ui, visitor):
    tab, alarms, requests = visitor.tab, [], []
    tab.on("dialog", lambda dialog: (alarms.append(dialog.message), dialog.dismiss()))
    tab.on("console", lambda message: "Content Security Policy" in message.text and alarms.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))

    def shows_as_text(*texts):
        for text in (HOSTILE_NAME, *texts):
            expect(tab.locator("main")).to_contain_text(text)
        assert tab.locator("script, img, [onerror], [href^=javascript]").count() == 0

    tab.goto(f"{ui.inspector}/sources/default/docs?view=all")
    shows_as_text()
    visitor.looks("source")
    tab.goto(f"{ui.inspector}/?q=onerror&view=files")
    shows_as_text()

    tab.get_by_role("link", name="Passages").click()
    query = """walrus "><script>alert('query')</script>"""
    tab.get_by_role("searchbox").fill(query)
    tab.get_by_role("button", name="Search").click()
    shows_as_text("<script>alert('body')</script>")
    expect(tab.get_by_role("searchbox")).to_have_value(query)

    tab.locator(".hit > a", has_text="alert").click()
    expect(tab.locator("article.card")).to_contain_text("<script>alert('body')</script>")
    shows_as_text()
    tab.get_by_role("link", name="Chunks").click()
    shows_as_text("![portrait]")
    visitor.looks("chunks")

    backgrounds = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    assert alarms == []
    assert all(url.startswith(ui.inspector) for url in requests)
    assert "walrus" not in ui.log.read_text()


def test_a_pair_is_reviewed_side_by_side_and_decided_there(hub, ui, visitor):
    tab = visitor.tab
    visitor.reads(f"{ui.inspector}/duplicates", "leave-old.md leave-new.md")
    visitor.looks("duplicates")
    tab.get_by_role("link", name="Compare").click()
    expect(tab.locator("del, ins")).to_have_text(["Holiday is 25 days.", "Holiday is 28 days."])
    visitor.looks("pair")
    tab.get_by_role("button", name="Confirm the newer").click()
    tab.get_by_role("button", name="Confirm").click()
    expect(tab.locator("h1 .badge")).to_have_text("confirmed")
    assert hub.found("holiday") == ["leave-new.md"]


def test_the_brake_check_turns_red_with_the_next_step_and_green_when_the_files_are_back(hub, ui, visitor):
    brake = check(ui, "search_index", "change_brake")
    visitor.reads(brake, "Latest execution.*Succeeded|Passed", without="is held at the brake")
    for number in range(12):
        (hub.docs / f"{number}.md").unlink()
    visitor.reads(brake, "default/docs is held at the brake: 12 removals", "kh approve default/docs")
    visitor.looks("dagster-brake", fits=False)
    visitor.reads(f"{ui.inspector}/sources/default/docs", "Held at the brake: 12 removals", "put the files back")
    visitor.looks("held")
    totals = partition(ui, "search_index", "default/docs")
    visitor.reads(totals, "total_held[^a-z]* 12")
    hub.write_pages(12)
    visitor.reads(brake, "Evaluation result (Succeeded|Passed)")
    visitor.reads(totals, "total_held[^a-z]* 0", r"\bheld[^a-z]* 0", without="held[^a-z]* 12")
    visitor.looks("dagster-held-no-longer", fits=False)


def test_a_failing_feed_and_a_failed_run_say_why_and_when_until_they_succeed(hub, ui, visitor, site):
    feeds, news, docs = check(ui, "source_documents", "no_failing_feed"), "sources/default/news", "sources/default/docs"
    failed = check(ui, "source_documents", "no_failed_sync")
    visitor.reads(f"{ui.inspector}/{news}", f"/feed ok {TIME}", "Next poll")
    site.serve("/feed", status=500)
    hub.docs.rename(hub.home / "away")
    try:
        visitor.reads(f"{ui.inspector}/{news}", "failing the site answered 500")
        visitor.looks("feeds")
        visitor.reads(feeds, f"default/news: Feed 1 fails .the site answered 500., and its last success was {TIME}")
        visitor.looks("dagster-feed", fits=False)
        visitor.reads(f"{ui.inspector}/{docs}", f"Failed at {TIME}", "mount it")
        visitor.looks("error")
        visitor.reads(failed, "default/docs: .*mount it")
        visitor.looks("dagster-failed-sync", fits=False)

        # A sync of the feed's source takes neither its failure from its page, nor any check's answer away.
        hub.json("reingest", "--source", "news", "--now")
        shown = []
        eventually(lambda: shown.append(check_status(ui, "no_failing_feed")) or not waiting_reports(hub))
        assert {*shown, check_status(ui, "no_failing_feed"), check_status(ui, "no_failed_sync")} == {"FAILED"}
        visitor.reads(partition(ui, "source_documents", "default/news"), "started_by", "Feed 1 fails")
        visitor.looks("dagster-feed-after-sync", fits=False)
    finally:
        site.serve("/feed", site.feed)
        (hub.home / "away").rename(hub.docs)
    visitor.reads(f"{ui.inspector}/{docs}", "docs ok", without="Failed at")
    visitor.reads(feeds, "No feed is failing")
    visitor.reads(failed, "No sync has failed")
    visitor.reads(partition(ui, "source_documents", "default/news"), "default/news", without="Feed 1 fails")


def test_both_pages_of_generations_follow_a_wait_a_switch_and_a_rollback(hub, ui, visitor):
    asset, inspector = f"{ui.dagster}/assets/generations", f"{ui.inspector}/generations"
    visitor.reads(f"{ui.inspector}/sources/default/news", "Searchable 1")
    visitor.reads(asset, "Started with generation 1", "Nothing waits")
    hub.dataset["recipe"]["chunking"] = {"size": 600}
    hub.save()
    visitor.reads(
        asset, f"active_generation {STAMP} 1", f"generation 2 waits for the night window. It starts at {TIME}"
    )
    visitor.looks("dagster-generation-waits", fits=False)
    visitor.reads(inspector, "Generation 1 answers", f"Waiting until {TIME}", "kh generations build --now")
    visitor.looks("generation-waits")

    with hub.core() as core:
        (lane,) = work.BUILD.lanes(core)
        put_off = Launcher(core).launch(work.Task(work.BUILD, lane, Options()))
    visitor.reads(f"{ui.dagster}/runs/{put_off.run_id}", "Canceled", "Put off, with nothing wrong", without="Success")
    visitor.looks("dagster-put-off", fits=False)

    hub.kh("generations", "build", "--now")
    hub.kh("generations", "activate")
    visitor.reads(asset, "Switched from generation 1 to 2", "Recall against exact search is 1.00", "Nothing waits")
    visitor.looks("dagster-generations", fits=False)
    hub.kh("generations", "rollback")
    visitor.reads(asset, "Rolled back from generation 2 to 1", f"previous_generation {STAMP} 2")
    visitor.reads(
        inspector,
        "Generation 1 answers searches. Before it, generation 2",
        "Rolled back.*Switched",
        "Recall",
        "kh.yaml still holds",
    )
    visitor.looks("generations")


def test_the_api_is_read_and_tried_with_a_token_and_no_other_host(hub, visitor):
    tab, requests = visitor.tab, []
    tab.on("request", lambda request: requests.append(request.url))
    os.environ["KH_SERVE_TOKENS"] = token = "token" * 4
    with running_server(hub) as server:
        tab.goto(f"{server.url}/docs")
        search = tab.locator("#operations-default-search")
        search.locator(".opblock-summary-control").click()
        search.get_by_role("button", name="Execute").click()
        expect(search.locator(".live-responses-table")).to_contain_text("Send a token")

        tab.get_by_role("button", name="Authorize", exact=True).click()
        tab.locator(".auth-container input").fill(token)
        tab.get_by_role("button", name="Apply credentials").click()
        tab.get_by_role("button", name="Close").last.click()
        search.get_by_role("button", name="Execute").click()
        expect(search.locator(".live-responses-table")).to_contain_text("leave-new.md")
        visitor.looks("api", fits=False)
    assert all(url.startswith((server.url, "data:")) for url in requests)


def test_a_misspelt_key_fails_a_check_and_is_told_in_the_terminal_and_a_new_feature_gets_its_sensor(hub, ui, visitor):
    valid = check(ui, "source_documents", "valid_catalog")
    hub.dataset["sourcse"] = {}
    hub.save()
    try:
        visitor.reads(valid, "unknown key 'sourcse'; the nearest valid key is 'sources'")
        visitor.looks("dagster-catalog", fits=False)
        assert ui.log.read_text().count("unknown key 'sourcse'") == 1
        visitor.reads(f"{ui.dagster}/automation", "feed_sensor", without="upstream_sensor")
    finally:
        del hub.dataset["sourcse"]
        hub.sources["docs"]["deps"] = ["crm/tickets"]
        hub.save()
    visitor.reads(valid, "kh.yaml is valid", "Evaluation result (Succeeded|Passed)")
    visitor.reads(f"{ui.dagster}/automation", "upstream_sensor")
    visitor.reads(f"{ui.dagster}/jobs", "confirm_duplicate", without="enrich")
    visitor.looks("dagster-jobs", fits=False)


def test_a_commands_sync_shows_with_its_true_time_and_starter_and_is_no_run(hub, ui, visitor):
    def add_row(number):
        with closing(sqlite3.connect(hub.home / "rows.db", isolation_level=None)) as database:
            database.execute("create table if not exists notes (id, text)")
            database.execute("insert into notes values (?, ?)", (number, page(number)))

    def its_runs():
        return [run["status"] for run in runs(ui) if run.get("dagster/partition") == "default/rows"]

    add_row(1)
    hub.sources["rows"] = {"database": "sqlite:///rows.db", "query": "select * from notes", "every": "1d"}
    hub.save()
    eventually(lambda: its_runs() == ["SUCCESS"], 240)
    add_row(2)
    hub.embedder.latency = 3
    try:
        run = hub.ingest("--source", "rows")["run"]
    finally:
        hub.embedder.latency = 0
    text = visitor.reads(partition(ui, "search_index", "default/rows"), "started_by command", run)
    assert float(re.search(r"duration_seconds ([\d.]+)", text)[1]) >= 3
    visitor.looks("dagster-command", fits=False)
    assert its_runs() == ["SUCCESS"]


def test_a_backfill_by_day_says_that_every_source_waits_and_its_advice_starts_it(hub, ui, visitor):
    tab, starts = visitor.tab, f"{hub.catalog['night_window']['start']} UTC"
    waits = check(ui, "search_index", "nothing_waits")
    hub.write("note.md", page("note"))  # so that the folder has work to put off, even if this test runs alone
    visitor.reads(f"{ui.inspector}/?q=note.md&view=files", r"note.md docs \d+ indexed")
    visitor.reads(waits, "Nothing waits for the night window")
    tab.goto(f"{ui.dagster}/locations/knowledge_hub/jobs/ingest")
    tab.get_by_role("button", name="Materialize all").click()
    dialog = tab.get_by_role("dialog")
    dialog.get_by_role("button", name="All", exact=True).click()
    visitor.looks("dagster-launch", fits=False)
    dialog.get_by_role("button", name=re.compile("Launch.*backfill")).click()

    def of_backfill():
        return [run for run in runs(ui) if "dagster/backfill" in run]

    def sleeper():
        asleep = (run for run in of_backfill() if "kh/waiting" in run)
        return next((f"{ui.dagster}/runs/{run['id']}" for run in asleep), None)

    run = eventually(sleeper, 180)
    visitor.reads(run, f"A backfill waits for the night window. It starts at .*{starts}. To start it now")
    visitor.looks("dagster-run-waits", fits=False)
    visitor.reads(f"{ui.dagster}/runs?view=RUNS", "kh/waiting: ?A backfill")
    visitor.looks("dagster-runs", fits=False)
    sources = [f"default/{name}" for name in hub.sources]
    visitor.reads(waits, *(f"{source} waits for the night window" for source in sources), "or run `?kh maintain")
    visitor.looks("dagster-check-waits", fits=False)
    for source in sources:
        visitor.reads(partition(ui, "search_index", source), f"waits for the night window.* It starts at .*{starts}")
    visitor.looks("dagster-asset-waits", fits=False)

    hub.kh("maintain")
    visitor.reads(run, "Success")
    eventually(lambda: [run["status"] for run in of_backfill()] == ["SUCCESS"] * len(sources), 400)
    visitor.reads(waits, "Evaluation result (Succeeded|Passed)")
