import random
import sqlite3
from contextlib import closing

import pytest

from kh_core.base.document import Document
from kh_core.convert.repaging import repaged
from kh_core.hub.hub import SourceRef
from kh_core.operations import pushing, syncing
from tests.support import site as web
from tests.support.documents import zipped
from tests.support.hub import STAGES, prose
from tests.support.traces import dumps_of, holding, traces

TEXT_ONLY = """
    def text_only(document):
        return replace(document, text=redact(document).text)
"""
DAY = "Tue, 01 Dec 2020 10:00:00 GMT"


def feed_items(site):
    return [
        web.item(
            "From fay@private.org", f"{site.url}/full", content=f"<p>walrus {prose(1)}</p>", author="al@private.org"
        ),
        web.item(
            "Teaser", f"{site.url}/late", summary="Ask the walrus keeper, sam@private.org, about tusks and clams."
        ),
        web.item("Only a walrus title, by tim@private.org", date=DAY),
    ]


@pytest.fixture
def every_kind(hub, site, sources):
    """Nine documents with an address in them, in a source of each family."""
    site.serve("/feed", web.rss(*feed_items(site)))
    sources(
        docs={"folder": "docs"},
        rows={"database": "sqlite:///crm.db", "query": "select * from rows", "metadata": "owner"},
        news={"feeds": f"{site.url}/feed"},
        pages={"urls": [site.serve("/page", web.article("walrus pat@private.org"))]},
        site={"crawl": site.serve("/site/", "<p>A crawled walrus, by cal@private.org</p>")},
        inbox={"push": True},
    )
    hub.write(
        "a.md", f"---\nauthor: amy@private.org\n---\n# Walrus\n\n{prose(2, 120)}\n\n# More\n\nAsk amy@private.org."
    )
    hub.write("a.md", (hub.docs / "a.md").read_text() + f" {prose(3, 120)}")
    with closing(sqlite3.connect(hub.home / "crm.db", isolation_level=None)) as crm:
        crm.execute(
            "create table rows as select 'r' id, 'By rob@private.org' title, 'walrus' text, 'o@private.org' owner"
        )
    documents = [
        Document(
            "p", "walrus pam@private.org", title="To pam@private.org", metadata={"cc": ["pia@private.org"], "n": 1}
        ),
        Document("p.html", data=b"<p>A walrus for hal@private.org</p>"),
    ]
    with hub.core() as core:
        pushing.put(core, SourceRef("default", "inbox"), documents)


@pytest.mark.slow
def test_what_a_transform_removes_is_stored_nowhere(hub, site, every_kind, ours, hits, night):
    ours("", ["redact"])
    with hub.core() as core:
        assert [syncing.dry_run(core, ref).to_embed > 0 for ref in core.sources()] == [True] * 6
    hub.synchronise(STAGES[:1])
    assert holding(dumps_of(hub), "rob@", "o@private", "amy@", "cal@") == []
    hub.synchronise(STAGES[1:2])
    assert holding(dumps_of(hub), "@private.org") == []
    hub.synchronise()
    before = hits("walrus")
    assert len(before) == 9
    assert (before["r"].title, before["r"].metadata) == ("By [address]", {"owner": "[address]"})

    # The feed says the same again beside a new entry, and the teaser's page has come back.
    site.serve("/feed", web.rss(*feed_items(site), web.item("New", f"{site.url}/new", content=prose(4))))
    site.serve("/late", web.article("late lee@private.org"))
    hub.sql("update source_documents set retry_at = now() where retry_at is not null")
    hub.synchronise()
    assert {key: hit.id for key, hit in hits("walrus").items()} == {key: hit.id for key, hit in before.items()}
    assert hits("tusks").keys() == hits("committee late").keys() - {f"{site.url}/page"} == {f"{site.url}/late"}

    versions = "select id, xmin::text from source_documents order by id"
    settled = hub.sql(versions)
    hub.synchronise()
    assert hub.sql(versions) == settled
    night(hub)
    assert traces(hub, "@private.org") == []
    assert not any("private.org" in text for text in hub.embedder.embedded)


