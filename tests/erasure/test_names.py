"""A withdrawal keeps its document out under every name of its own, and keeps out no other."""

import pytest

from tests.support.access import finds, move, note
from tests.support.hub import page


@pytest.mark.parametrize(
    "after",
    [{"handbook": {"folder": "docs"}}, {"people": {"folder": "docs/hr"}, "rest": {"folder": "docs", "exclude": "hr/"}}],
    ids=["renamed", "split"],
)
def test_a_withdrawn_file_stays_out_when_it_is_edited_and_its_source_is(hub, sources, after):
    hub.write("hr/case.md", note("grievance"))
    hub.write("hr/other.md", note("canteen"))
    hub.write("hr/case.md", note("unrelated"), "elsewhere")
    hub.synchronise()
    hub.kh("withdraw", "hr/case.md", "--yes")
    hub.write("hr/case.md", note("grievance") + "\nAnd more.\n")
    sources(**after, elsewhere={"folder": "elsewhere"})
    hub.synchronise()
    assert (hub.found("grievance"), hub.found("unrelated")) == ([], ["hr/case.md"])


def test_a_renamed_source_keeps_its_withdrawals_and_leaves_no_workspace_behind(hub, table, sources):
    table("insert into notes values (?, ?, 'public')", [(1, "grievance"), (2, "salary")])
    hub.synchronise()
    hub.kh("withdraw", "key:1", "--yes")
    table("update notes set text = text || ' and more', workspaces = 'hr'")
    sources(renamed=hub.sources["rows"])
    hub.synchronise()
    assert (hub.found("grievance"), finds(hub, "public", "salary"), finds(hub, "hr", "salary")) == ([], [], ["2"])


def test_front_matter_is_content_and_a_text_file_has_none(hub):
    for name in ("Quokka", "Wombat"):
        hub.write(f"{name[0]}.md", f"---\nname: {name}\n---\n# Contact\n")
    hub.write("safety.txt", "---\nWarning: never mix bleach and ammonia\n---\nWear gloves.\n")
    hub.synchronise()
    assert [hub.found(word) for word in ("quokka", "wombat", "bleach")] == [["Q.md"], ["W.md"], ["safety.txt"]]
    hub.kh("withdraw", "Q.md", "--yes")
    hub.synchronise()
    assert (hub.found("quokka"), hub.found("wombat")) == ([], ["W.md"])


@pytest.mark.longer
def test_a_former_name_is_blocked_only_for_the_withdrawn_content(hub):
    hub.write("other.md", page("other"))
    for word, filed in (("receipt", "filed/receipt.md"), ("passport", "filed/passport.md")):
        hub.write("inbox/scan.md", note(word))
        hub.synchronise()
        move(hub, "inbox/scan.md", filed)
        hub.synchronise()
    (hub.docs / "filed/receipt.md").rename(hub.home / "receipt.md")
    for _ in range(2):
        hub.synchronise()
    hub.kh("withdraw", "filed/passport.md", "--yes")
    for word, expected in (("passport", []), ("invoice", ["inbox/scan.md"]), ("receipt", ["inbox/scan.md"])):
        hub.write("inbox/scan.md", note(word))
        hub.synchronise()
        assert hub.found(word) == expected


@pytest.mark.parametrize(("before", "after"), [("docs", "docs/hr"), ("docs/hr", "docs")])
def test_a_withdrawn_file_stays_out_when_it_is_edited_and_its_source_starts_elsewhere(hub, sources, before, after):
    path = hub.write("hr/case.md", note("grievance"))
    hub.write("hr/other.md", note("canteen"))
    sources(docs={"folder": before})
    hub.synchronise()
    hub.kh("withdraw", path, "--yes")
    path.write_text(note("grievance") + "\nAnd more.\n")
    sources(docs={"folder": after})
    hub.synchronise()
    assert (hub.found("grievance"), len(hub.found("canteen"))) == ([], 1)


@pytest.mark.longer
def test_a_name_that_a_file_has_left_for_another_source_is_not_blocked(hub, sources):
    sources(docs={"folder": "docs"}, filed={"folder": "filed"})
    hub.write("other.md", page("other"), "filed")
    hub.write("scan.md", note("passport"))
    hub.synchronise()
    move(hub, "scan.md", "passport.md", folder="filed")
    hub.synchronise()
    hub.kh("withdraw", "passport.md", "--yes")
    hub.write("scan.md", note("invoice"))
    hub.synchronise()
    assert hub.found("passport invoice") == ["scan.md"]


@pytest.mark.longer
def test_a_name_is_blocked_though_its_file_is_away_and_a_copy_stood_beside_it(hub, sources):
    sources(docs={"folder": "docs"}, filed={"folder": "filed"})
    hub.write("other.md", page("other"))
    original = hub.write("case.md", note("grievance"))
    hub.write("copy.md", note("grievance"), "filed")
    for _ in range(2):
        hub.synchronise()
    original.unlink()
    hub.synchronise()
    hub.kh("withdraw", "copy.md", "--yes")
    hub.write("case.md", note("grievance") + "\nAnd more.\n")
    hub.synchronise()
    assert hub.found("grievance") == []


def test_a_withdrawn_file_stays_out_when_its_source_is_renamed_and_then_moved(hub, sources):
    hub.write("case.md", note("grievance"))
    hub.synchronise()
    hub.kh("withdraw", "case.md", "--yes")
    sources(renamed={"folder": "docs"})
    hub.synchronise()
    hub.write("case.md", note("grievance") + "\nAnd more.\n", "moved")
    hub.write("other.md", note("canteen"), "moved")
    sources(renamed={"folder": "moved"})
    hub.synchronise()
    assert hub.found("grievance canteen") == ["other.md"]


def test_a_withdrawn_file_stays_out_when_renamed_though_another_differs_only_in_its_title(hub):
    for title in ("Quillfeather", "Visitors"):
        hub.write(f"{title}.html", f"<title>{title}</title><p>Ask at the desk.")
    hub.synchronise()
    hub.kh("withdraw", "Quillfeather.html", "--yes")
    move(hub, "Quillfeather.html", "renamed.html")
    hub.synchronise()
    assert hub.found("quillfeather desk") == ["Visitors.html"]


@pytest.mark.longer
def test_a_withdrawal_in_one_database_spares_the_same_id_in_another_with_a_password(hub, postgres, sources):
    with postgres.fresh_databases() as other:
        databases = {"east": other["KH_PLATFORM_URL"], "west": other["KH_KNOWLEDGE_URL"]}
        query = "select 1 as id, '{}' as text from pg_database limit 1"
        sources(**{name: {"database": url, "query": query.format(name)} for name, url in databases.items()})
        hub.synchronise()
        hub.kh("withdraw", f"record:{hub.search('east', '--mode', 'keyword')[0]['id']}", "--yes")
        hub.sources["west"]["query"] = query.format("edited")
        hub.save()
        hub.synchronise()
    assert (hub.found("east"), hub.found("edited")) == ([], ["1"])
