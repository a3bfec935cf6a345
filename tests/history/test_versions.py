"""Earlier versions can be listed, read and compared, by those who held them, for as long as `history` says."""

import random
import re
from datetime import UTC, datetime

import pytest

import knowledge_hub as kh
from kh_core.search.history import unified
from kh_core.search.library import Query
from tests.support.access import mappings, move, note
from tests.support.history import age, readable, shown, texts

ONE, TWO, THREE, FOUR = (note(word, "same") for word in ("one", "two", "three", "four"))


def serve(hub, key, *markdowns):
    for markdown in markdowns:
        hub.write(key, markdown)
        hub.synchronise()


@pytest.mark.longer
def test_versions_are_listed_read_by_number_or_time_and_compared(hub, library):
    serve(hub, "a.md", ONE)
    citation = library.search(Query("one")).hits[0].citation
    serve(hub, "a.md", TWO, TWO + "\n\n", ONE, THREE)
    move(hub, "a.md", "b.md")
    hub.synchronise()

    versions = hub.json("history", "b.md")
    assert [version["version"] for version in versions] == [1, 2, 3, 4]
    assert [version["served_until"] for version in versions] == [*(each["served_from"] for each in versions[1:]), None]
    assert texts(hub, "b.md") == [shown(hub, "b.md", "--at", each["served_from"]) for each in versions]
    assert texts(hub, "b.md") == [ONE, TWO, ONE, THREE]
    assert shown(hub, "b.md", "--at", datetime.now(UTC).date()) == THREE
    diff = hub.kh("history", "b.md", "--diff", 1, 2).out.splitlines()
    assert [line[:4] for line in diff] == ["--- ", "+++ ", "@@ -", " # N", " ", "-one", "+two"]
    assert hub.json("history", "b.md", "--diff", 1, 3)["diff"] == ""

    resolved = library.resolve(citation)
    assert (resolved["status"], resolved["cited_text"], resolved["cited_version"]) == ("changed", ONE.strip(), 3)
    for options in (["--version", 5], ["--version", 0], ["--at", "2001-01-01"]):
        assert "no such version" in hub.kh("show", "b.md", *options, status=1).err
    for options in (["--at", "noon"], ["--version", 1, "--at", "2030-01-01"], ["--version", 1, "--section", 1]):
        hub.kh("show", "b.md", *options, status=2)


@pytest.mark.longer
def test_a_version_is_read_only_in_a_workspace_that_held_it_and_holds_the_record_now(hub, library):
    hub.sources["inbox"] = {"push": True}
    hub.save()

    def put(markdown, *workspaces):
        with kh.connect(hub.home) as client:
            client.put("inbox", kh.Document("a", markdown, workspaces=workspaces))
        hub.synchronise()
        return {name: readable(library, hub.ids()["a"], name) for name in ("hr", "sales")}

    put(ONE, "hr")
    citation = library.search(Query("one")).hits[0].citation
    assert put(TWO, "sales") == {"hr": [], "sales": [TWO]}
    assert "cited_text" not in library.resolve(citation, allowed=["sales"])
    assert "cited_text" not in library.resolve(citation, allowed=["hr", "sales"])
    assert library.difference(hub.ids()["a"], 1, 2, allowed=["sales"]) is None
    assert put(THREE, "hr", "sales") == {"hr": [ONE, THREE], "sales": [TWO, THREE]}
    # A workspace that was taken from a version was a mistake, which a later version does not repeat.
    put(THREE, "hr")
    assert put(FOUR, "hr", "sales") == {"hr": [ONE, THREE, FOUR], "sales": [TWO, FOUR]}

    hub.kh("link", "a", "board")
    hub.kh("unlink", "a", "hr")
    assert [readable(library, hub.ids()["a"], name) for name in ("board", "hr")] == [[FOUR], []]