@pytest.mark.slow
def test_a_transform_that_is_added_or_changed_later_clears_what_was_stored(hub, every_kind, ours, hits, night):
    hub.synchronise()
    night(hub)
    before = {key: hit.id for key, hit in hits("walrus").items()}
    ((vectors,),) = hub.sql("select count(*) from vectors")
    hub.embedder.embedded.clear()

    ours("", ["redact"])
    hub.synchronise()
    assert {key: hit.id for key, hit in hits("walrus").items()} == before
    assert not any(prose(2, 120) in text for text in hub.embedder.embedded)
    assert hub.sql("select count(*) from vectors") == [(vectors,)]
    assert holding(dumps_of(hub), "@private.org") == []
    night(hub)
    assert traces(hub, "@private.org") == []

    code = """
        def rename(document):
            title = document.title and document.title.replace("address", "person")
            return replace(document, text=document.text.replace("address", "person"), title=title)
    """
    ours(code, ["redact", "rename"])
    hub.synchronise()
    pushed = hits("walrus")["p"]
    assert (pushed.text, pushed.title, pushed.metadata["n"]) == ("walrus [person]", "To [person]", 1)
    assert holding(dumps_of(hub), "To [address]", "From [address]", "walrus [address]") == []

    ours()
    hub.synchronise()
    found = hits("walrus")
    assert {key: hit.id for key, hit in found.items()} == before
    assert (found["p"], found["r"].title) == (pushed._replace(score=found["p"].score), "By rob@private.org")


def test_an_entry_that_the_gate_leaves_out_is_let_go_too(hub, site, sources, ours, hits):
    items = [
        web.item(
            animal, f"{site.url}/{animal}", summary=f"{animal} by s@private.org", content=f"{animal} by c@private.org"
        )
        for animal in ("walrus", "narwhal", "seal")
    ]
    sources(news={"feeds": site.serve("/feed", web.rss(*items)), "keep": {"none": ["seal"]}})
    ours("", ["redact"])
    hub.synchronise()
    assert (len(hits("address")), holding(dumps_of(hub), "@private.org")) == (2, [])
    hub.sources["news"]["keep"] = {"none": ["narwhal"]}
    hub.save()
    hub.synchronise()
    assert hits("address").keys() == {f"{site.url}/walrus"}


def test_titles_page_names_and_reasons_follow_the_text(hub, ours, hits):
    ours(TEXT_ONLY, ["text_only"])
    hub.write("a.md", "# Walrus of amy@private.org\n\nSeen today.")
    hub.write("b.eml", "From: Bo <bo@private.org>\nSubject: Walrus of bo@private.org\n\nSeen yesterday.")
    hub.write("c.zip", zipped({"cy@private.org/one.md": "walrus one", "two.md": "narwhal two"}))
    hub.write("d.zip", zipped({"di@private.org.docx": "not a document"}))
    hub.synchronise()
    found = hits("walrus")
    assert (found["a.md"].title, found["b.eml"].title) == ("Walrus of [address]",) * 2
    assert (found["c.zip"].page, hits("narwhal")["c.zip"].page) == ("part 1", "two.md")
    assert hub.sql("select key from source_documents where state = 'failed'") == [("d.zip",)]
    assert holding(dumps_of(hub), "@private.org") == []


