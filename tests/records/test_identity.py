import os
import shutil

import pytest

from tests.support.hub import page, prose


def word(seed):
    return prose(seed).split()[0]


def test_a_second_run_embeds_nothing_and_launches_no_run(hub):
    hub.write_pages(3)
    first = hub.ingest()
    assert (first["state"], first["added"], first["embedded"]) == ("succeeded", 3, 3)
    received = len(hub.embedder.texts)

    second = hub.ingest()
    assert (second["unchanged"], second["embedded"], second["run"]) == (3, 0, None)
    assert len(hub.embedder.texts) == received


def test_a_record_keeps_its_number_and_its_vectors_through_moves_and_edits(hub):
    hub.sources["docs"]["mappings"] = [{"path_prefix": name, "workspace_ids": [name]} for name in ("old", "new")]
    hub.save()
    original = page("a", sections=6)
    hub.write("old/a.md", original)
    hub.write("old/b.md", page("b"))
    hub.ingest()
    ids = hub.ids()

    (hub.docs / "old").rename(hub.docs / "new")
    moved = hub.ingest()
    assert (moved["moved"], moved["missing"], moved["embedded"]) == (2, 0, 0)
    assert hub.ids() == {"new/a.md": ids["old/a.md"], "new/b.md": ids["old/b.md"]}
    assert hub.found(word("a"), "--workspace", "old") == []
    assert hub.found(word("a"), "--workspace", "new") == ["new/a.md"]

    hub.write("new/a.md", original.replace("## Part 3\n", "## Part 3\n\nAn inserted paragraph.\n"))
    assert hub.ingest()["embedded"] == 1
    assert hub.found("inserted") == ["new/a.md"]

    hub.write("new/a.md", f"---\ntitle: Quinces\n---\n{original}")  # an earlier text, with new metadata
    assert hub.ingest()["embedded"] == 0
    assert (hub.found("inserted"), hub.found("quinces")) == ([], ["new/a.md"])

    hub.docs.rename(hub.home / "elsewhere")
    hub.sources["docs"]["folder"] = "elsewhere"
    hub.save()
    assert hub.ingest()["unchanged"] == 2
    assert sorted(hub.ids().values()) == sorted(ids.values())


def test_a_move_with_new_front_matter_retires_the_old_key_at_once(hub):
    hub.write("a.md", page("a"))
    hub.ingest()
    number = hub.ids()["a.md"]
    (hub.docs / "a.md").unlink()
    hub.write("b.md", f"---\nowner: sales\n---\n{page('a')}")
    assert hub.ingest()["embedded"] == 0
    assert hub.ids() == {"b.md": number}


def test_copies_are_one_record_until_one_is_edited(hub):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["more"] = {"folder": "more", "workspaces": ["bids"]}
    hub.save()
    hub.write("a.md", page("a"))
    hub.write("copy.md", page("a"), "more")
    hub.kh("ingest")
    hub.kh("link", "a.md", "legal")
    number = hub.ids()["a.md"]
    assert hub.ids()["copy.md"] == number
    assert hub.documents()["a.md"]["workspaces"] == ["bids", "legal", "sales"]
    assert [hit["key"] for hit in hub.search(word("a"), "--workspace", "bids")] == ["copy.md"]

    hub.write("a.md", page("a") + "\nAn addendum.\n")
    hub.kh("ingest")
    documents = hub.documents()
    assert documents["a.md"]["id"] == number < documents["copy.md"]["id"]
    assert (documents["a.md"]["workspaces"], documents["copy.md"]["workspaces"]) == (
        ["legal", "sales"],
        ["bids"],
    )
    assert hub.found(word("a")) == ["a.md", "copy.md"]

    hub.write("a.md", page("a"))
    hub.kh("ingest")
    assert set(hub.ids().values()) == {number}
    assert hub.json("show", documents["copy.md"]["id"])["id"] == number


def test_two_files_that_are_each_given_the_others_text_keep_their_numbers(hub):
    hub.write_pages(2)
    for path in hub.docs.iterdir():  # times are compared to the second, and this test may take less
        os.utime(path, (1_700_000_000,) * 2)
    hub.ingest()
    ids = hub.ids()
    hub.write("0.md", page("docs1"))
    hub.write("1.md", page("docs0"))
    assert hub.ingest()["embedded"] == 0
    assert hub.ids() == ids
    assert hub.found(word("docs0")) == ["1.md"]