@pytest.mark.slow
def test_each_copy_keeps_its_own_past_through_a_merge_a_fork_and_a_move_to_another_source(hub, library):
    hub.sources["docs"]["mappings"] = mappings(hr="hr", sales="sales")
    hub.sources["more"] = {"folder": "more", "workspaces": ["hr"]}
    hub.write("anchor.md", note("anchor"), "more")
    hub.save()
    serve(hub, "hr/a.md", ONE, THREE)
    serve(hub, "sales/b.md", TWO)
    first, second = hub.ids()["hr/a.md"], hub.ids()["sales/b.md"]
    serve(hub, "sales/b.md", THREE)

    assert hub.ids()["sales/b.md"] == first
    assert [readable(library, first, name) for name in ("hr", "sales")] == [[ONE, THREE], [TWO, THREE]]
    assert texts(hub, "sales/b.md") == texts(hub, f"record:{second}") == [TWO, THREE]
    assert texts(hub, "hr/a.md") == texts(hub, f"record:{first}") == [ONE, THREE]

    serve(hub, "sales/b.md", FOUR)
    assert readable(library, hub.ids()["sales/b.md"], "sales") == [TWO, THREE, FOUR]
    move(hub, "hr/a.md", "c.md", folder="more")
    hub.synchronise()
    hub.synchronise()
    assert "hr/a.md" not in hub.ids()
    assert readable(library, hub.ids()["c.md"], "hr") == [ONE, THREE]


@pytest.mark.longer
def test_copies_that_are_deleted_together_each_leave_the_earliest_past_to_their_twin(hub):
    for number in range(12):
        hub.write(f"kept{number}.md", note(f"kept{number}"))
    pasts = {"a.md": (ONE, "kept0"), "b.md": (TWO, "kept0"), "c.md": (THREE, "kept1")}
    for key, (earlier, _) in pasts.items():
        serve(hub, key, earlier)
    for key, (_, twin) in pasts.items():
        hub.write(key, note(twin))
    hub.synchronise()
    for key in pasts:
        (hub.docs / key).unlink()
    hub.synchronise()
    hub.synchronise()

    assert [texts(hub, key) for key in ("kept0.md", "kept1.md")] == [[ONE, note("kept0")], [THREE, note("kept1")]]
    assert hub.sql("select count(*) from earlier_versions") == [(2,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "after_ten_days", "after_fifty"),
    [("7d", (1, 2), (1, 1)), (None, (2, 2), (1, 1)), ("forever", (2, 2), (2, 2))],
)
def test_history_keeps_texts_and_never_vectors_longer_than_the_cache(hub, night, setting, after_ten_days, after_fifty):
    hub.dataset["history"] = setting
    hub.save()
    serve(hub, "a.md", ONE, TWO)
    night(hub)

    def after(days):
        age(hub, days)
        night(hub)
        return len(texts(hub, "a.md")), len(hub.sql("select from conversions"))

    assert (after(10), after(40)) == (after_ten_days, after_fifty)
    assert len(hub.sql("select from vectors")) == 1
    assert hub.json("history", "a.md")[-1]["version"] == 2


def test_a_wrong_history_setting_is_named(hub):
    hub.dataset["history"] = "always"
    hub.save()
    assert "such as 30d, or forever" in hub.kh("status", status=2).err


@pytest.mark.parametrize("seed", range(20))
def test_a_diff_turns_the_old_text_into_the_new(seed):
    generator = random.Random(seed)
    old, new = (generator.choices(["", "a", "b", "-c", "+d", "e\fe"], k=generator.randint(1, 40)) for _ in range(2))
    old, new = ["# T", *old, *"0123456789", "x"], ["# T", *new, *"0123456789", "y"]
    patched, taken = [], 0
    for line in unified("\n".join(old), "\n".join(new), "a", "b").split("\n")[2:-1]:
        if hunk := re.fullmatch(r"@@ -(\d+),\d+ \+\d+,\d+ @@", line):
            patched += old[taken : (taken := int(hunk[1]) - 1)]
            continue
        if line[0] != "+":
            assert old[taken] == line[1:]
            taken += 1
        patched += [line[1:]] * (line[0] != "-")
    assert patched + old[taken:] == new
