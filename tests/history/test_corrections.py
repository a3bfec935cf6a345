"""A correction is served for as long as its original is, and defeats no rule of access or erasure."""

import shutil

import pytest

from kh_core.base.errors import UsageError
from kh_core.convert import registry
from kh_core.operations import correcting, lookup
from kh_core.pipeline import correcting as publishing
from tests.support.access import finds, mappings, move, note
from tests.support.documents import pdf, zipped
from tests.support.history import age, correct, lapsed, readable, shown, texts
from tests.support.hub import page, prose
from tests.support.traces import archive_of, holding, traces

GARBLED, MENDED = note("garbled"), note("mended", "garbled")


def new_converter(monkeypatch, ending):
    """Has files read by a later version, whose text differs."""
    read, cache_key = registry.Format.read, registry.Format.cache_key
    monkeypatch.setattr(registry.Format, "read", lambda self, data, *rest: read(self, data + ending.encode(), *rest))
    monkeypatch.setattr(registry.Format, "cache_key", lambda *given: cache_key(*given) + " later")


def test_a_correction_is_served_and_marked_and_costs_only_its_changed_chunks(hub, library):
    long = "\n\n".join(f"## Part {number}\n\n{prose(number, 120)}" for number in range(6))
    hub.write("a.md", f"# Tilte\n\n{long} garbled\n")
    hub.write("b.md", note("other"))
    hub.synchronise()
    number, original = hub.ids()["a.md"], shown(hub, "a.md")
    cursor = library.changes().cursor

    done = correct(hub, "a.md", original.replace("garbled", "mended"))
    assert done == {"id": number, "version": 2, "corrected": True, "embedded": 1, "notice": None}
    assert (hub.found("garbled"), hub.found("mended")) == ([], ["a.md"])
    assert {hit["key"]: hit["corrected"] for hit in hub.search("anything")} == {"a.md": True, "b.md": False}
    assert [version["corrected"] for version in hub.json("history", "a.md")] == [False, True]
    assert (changes := library.changes(cursor)).changed == [number]

    assert hub.json("correct", "a.md", "--title", "Quokka rules", "--date", "2019-03-05")["embedded"] == 0
    assert library.changes(changes.cursor).changed == [number]
    hit = hub.search("quokka", "--until", "2019-12-31")[0]
    assert (hit["key"], hit["title"], hit["date"][:10]) == ("a.md", "Quokka rules", "2019-03-05")
    assert hub.found("quokka") == ["a.md"]
    assert hub.documents()["a.md"]["title"] == "Quokka rules"
    hub.kh("export", hub.home / "out.jsonl", "--records")
    assert all(word in (hub.home / "out.jsonl").read_text() for word in ("mended", "Quokka rules", "2019-03-05"))

    assert hub.json("correct", "a.md", "--undo") == done | {"version": 3, "corrected": False, "embedded": 0}
    assert (shown(hub, "a.md"), hub.documents()["a.md"]["title"], hub.found("quokka")) == (original, "Tilte", [])
    correct(hub, "a.md", original.replace("Tilte", "Title"))
    assert hub.documents()["a.md"]["title"] == "Title"


@pytest.mark.slow
def test_a_corrected_pdf_keeps_its_pages_and_its_other_chunks(hub):
    hub.write("a.pdf", pdf([f"{word} {prose(word, 9)}" for word in ("first", "garbled", "third")]))
    hub.synchronise()
    assert correct(hub, "a.pdf", shown(hub, "a.pdf"))["embedded"] == 0
    assert correct(hub, "a.pdf", shown(hub, "a.pdf").replace("garbled", "mended at length"))["embedded"] == 1
    assert [shown(hub, "a.pdf", "--pages", page).split()[0] for page in (1, 2, 3)] == ["first", "mended", "third"]


