import pytest

from tests.support import forms
from tests.support.hub import STAGES, prose
from tests.support.traces import traces


@pytest.fixture
def bids(hub):
    """Each of two workspaces has a folder. Gives a function that sets the map."""

    def map_folders(**workspaces):
        hub.sources["docs"]["mappings"] = [{"path_prefix": name, "workspace_ids": w} for name, w in workspaces.items()]
        hub.save()

    hub.sources["docs"]["forms"] = ["*/blank/**"]
    map_folders(north=["north"], south=["south"])
    return map_folders


def placed(hub):
    return {template["key"]: template["workspace"] for template in hub.json("forms")}


@pytest.mark.slow
def test_a_template_is_outside_the_corpus_and_gets_suggestions_from_its_own_workspace_alone(hub, bids, library):
    hub.write("north/blank/form.docx", forms.word_paragraphs())
    hub.write("south/blank/form.xlsx", forms.sheet_with_titles())
    hub.write("north/faq.md", f"Q: Where can I park?\nA: {prose('long', 51)}\n\nQ: Who is your auditor?\nA: Acme.")
    hub.write("south/faq.md", "Q: Do you encrypt your backups?\nA: Always.")
    hub.synchronise()
    assert placed(hub) == {"north/blank/form.docx": "north", "south/blank/form.xlsx": "south"}
    for template in hub.json("forms"):
        fields = [(f["section"], f["question"], f["word_limit"], f["choices"]) for f in template["fields"]]
        assert fields == forms.FIELDS
        assert library.document(template["id"]) is None
    assert hub.found("incident") == []
    assert not [text for text in hub.embedder.embedded if "incident" in text]
    assert "form template" in hub.json("explain", "north/blank/form.docx")["explanation"]
    assert hub.ingest()["run"] is None

    hub.kh("answers", "promote", "--all")

    def suggested(key):
        fields = hub.json("forms", "suggest", key)
        assert [field["question"] for field in fields] == [question for _, question, *_ in forms.FIELDS]
        return {field["question"]: field["answers"] for field in fields if field["answers"]}

    ((question, (hit,)),) = suggested("north/blank/form.docx").items()
    assert (question, hit["key"], hit["too_long"]) == ("Where can I park?", "north/faq.md", True)
    ((question, (hit,)),) = suggested("south/blank/form.xlsx").items()
    assert (question, hit["answer"], hit["too_long"]) == ("Do you encrypt backups?", "Always.", False)
    assert library.resolve(hit["citation"], allowed=["south"])["status"] == "found"
    assert hub.kh("forms", "suggest", "south/blank/form.xlsx").out.count("There is no promoted answer") == 4
    assert "no form template" in hub.kh("forms", "suggest", "north/faq.md", status=2).err


@pytest.mark.longer
def test_a_template_whose_workspace_holds_no_document_has_no_suggestion_and_no_error(hub, bids):
    hub.write("north/blank/form.md", "Who are you?")
    hub.write("south/faq.md", "Q: Who are you?\nA: Acme.")
    hub.synchronise()
    assert [field["answers"] for field in hub.json("forms", "suggest", "north/blank/form.md")] == [[]]


def test_a_template_needs_exactly_one_workspace_which_was_given_for_its_version(hub, bids):
    key = "north/blank/form.md"
    hub.write(key, "Who are you?")
    for given, cause in (([], "gives it none"), (["north", "south"], "gives it north and south"), (["west"], None)):
        bids(north=given)
        hub.synchronise()
        document = hub.documents()[key]
        assert (document["state"] == "failed", placed(hub)) == (bool(cause), {} if cause else {key: "west"})
        assert (cause or "`kh forms`") in document["reason"]

    hub.write(key, "It now asks nothing.")
    hub.synchronise()
    assert [(template["stale"], len(template["fields"])) for template in hub.json("forms")] == [(True, 1)]
    hub.write(key, "Who are they?")
    bids(north=["public"])
    hub.synchronise(STAGES[:1])
    assert placed(hub) == {}
    hub.synchronise()
    assert hub.json("forms", "--workspace", "public")[0]["fields"][0]["question"] == "Who are they?"


def test_a_document_leaves_search_when_it_becomes_a_template_and_comes_back_under_its_number(hub, bids):
    hub.write("north/form.md", "## Do you like walruses?\n\nSay why.")
    hub.write("south/copy.md", "## Do you like walruses?\n\nSay why.")
    hub.write("north/alone.md", "Do you like narwhals?")
    hub.synchronise()
    number = hub.ids()["north/alone.md"]
    hub.sources["docs"]["forms"] = ["north/"]
    hub.save()
    hub.synchronise()
    assert placed(hub) == {"north/alone.md": "north", "north/form.md": "north"}
    assert hub.found("walruses narwhals") == [pair["key"] for pair in hub.json("answers")] == ["south/copy.md"]
    assert hub.found("walruses", "--workspace", "north") == []

    hub.sources["docs"]["forms"] = []
    hub.save()
    hub.synchronise()
    assert (placed(hub), hub.search("narwhals", "--mode", "keyword")[0]["id"]) == ({}, number)


@pytest.mark.longer
def test_a_template_can_be_found_and_withdrawn_whole_or_deleted(hub, bids, night):
    hub.write_pages(1)
    hub.write("north/blank/marchbanks.md", "Who is the firstdraft?")
    hub.write("north/blank/other.md", "Who else?")
    hub.sources["docs"]["forms"] = ["north/blank/marchbanks.md", "other.md"]
    hub.save()
    hub.synchronise()
    hub.write("north/blank/marchbanks.md", "Who is the zymurgist?")
    hub.synchronise()
    night(hub)
    hub.sql("update conversions set unused_since = unused_since - interval '31 days' where markdown !~ 'firstdraft'")
    night(hub)
    assert [row["key"] for row in hub.json("find", "zymurgist")] == ["north/blank/marchbanks.md"]
    assert any(place.startswith("packs/form_templates") for place in traces(hub, "zymurgist"))

    hub.kh("withdraw", "north/blank/marchbanks.md", "--yes")
    hub.write("north/blank/renamed/other.md", "Who is the zymurgist?")
    (hub.docs / "north/blank/other.md").unlink()
    hub.synchronise()
    hub.synchronise()
    night(hub)
    assert (placed(hub), traces(hub, "marchbanks", "zymurgist", "firstdraft")) == ({}, [])
