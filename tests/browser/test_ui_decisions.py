"""A curator makes each decision from the keyboard, at both widths, and a search then shows that it was carried out."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE
from tests.support.hub import eventually, page, prose, window

pytestmark = [pytest.mark.browser, pytest.mark.timeout(900)]


class Curator:
    """Has sources and words of its own, named after its screen, so that no test meets another's documents."""

    def __init__(self, hub, ui, visitor, screen):
        self.hub, self.ui, self.visitor, self.screen = hub, ui, visitor, screen

    def source(self, kind, **settings):
        name = f"{kind}-{self.screen}"
        (self.hub.home / name).mkdir()
        self.hub.sources[name] = {"workspaces": [name], **(settings or {"folder": name, "every": "3s"})}
        return name

    def opens(self, path, *patterns):
        self.visitor.reads(f"{self.ui.inspector}/{path}", *patterns)

    def looks(self, name):
        self.visitor.looks(f"{name}-by-{self.screen}")

    def decides(self, button, told, verb):
        self.visitor.presses(button)
        expect(self.visitor.tab.locator("main")).to_contain_text(told)
        self.looks(f"confirm-{verb.lower()}")
        self.visitor.types("Your name", "Curator")
        self.visitor.presses(verb)
        expect(self.visitor.tab.get_by_role("status")).to_be_visible()

    def finds(self, source, word):
        return self.hub.found(word, "--workspace", source)


@pytest.fixture(params=["desktop", "phone"])
def curator(request, hub, ui, visitor):
    visitor.tab.set_viewport_size({"desktop": DESKTOP, "phone": PHONE}[request.param])
    before = set(hub.sources)
    yield Curator(hub, ui, visitor, request.param)
    for name in hub.sources.keys() - before:
        hub.sources[name]["enabled"] = False  # so that the daemon lists it no more
    hub.save()


def test_a_hold_is_found_on_the_first_page_and_approved(curator, hub, visitor):
    source = curator.source("archive")
    files = [hub.write(f"{number}.md", f"quince {prose((source, number))}", source) for number in range(12)]
    hub.save()
    curator.opens(f"sources/default/{source}", "Searchable 12")
    for file in files[1:]:
        file.unlink()
    curator.opens("", f"A large change to {source} is on hold It would remove 11 documents")
    curator.looks("overview")
    visitor.presses(f"A large change to {source}")
    assert len(curator.finds(source, "quince")) > 1
    curator.decides("Approve…", "The hub will remove 11 documents.", "Approve")
    eventually(lambda: curator.finds(source, "quince") == ["0.md"])
    curator.opens("decisions", rf"Approved a change to {source}, to remove 11 documents.*Curator \d{{4}}")
    curator.looks("decisions")


def test_a_duplicate_is_confirmed_undone_and_dismissed_and_an_outdated_page_is_refused(curator, hub, visitor):
    source, tab = curator.source("policies"), visitor.tab
    for name, pence, year in (("travel.md", 40, 2023), ("travel-v2.md", 45, 2025)):
        hub.write(name, f"---\ndate: {year}-01-01\n---\n# Travel\n\nMileage is {pence}p. {prose(source, 80)}\n", source)
    hub.save()
    curator.opens(f"duplicates?source={source}", "travel-v2.md")
    visitor.presses("Compare")
    other = tab.context.new_page()
    other.goto(tab.url)
    tab.bring_to_front()
    curator.decides("Confirm the newer", "Searches will give travel-v2.md, and leave out travel.md.", "Confirm")
    assert curator.finds(source, "mileage") == ["travel-v2.md"]
    other.get_by_role("button", name="Dismiss").click()
    expect(other.get_by_role("alert")).to_contain_text("has changed since the page was shown")
    other.close()
    curator.decides("Undo…", "Searches will give travel.md again.", "Undo")
    assert curator.finds(source, "mileage") == ["travel-v2.md", "travel.md"]
    curator.decides("Dismiss, and", "will not be proposed again", "Dismiss")
    expect(tab.locator("h1 .badge")).to_have_text("dismissed")
    assert curator.finds(source, "mileage") == ["travel-v2.md", "travel.md"]