@pytest.mark.slow
def test_a_correction_outlasts_a_move_a_reingest_and_a_new_converter(hub, monkeypatch):
    hub.write("a.md", GARBLED)
    hub.write("b.md", note("plain"))
    hub.synchronise()
    numbers = hub.ids()
    correct(hub, "a.md", MENDED)
    hub.kh("correct", "b.md", "--title", "Named")

    move(hub, "a.md", "sub/moved.md")
    hub.synchronise()
    hub.kh("reingest", "--source", "docs", "--now")
    new_converter(monkeypatch, "\nBetter.\n")
    hub.ingest()
    assert shown(hub, "b.md").endswith("Better.\n")
    hub.write("sub/moved.md", GARBLED.replace("\n", "\r\n"))
    hub.synchronise()

    assert hub.ids() == {"sub/moved.md": numbers["a.md"], "b.md": numbers["b.md"]}
    assert texts(hub, "sub/moved.md") == [GARBLED, MENDED]
    assert (hub.documents()["b.md"]["title"], hub.found("garbled"), lapsed(hub)) == ("Named", [], [])


@pytest.mark.slow
def test_a_correction_lapses_with_its_original_is_listed_and_comes_back_with_it(hub):
    hub.write("a.md", GARBLED)
    hub.synchronise()
    correct(hub, "a.md", MENDED, "--title", "Named", "--by", "ann")
    assert "corrected (text, title) by ann at" in hub.kh("explain", "a.md").out
    edited = GARBLED + "\nMore.\n"

    def edit(markdown):
        hub.write("a.md", markdown)
        hub.synchronise()
        hit = hub.search("anything")[0]
        return shown(hub, "a.md"), hit["title"], hit["corrected"], lapsed(hub)

    assert edit(edited) == (edited, "Note", False, ["a.md"])
    assert hub.json("review")[0]["problem"] == "correction by ann has lapsed"
    assert edit(GARBLED) == (MENDED, "Named", True, [])
    assert texts(hub, "a.md") == [GARBLED, MENDED, edited, MENDED]

    edit(edited)
    hub.kh("review", "done", "a.md")
    assert lapsed(hub) == []
    edit(GARBLED)
    assert edit(edited + "\nAnd more.\n")[3] == ["a.md"]
    hub.kh("correct", "a.md", "--again")
    assert (shown(hub, "a.md"), lapsed(hub)) == (MENDED, [])

    edit(note("third", "garbled"))
    hub.kh("correct", "a.md", "--undo")
    assert edit(edited + "\nAnd more.\n")[2:] == (False, [])


def test_a_correction_reaches_the_copies_of_its_original_and_no_other_workspace(hub, library):
    hub.sources["docs"]["mappings"] = mappings(hr="hr", sales="sales", public="public")
    hub.save()
    for key in ("hr/a.md", "sales/a.md"):
        hub.write(key, GARBLED)
    hub.synchronise()
    correct(hub, "hr/a.md", MENDED)
    assert [finds(hub, name, "mended") for name in ("hr", "sales")] == [["hr/a.md"], ["sales/a.md"]]

    # Other bytes that convert to the same words, as two bad scans do, are another original.
    hub.write("public/scan.md", GARBLED + "\n\n")
    hub.write("hr/a.md", edited := note("edited", "garbled"))
    hub.synchronise()
    numbers = hub.ids()
    assert len(set(numbers.values())) == 3
    assert readable(library, numbers["public/scan.md"], "public") == [GARBLED]
    assert readable(library, numbers["sales/a.md"], "sales") == [GARBLED, MENDED]
    assert readable(library, numbers["hr/a.md"], "hr") == [GARBLED, MENDED, edited]
    assert lapsed(hub) == ["hr/a.md"]

    hub.kh("withdraw", "hr/a.md", "--yes")
    assert finds(hub, "sales", "mended") == ["sales/a.md"]
    hub.kh("correct", "sales/a.md", "--undo")
    assert hub.ids()["sales/a.md"] == hub.ids()["public/scan.md"]


def test_correcting_one_of_two_files_that_only_convert_alike_gives_no_text_to_the_readers_of_the_other(hub):
    hub.sources["docs"]["mappings"] = mappings(a="public", b="hr")
    hub.save()
    for key, ending in (("a/flyer.md", ""), ("b/pay.md", "\n"), ("b/pay-again.md", "\n\n")):
        hub.write(key, GARBLED + ending)
    hub.synchronise()
    (number,) = set(hub.ids().values())

    done = correct(hub, "b/pay.md", MENDED)
    assert (finds(hub, "public", "mended"), finds(hub, "public", "garbled")) == ([], ["a/flyer.md"])
    assert hub.ids() == {"a/flyer.md": number, "b/pay.md": done["id"], "b/pay-again.md": done["id"]}
    assert (shown(hub, "b/pay-again.md"), done["corrected"]) == (MENDED, True)
    assert "a record of their own" in done["notice"]

    hub.kh("correct", "b/pay.md", "--undo")
    assert correct(hub, f"record:{number}", MENDED)["notice"] is None
    assert finds(hub, "public", "mended") == ["a/flyer.md"]


