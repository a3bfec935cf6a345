"""Outlines, searches within records, awaited vectors, made questions and filled forms, against erasure and recovery."""

import openpyxl
import pytest

from kh_core.search.library import Library, Query
from tests.support import forms
from tests.support.history import correct
from tests.support.hub import prose
from tests.support.traces import traces


def report(word):
    """All of them have one passage in common, and so one vector."""
    common = f"## Common\n\n{prose('common', 120)}"
    return f"# Report\n\n{common}\n\n## About {word}\n\n{word} {prose(word, 120)}\n\nQ: Who sells {word}?\nA: {word}.\n"


@pytest.mark.slow
@pytest.mark.parametrize("way_back", ["restore", "rebuild"])
def test_they_come_back_without_the_model_and_without_what_was_withdrawn(embedded_hub, night, chat, tmp_path, way_back):
    def headings(key):
        return [heading["title"] for heading in hub.json("outline", key)]

    def filled():
        hub.kh("forms", "fill", "form.xlsx", copy := tmp_path / "copy.xlsx")
        return [cell.value for cell in openpyxl.load_workbook(copy).active["B"][1:]]

    def made(folder):
        hub.kh("eval", "--generate", folder, "--count", 40)
        return (hub.home / folder / "queries.jsonl").read_text()

    hub = embedded_hub
    hub.sources["docs"] |= {"forms": ["form.xlsx"], "workspaces": ["bids"]}
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": []}
    hub.save()
    hub.write("form.xlsx", forms.workbook([["Question", "Answer"], ["Who sells walrus?"], ["Who sells zymurgy?"]]))
    for word in ("walrus", "zymurgy", "garbled"):
        hub.write(f"{word}.md", report(word).replace("zymurgy.", "quillfeather."))
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    assert (filled(), "zymurgy" in made("before")) == (["walrus.", "quillfeather."], True)
    hub.embedder.quota = 0
    hub.write("awaited.md", report("narwhal"))
    hub.ingest(status=1)
    numbers = hub.ids()
    hub.kh("backup")
    night(hub)

    hub.kh("withdraw", "zymurgy.md", "--yes")
    correct(hub, "garbled.md", report("mended"))
    if way_back == "rebuild":
        hub.sql("drop schema kh, kh_generations cascade")
    hub.kh(*(["up"] if way_back == "rebuild" else ["restore", "--yes"]))

    assert hub.found("walrus narwhal mended quillfeather") == ["awaited.md", "garbled.md", "walrus.md"]
    assert (headings("awaited.md")[-1], headings("garbled.md")[-1]) == ("About narwhal", "About mended")
    with Library(hub.home) as library:
        gone = numbers["zymurgy.md"]
        assert library.outline(gone) is library.document(gone, section="1") is None
        assert library.search(Query("report", mode="keyword", ids=[gone])).hits == []
        assert library.outline(numbers["awaited.md"], allowed=["sales"]) is None

    hub.embedder.quota, hub.embedder.embedded = None, []
    hub.ingest()
    assert not any(prose("common", 5)[:-1] in text for text in hub.embedder.embedded)
    assert hub.sql("select from unembedded") == []
    assert (filled(), "zymurgy" in made("after")) == (["walrus.", None], False)
    night(hub)
    assert traces(hub, "quillfeather", "about zymurgy") == []