def test_an_answer_is_promoted_reworded_dismissed_and_added(curator, hub, visitor):
    source, tab = curator.source("faq"), visitor.tab
    question = f"How long is a {curator.screen} kept?"
    hub.write(
        "faq.md", f"# Devices\n\n## {question}\n\nFor three years.\n\n## Who owns a {source}?\n\nWe do.\n", source
    )
    hub.save()

    def offered(question=question):
        found = hub.json("answers", "search", question, "--workspace", source)
        return [each["answer"] for each in found if each["question"] == question]

    def goes_to_the_pair(view):
        curator.opens(f"answers?view={view}", re.escape(question))
        tab.locator(".hit", has_text=question).get_by_role("link", name="faq.md").focus()

    goes_to_the_pair("candidate")
    assert offered() == []
    curator.decides("Promote…", f"offered as an approved answer to readers in {source}", "Promote")
    assert offered() == ["For three years."]
    goes_to_the_pair("promoted")
    visitor.presses("Reword")
    visitor.types("Answer", "For four years.")
    curator.looks("wording")
    curator.decides("Reword…", "Its document keeps its own wording.", "Reword")
    assert offered() == ["For four years."]
    goes_to_the_pair("promoted")
    curator.decides("Dismiss…", "It will not be offered", "Dismiss")
    assert offered() == []

    visitor.presses("Add an answer")
    for label, text in (("Question", "Is there a canteen?"), ("Answer", "Yes."), ("Workspaces", source)):
        visitor.types(label, text)
    curator.decides("Add…", f"readers in {source}", "Add")
    assert offered("Is there a canteen?") == ["Yes."]


def test_a_document_is_marked_as_reviewed_and_corrected(curator, hub, visitor):
    source = curator.source("handbook")
    hub.sources[source]["review"] = {"every": "365d", "owner": source}
    hub.write("visits.md", f"---\ndate: 2020-01-01\n---\n# Visits\n\nWear a lanyrad. {prose(source)}\n", source)
    hub.save()

    def hit(word):
        (found,) = hub.search(word, "--mode", "keyword", "--workspace", source)
        return found

    curator.opens(f"reviews?owner={source}", "visits.md")
    curator.looks("reviews")
    assert hit("wear")["review_overdue"]
    visitor.presses("visits.md")
    curator.decides("Mark as reviewed…", "You vouch that Visits is still right", "Mark")
    assert not hit("wear")["review_overdue"]

    visitor.presses("Correct")
    visitor.types("Text, as Markdown", f"# Visits\n\nWear a badge. {prose(source)}")
    curator.looks("correction")
    curator.decides("Correct…", "The original is not touched.", "Correct")
    curator.looks("corrected")
    assert hit("badge")["corrected"]


def test_files_are_uploaded_to_a_push_source(curator, hub, visitor):
    source = curator.source("inbox", push=True)
    hub.save()
    curator.opens(f"sources/default/{source}", "Upload files")
    visitor.tabs_to("Files")
    names = ["menu.md", "notes.txt"]
    files = [hub.write(name, f"narwhal {prose((source, name))}", "outbox") for name in names]
    visitor.tab.locator(":focus").set_input_files(files)  # in place of the system's own dialogue
    curator.looks("upload")
    curator.decides("Upload…", f"2 files will be stored in {source}", "Upload")
    eventually(lambda: curator.finds(source, "narwhal") == names)


def test_what_waits_for_the_night_says_so_until_the_daemon_has_done_it_in_the_window(hub, ui, visitor):
    source, generations = f"{ui.inspector}/sources/default/docs", f"{ui.inspector}/generations"
    hub.write("night.md", page("night"))
    visitor.reads(f"{ui.inspector}/?q=night.md&view=files", r"night.md docs \d+ indexed")
    hub.dataset["recipe"]["chunking"] = {"size": 700}
    hub.save()
    hub.kh("reingest", "--source", "docs")
    waits = r"Waiting until \d{4}-\d\d-\d\d \d\d:\d\d"
    visitor.reads(source, waits, "re-ingest of default/docs waits for the night window", "kh maintain")
    visitor.looks("source-waits")
    visitor.reads(generations, waits, "chunking.size is 700", "It waits for the night window")

    hub.catalog["night_window"] = window(True)
    hub.save()
    visitor.reads(generations, "It waits for a person", without="Waiting until")
    visitor.looks("generation-ready")
    eventually(lambda: not hub.sql("select from kh.source_documents where source = 'docs' and reconvert"), 240)
    visitor.reads(source, "docs ok", without="Waiting until")