def test_a_number_does_not_say_which_of_two_scans_with_different_readers_is_corrected(hub):
    hub.sources["docs"]["mappings"] = mappings(a="public", b="hr")
    hub.save()
    scan = pdf([f"garbled {prose('scan', 9)}"])
    for key, ending in (("a/flyer.pdf", b""), ("b/pay.pdf", b"\n")):
        hub.write(key, scan + ending)
    hub.synchronise()
    (number,) = set(hub.ids().values())
    assert "by its key" in correct(hub, f"record:{number}", MENDED, status=2).err
    assert hub.found("mended") == []

    hub.write("b/pay.pdf", scan)
    hub.synchronise()
    correct(hub, f"record:{number}", MENDED)
    assert (finds(hub, "public", "mended"), finds(hub, "hr", "mended")) == (["a/flyer.pdf"], ["b/pay.pdf"])


def test_a_bad_or_outdated_correction_is_refused_and_changes_nothing(hub):
    hub.write("a.md", "---\nowner: ann\n---\n" + GARBLED)
    hub.synchronise()
    for markdown, cause in (
        (" \n", "no text"),
        (b"%PDF-1.7 ...", "not Markdown"),
        ("---\nowner: bo\n---\nText", "`owner`"),
        ("---\nDate: 01/02/2026\n---\nText", "date cannot be read"),
    ):
        assert cause in correct(hub, "a.md", markdown, status=2).err
    for options in ([], ["--undo"], ["--again"], ["--title", " "], ["--date", "1/2/3"], ["--undo", "--title", "x"]):
        hub.kh("correct", "a.md", *options, status=2)
    assert "date cannot be read" in hub.kh("correct", "a.md", "--title", "New", "--date", "", status=2).err
    assert texts(hub, "a.md") == [GARBLED]

    with hub.core() as core:
        found = lookup.find(core, "a.md")
        seen = correcting.current(core, found).state
        correcting.correct(core, found, "---\nowner: ann\ndate: 2020-01-02\n---\n" + MENDED, seen=seen)
        with pytest.raises(UsageError, match="has changed since"):
            correcting.undo(core, found, seen=seen)
    hit = hub.search("mended")[0]
    assert (hit["date"][:10], hit["metadata"]["owner"]) == ("2020-01-02", "ann")