@pytest.mark.parametrize(
    ("renames", "new", "removed"),
    [
        ([(3, 4), (2, 3), (1, 2)], [], 0),
        ([(3, 4), (2, 3), (1, 2)], [1], 0),
        ([(2, 1), (3, 2)], [], 1),
        ([(1, "x"), (2, 1), ("x", 2)], [], 0),
    ],
    ids=["a gap is opened", "a chapter is inserted", "a chapter is taken out", "two change places"],
)
def test_numbers_and_links_follow_files_that_are_renamed_onto_one_another(hub, renames, new, removed):
    hub.write_pages(4)
    hub.ingest()
    hub.kh("link", "2.md", "legal")
    before = hub.ids()
    expected = dict(before)
    for old, to in renames:
        (hub.docs / f"{old}.md").rename(hub.docs / f"{to}.md")
        expected[f"{to}.md"] = expected.pop(f"{old}.md")
    for number in new:
        hub.write(f"{number}.md", page("new"))
        expected[f"{number}.md"] = max(before.values()) + 1

    assert hub.ingest("--dry-run")["removed"] == removed
    result = hub.ingest()
    assert (result["changed"], result["missing"], result["removed"], result["embedded"]) == (0, 0, removed, len(new))
    assert hub.ids() == expected
    assert {hit["id"] for hit in hub.search(word("docs2"), "--workspace", "legal")} == {before["2.md"]}
    assert hub.found(word("docs2")) == [key for key, number in expected.items() if number == before["2.md"]]
    assert hub.ingest()["run"] is None


def open_a_gap(hub):
    for number in (3, 2, 1):
        (hub.docs / f"{number}.md").rename(hub.docs / f"{number + 1}.md")
    hub.synchronise()


def test_a_withdrawal_spares_the_chapter_that_had_its_name_next(hub):
    hub.write_pages(4)
    hub.synchronise()
    open_a_gap(hub)
    (hub.docs / "3.md").unlink()
    hub.synchronise()
    hub.synchronise()
    assert hub.json("withdraw", "4.md", "--yes")["versions"] == 1
    hub.write("back.md", page("docs2"))
    hub.synchronise()
    assert hub.found(word("docs2")) == ["back.md"]


def test_a_withdrawn_file_among_renumbered_ones_stays_out_and_the_others_keep_their_numbers(hub):
    hub.write_pages(4)
    hub.synchronise()
    before = hub.ids()
    hub.kh("withdraw", "1.md", "--yes")
    open_a_gap(hub)
    assert hub.ids() == {"0.md": before["0.md"], "3.md": before["2.md"], "4.md": before["3.md"]}
    assert hub.found(word("docs1")) == []


def test_a_file_that_is_copied_and_then_edited_keeps_its_number(hub):
    path = hub.write("policy.md", page("a"))
    hub.ingest()
    number = hub.ids()["policy.md"]
    shutil.copy2(path, hub.docs / "policy-old.md")
    hub.write("policy.md", page("a") + "\nAn addendum.\n")
    hub.ingest()
    assert hub.ids()["policy.md"] == number < hub.ids()["policy-old.md"]


def test_a_deleted_file_goes_after_two_listings_and_its_number_is_never_reused(hub):
    hub.write_pages(3)
    hub.ingest()
    ids = hub.ids()
    (hub.docs / "2.md").unlink()
    assert hub.ingest()["missing"] == 1
    assert hub.found(word("docs2")) == ["2.md"]
    assert hub.ingest()["removed"] == 1
    assert hub.found(word("docs2")) == []

    hub.write("2.md", page("docs2"))
    assert hub.ingest()["embedded"] == 0
    assert hub.ids()["2.md"] > max(ids.values())


def test_curation_survives_a_reingest(hub):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.save()
    hub.write("a.md", page("a"))
    hub.ingest()
    hub.kh("link", "a.md", "legal")
    hub.kh("unlink", "a.md", "sales")
    hub.write("a.md", page("a") + "\nMore.\n")
    hub.ingest()
    assert hub.json("reingest", "--now")[0]["embedded"] == 0
    assert hub.documents()["a.md"]["workspaces"] == ["legal"]


def test_an_ambiguous_key_is_refused_with_its_candidates(hub):
    hub.sources["more"] = {"folder": "more"}
    hub.save()
    hub.write("a.md", page("a"))
    hub.write("a.md", page("b"), "more")
    hub.kh("ingest")
    refusal = hub.kh("show", "a.md", status=2).err
    assert "default/docs" in refusal
    assert "default/more" in refusal
    assert hub.kh("show", hub.home / "more" / "a.md").out.strip() == page("b").strip()


def test_a_name_that_starts_with_a_tilde_is_no_home_folder(hub):
    hub.write("~$report.docx", b"a lock file")
    hub.ingest()
    assert hub.json("explain", "~$report.docx")["state"] == "skipped"