def test_a_transform_may_label_skip_or_fail_a_document(hub, ours, hits):
    code = """
        def sort(document):
            if "draft" in document.text:
                return None
            if "quote" in document.text:
                raise ValueError(document.text)
            if "plain" in document.text:
                raise ValueError("too plain")
            if "steal" in document.text:
                return replace(document, workspaces=["all"])
            return Document(document.key, document.text, metadata={"stem": document.key[0]})
    """
    ours(code, ["sort"])
    for name in "abcde":
        hub.write(f"{name}.md", f"walrus {name * 3}")
    hub.write("twin.md", "walrus aaa")
    hub.synchronise()
    assert hits("walrus", where={"stem": "t"}).keys() == {"twin.md"}

    for name, word in zip("bcdef", ("draft", "quote", "plain", "steal", "draft"), strict=True):
        hub.write(f"{name}.md", f"narwhal {word} {name}")
    hub.synchronise()
    assert {key: hit.stale for key, hit in hits("walrus").items()} == {
        "a.md": False,
        "c.md": True,
        "d.md": True,
        "e.md": True,
    }
    reasons = dict(hub.sql("select key, reason from source_documents"))
    assert reasons["f.md"] == "the transform ours:sort skipped it"
    assert reasons["c.md"].startswith("the transform ours:sort raised ValueError at line")
    assert reasons["d.md"].endswith("of ours.py: too plain")
    assert "changed the key or the workspaces" in reasons["e.md"]
    assert holding(dumps_of(hub), "narwhal") == []
    for _ in range(2):
        hub.synchronise()
    assert hub.sql("select key from source_documents where state = 'skipped' order by 1") == [("b.md",), ("f.md",)]


def test_a_workspace_that_comes_with_a_transform_never_sees_the_text_without_it(hub, ours, hits):
    hub.sources["docs"]["workspaces"] = ["staff"]
    ours()
    hub.write("a.md", "walrus amy@private.org")
    hub.synchronise()
    hub.sources["docs"]["workspaces"] = ["staff", "public"]
    ours("", ["redact"])
    hub.synchronise(STAGES[:-1])
    assert (len(hits("walrus", "staff")), len(hits("walrus", "public"))) == (1, 0)
    hub.synchronise()
    assert hits("walrus", "public")["a.md"].text == "walrus [address]"


def test_a_withdrawal_holds_whatever_the_transforms_do(hub, ours, hits):
    ours()
    hub.write("before.md", "walrus amy@private.org")
    hub.write("after.md", "narwhal bo@private.org")
    hub.synchronise()
    hub.kh("withdraw", "before.md", "--yes")
    ours("", ["redact"])
    hub.write("before again.md", "walrus amy@private.org\r\n")
    hub.synchronise()
    hub.kh("withdraw", "after.md", "--yes")
    ours()
    hub.write("after again.md", "narwhal bo@private.org\r\n")
    hub.write("as served.md", "narwhal [address]")
    hub.synchronise()
    assert (hits("walrus"), hits("narwhal")) == ({}, {})


def test_a_transform_that_skips_everything_waits_at_the_brake_with_the_only_copies(hub, inbox, ours, hits):
    inbox("put", [Document("a", "walrus", metadata={"n": 1})])
    hub.synchronise()
    ours("def forgetful(document):\n    pass", ["forgetful"])
    for _ in range(3):
        hub.synchronise()
    assert not hits("walrus")
    ours("", ["redact"])
    hub.synchronise()
    assert hits("walrus")["a"].metadata == {"n": 1}


@pytest.mark.parametrize("seed", range(20))
def test_a_page_still_starts_where_its_first_remaining_line_does(seed):
    chance = random.Random(seed)
    pages = [[f"line {page}.{line}" for line in range(chance.randint(1, 5))] for page in range(8)]
    old = "".join("\n".join(page) + "\n" for page in pages)
    starts = [(old.index(page[0]), number) for number, page in enumerate(pages)]
    edits = (lambda line: [line], lambda line: [line], lambda line: [line + " changed"], lambda line: [line, "more"])
    edited = [[page[0], *(new for line in page[1:] for new in chance.choice(edits)(line))] for page in pages]
    kept = [number for number in range(8) if number == 0 or chance.random() < 0.8]
    new = "".join("\n".join(edited[number]) + "\n" for number in kept)
    found = repaged(starts, old, new)
    assert [offset for offset, _ in found] == sorted({offset for offset, _ in found})
    assert {(new.index(edited[number][0]), number) for number in kept} <= set(found)