def test_a_correction_that_was_cut_short_or_lacked_its_model_is_finished_later(hub, monkeypatch):
    hub.write("a.md", GARBLED)
    hub.synchronise()
    with monkeypatch.context() as killed, hub.core() as core:
        killed.setattr(publishing, "publish", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            correcting.correct(core, lookup.find(core, "a.md"), MENDED)
    hub.ingest()
    assert hub.found("mended") == ["a.md"]

    hub.embedder.quota = 0
    assert "next sync" in correct(hub, "a.md", note("later"))["notice"]
    assert hub.found("later") == ["a.md"]
    hub.embedder.quota = None
    hub.ingest()
    assert "later" in hub.search("later", "--mode", "vector")[0]["text"]


@pytest.mark.slow
def test_transforms_see_a_correction_and_new_ones_end_it(hub):
    def redact(word):
        code = f"import dataclasses\ndef run(d): return dataclasses.replace(d, text=d.text.replace({word!r}, 'X'))\n"
        hub.write(f"no_{word}.py", code, ".")
        hub.dataset["transforms"] = [f"no_{word}:run"]
        hub.save()
        hub.ingest()

    hub.write("a.md", GARBLED)
    redact("wombat")
    correct(hub, "a.md", note("wombat quokka"))
    assert "X quokka" in shown(hub, "a.md")
    redact("quokka")
    assert (texts(hub, "a.md"), lapsed(hub)) == ([GARBLED], ["a.md"])
    hub.kh("correct", "a.md", "--again")
    assert "X X" in shown(hub, "a.md")


@pytest.mark.slow
def test_a_withdrawal_erases_versions_and_corrections_and_no_correction_brings_a_text_back(hub, night):
    hub.dataset["history"] = "forever"
    hub.save()
    hub.write("a.md", note("firstdraft", "a"))
    hub.write("b.md", note("bystander"))
    hub.write("inner.md", inner := note("innerword"))
    hub.write("box.zip", zipped({"inner.md": inner, "other.md": note("neighbour")}))
    hub.synchronise()
    correct(hub, "a.md", note("lapsedword", "a"), "--title", "Lapsedtitle")
    hub.write("a.md", second := note("seconddraft", "a"))
    hub.synchronise()
    correct(hub, "a.md", mended := note("mendedword", "a"), "--title", "Mendedtitle")
    correct(hub, "b.md", inner)
    correct(hub, "box.zip", shown(hub, "box.zip") + "\nA remark.\n")
    night(hub)
    words = ("firstdraft", "lapsedword", "lapsedtitle", "seconddraft", "mendedword", "mendedtitle")
    assert all([match["key"] for match in hub.json("find", word)] == ["a.md"] for word in words)

    for key in ("a.md", "inner.md"):
        hub.kh("withdraw", key, "--yes")
    assert (hub.found("innerword"), hub.found("bystander")) == ([], ["b.md"])
    assert holding({n: c for n, c in archive_of(hub).items() if n.startswith("corrections")}, "innerword", *words) == []
    for markdown in (inner, second, mended):
        assert "withdrawn" in correct(hub, "b.md", markdown, status=2).err
        hub.write(f"{len(markdown)}.md", markdown)
    hub.synchronise()
    night(hub)
    assert (hub.found("neighbour"), lapsed(hub)) == (["box.zip"], ["b.md"])
    assert hub.found("remark") == ["box.zip"]
    assert traces(hub, "innerword", *words) == []


@pytest.mark.slow
def test_a_deleted_documents_correction_waits_thirty_days_for_it(hub, night):
    hub.write("b.md", page("stays"))

    def delete_for(days):
        (hub.docs / "a.md").unlink()
        hub.synchronise()
        hub.synchronise()
        night(hub)
        age(hub, days)
        night(hub)
        hub.write("a.md", GARBLED)
        hub.synchronise()
        return shown(hub, "a.md")

    hub.write("a.md", GARBLED)
    hub.synchronise()
    correct(hub, "a.md", MENDED)
    assert (delete_for(29), delete_for(31)) == (MENDED, GARBLED)
    assert [name for name in archive_of(hub) if name.startswith("corrections")] == []


@pytest.mark.slow
@pytest.mark.parametrize("way_back", ["restore", "restore without the archive", "restore after a loss", "rebuild"])
def test_versions_come_back_and_no_restore_or_rebuild_takes_a_correction_back_in_time(embedded_hub, night, way_back):
    hub, keys = embedded_hub, ("kept.md", "later.md", "undone.md", "withdrawn.md")
    for key in keys:
        hub.write(key, note("first", key))
    hub.synchronise()
    for key in ("kept.md", "undone.md", "withdrawn.md"):
        correct(hub, key, note("mended" + key[:4], key))
    hub.kh("backup")
    night(hub)
    hub.write("new.md", note("first", "new.md"))
    hub.synchronise()
    for key in ("later.md", "new.md"):
        correct(hub, key, note("mended", key), "--title", "Named")
    hub.kh("correct", "undone.md", "--undo")
    hub.kh("withdraw", "withdrawn.md", "--yes")

    if way_back == "restore without the archive":
        shutil.rmtree(hub.home / ".kh/archive")
    elif way_back != "restore":
        hub.kh("down")
        shutil.rmtree(hub.home / ".kh/knowledge")
    hub.kh(*(["up"] if way_back == "rebuild" else ["restore", "--yes"]))

    assert texts(hub, "kept.md") == [note("first", "kept.md"), note("mendedkept", "kept.md")]
    assert [(hit["key"], hit["title"]) for hit in hub.search("mended", "--mode", "keyword")][:1] == [
        ("later.md", "Named")
    ]
    assert hub.found("first") == ["undone.md"]
    hub.synchronise()
    assert shown(hub, "new.md") == note("mended", "new.md")
    night(hub)
    assert hub.json("find", "mendedwith") == holding(archive_of(hub), "mendedwith") == []
