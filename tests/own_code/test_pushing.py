from urllib.parse import quote

import pytest

from kh_core.base.document import Document
from kh_core.base.errors import UsageError
from kh_core.operations import pushing
from kh_core.operations.pushing import Deleted, Put, Refused
from tests.support.hub import STAGES
from tests.support.site import article
from tests.support.traces import dumps_of, holding


def refusals(call, *arguments, **options):
    with pytest.raises(Refused) as raised:
        call(*arguments, **options)
    return {refusal.key: refusal.cause for refusal in raised.value.refusals}, str(raised.value)


def test_a_repeated_put_changes_nothing_and_a_delete_holds_at_once(hub, inbox, hits):
    documents = [Document(f"T-{n}", f"walrus {n}", metadata={"n": n}, workspaces=["support"]) for n in range(15)]
    documents.append(Document("https://example.org/a.html", data=b"<p>walrus page</p>" + b" " * 300_000))
    assert inbox("put", iter(documents)) == Put(stored=16)
    assert inbox("put", documents) == Put(unchanged=16)
    hub.synchronise()
    assert hub.sql("select count(data) from pushed_documents") == [(0,)]
    before = hits("walrus")
    assert len(before) == 16

    hub.embedder.embedded.clear()
    relabelled = Document("T-0", "walrus 0", metadata={"n": -1}, workspaces=["sales"])
    assert inbox("put", [*documents[1:], relabelled]) == Put(stored=1, unchanged=15)
    hub.synchronise()
    assert {key: (hit.id, hit.metadata) for key, hit in hits("walrus", "sales").items()} == {
        "T-0": (before["T-0"].id, {"n": -1})
    }
    assert not hub.embedder.embedded

    assert inbox("delete", [*before, "unknown", ""]) == Deleted(16)
    assert not hits("walrus")
    inbox("put", documents[1:2])
    hub.synchronise(STAGES[-1:])
    hub.synchronise()
    assert hub.sql("select key, state from source_documents") == [("T-1", "indexed")]


def test_a_put_stores_what_it_can_and_says_why_it_refused_the_rest(hub, inbox, hits):
    hub.sources["inbox"]["max_document_mb"] = 0.001
    hub.sources["docs"] = {"folder": "docs"}
    hub.save()
    inbox("put", [Document("secret", "narwhal secret")])
    hub.synchronise()
    inbox("put", [Document("secret", "narwhal not yet listed")])
    hub.kh("withdraw", "secret", "--yes")
    assert holding(dumps_of(hub), "narwhal") == []

    found, message = refusals(
        inbox,
        "put",
        [
            Document("secret", "other words"),
            Document("copy", "narwhal secret\r\n", title="A copy"),
            Document("large", "word " * 300),
            Document("fields", "word", metadata={"a": "b" * 70_000}),
            Document("blank", " "),
            Document("a.exe", data=b"MZ"),
            Document("nul\0", "word"),
            Document("good", "walrus\0 \ud800", metadata={"a\0": float("nan")}),
        ],
    )
    causes = {"withdrawn": ["secret", "copy"], "too_large": ["large", "fields"], "invalid": ["blank", "a.exe", "nul\0"]}
    assert found == {key: cause for cause, keys in causes.items() for key in keys}
    assert message.startswith("7 documents were refused")
    hub.synchronise()
    assert hits("walrus").keys() == {"good"}

    hub.sources["renamed"] = hub.sources.pop("inbox")
    hub.save()
    with hub.core() as core:
        renamed = pushing.push_source(core, "renamed")
        assert refusals(pushing.put, core, renamed, [Document("secret", "new")])[0] == {"secret": "withdrawn"}
        with pytest.raises(UsageError, match="push: true"):
            pushing.push_source(core, "docs")


@pytest.mark.longer
def test_a_limited_caller_is_answered_alike_whether_or_not_a_key_is_anothers(hub, inbox, hits, ours):
    ours("def named(document):\n    return replace(document, metadata={'seen': document.key})", ["named"])
    hub.sources["inbox"]["link"] = "https://example.org/t/{key}"
    hub.save()
    theirs = {"board": ["board"], "shared": ["board", "hr"], "nobody's": [], "https://example.org/": ["board"]}
    gone = {"withdrawn": ["board"], "deleted": ["board"]}
    inbox("put", [Document(key, f"walrus {key}", workspaces=names) for key, names in (theirs | gone).items()])
    hub.synchronise()
    hub.kh("withdraw", "withdrawn", "--yes")
    hub.kh("link", "deleted", "press")
    inbox("delete", ["deleted"])
    before, sales, keys = hits("walrus"), {"allowed": ["sales"]}, [*theirs, *gone, "unknown"]
    assert inbox("delete", keys, **sales) == Deleted(0)
    assert refusals(inbox, "put", [Document("new", "seal", workspaces=["sales", "board"])], **sales)[0] == {
        "new": "forbidden"
    }

    for word in ("otter", "seal"):
        own = [Document(key, f"{word} {key}") for key in keys]
        assert [inbox("put", own, **sales) for _ in range(2)] == [Put(stored=7), Put(unchanged=7)]
        hub.synchronise()
    served = hits("seal", "sales")
    assert {key: (hit.text, hit.workspaces, hit.metadata, hit.url) for key, hit in served.items()} == {
        key: (f"seal {key}", ["sales"], {"seen": key}, f"https://example.org/t/{quote(key)}") for key in keys
    }
    assert min(hit.id for hit in served.values()) > len(theirs | gone)
    assert not hits("otter") and not hits("seal", path="board\x1e") and not hits("1")
    assert hub.documents().keys() == set(keys)
    assert "could be any of these" in hub.kh("withdraw", "board", "--yes", status=2).err

    assert inbox("put", [Document("board", "walrus board", workspaces=["board"])]) == Put(unchanged=1)
    assert inbox("delete", keys[1:], **sales) == Deleted(6)
    hub.synchronise()
    assert {key: (hit.id, hit.text, hit.workspaces) for key, hit in hits("walrus").items()} == {
        key: (hit.id, hit.text, hit.workspaces) for key, hit in before.items()
    }

    # The writer of one of two documents moves its own, though the other is in the workspace that it names.
    inbox("put", [Document("board", "walrus moved", workspaces=["sales"])])
    hub.synchronise()
    assert (hits("walrus", "board").get("board"), hits("seal").keys()) == (None, {"board"})
    assert inbox("delete", ["board"]) == Deleted(2)


def test_a_withdrawn_key_stays_barred_for_all_who_could_see_its_document(hub, inbox, hits):
    url, board, sales = "https://example.org/a", {"allowed": ["board"]}, {"allowed": ["sales"]}
    inbox("put", [Document(key, f"walrus {key}", workspaces=["board", "hr"]) for key in ("first", "second")])
    inbox("put", [Document(key, f"seal {key}") for key in ("first", "second", url)], **sales)
    hub.synchronise()
    hub.kh("withdraw", hits("walrus")["first"].id, "--yes")
    second = hits("seal")["second"].id
    inbox("delete", ["second", url], **sales)
    hub.synchronise()
    hub.kh("withdraw", second, "--yes")
    hub.kh("withdraw", url, "--yes")

    assert inbox("put", [Document("first", "seal edited")], **sales) == Put(stored=1)
    assert inbox("put", [Document("second", "walrus edited", workspaces=["board"])]) == Put(stored=1)
    inbox("delete", ["first", "second"])
    for key, text, caller in [
        ("first", "edited", board),
        ("second", "edited", sales),
        ("first", "edited", {}),
        ("second", "edited", {}),
        ("copy", "walrus first", sales),
        (url, "edited", board),
    ]:
        assert refusals(inbox, "put", [Document(key, text)], **caller)[0] == {key: "withdrawn"}


def test_a_page_and_a_document_under_its_url_do_not_meet(hub, inbox, hits, site):
    hub.sources["inbox"]["lend"] = {"private_hosts": "127.0.0.1"}
    hub.save()
    url, sales = site.serve("/otters", article("otters")), {"allowed": ["sales"]}
    link = site.serve("/old", status=301, location=url)
    inbox("put", [Document(url, "walrus", workspaces=["board"])])
    for address in (url, link):
        assert inbox("add_url", address, **sales) == Put(stored=1)
        hub.synchronise()
        assert (hits("otters", "sales")[address].workspaces, hits("walrus")[url].workspaces) == (["sales"], ["board"])
        assert inbox("delete", [address], **sales) == Deleted(1)
        assert not hits("otters", "sales")
        hub.synchronise()


@pytest.mark.longer
def test_a_known_url_only_gains_workspaces(hub, inbox, hits, site, other_site):
    hub.catalog["web"]["allow_private_hosts"] = ["127.0.0.1"]
    hub.save()
    url = site.serve("/otters", article("otters"))
    link = site.serve("/old", status=301, location=url)
    assert inbox("add_url", link, ["board"]) == Put(stored=1)
    inbox("add_url", other_site.serve("/private", article("herons")))
    hub.synchronise()
    assert not other_site.requests
    assert hub.sql("select state from source_documents order by id") == [("indexed",), ("failed",)]

    assert inbox("add_url", f"{url}?utm_source=mail", ["sales"]) == Put(stored=1)
    assert inbox("add_url", url, ["sales"]) == Put(unchanged=1)
    hub.synchronise()
    assert hits("otters")[url].workspaces == ["board", "sales"]
    assert len(site.hits("/otters")) == 1

    assert inbox("delete", [url], allowed=["sales"]) == Deleted(1)
    assert not hits("otters", "sales")
    hub.synchronise()
    assert hits("otters")[url].workspaces == ["board"]
    for bad in ("otters", "https://me:secret@example.org/"):
        assert refusals(inbox, "add_url", bad)[0] == {bad: "invalid"}

    hub.kh("withdraw", url, "--yes")
    assert [refusals(inbox, "add_url", each)[0] for each in (url, link)] == [{url: "withdrawn"}, {link: "withdrawn"}]
    assert holding(dumps_of(hub), "otters", "/old") == []


def test_a_put_outlasts_transforms_that_raise_or_change_before_it_is_published(hub, inbox, ours, hits, night):
    ours("def broken(document):\n    1 / 0", ["broken"])
    inbox("put", [Document("a", "walrus amy@private.org", title="Tusks")])
    hub.synchronise()
    assert [found["key"] for found in hub.json("find", "walrus")] == ["a"]
    ours("", ["redact"])
    hub.synchronise(STAGES[:2])
    ours("# edited", ["redact"])
    hub.synchronise(STAGES[:1])
    night(hub)
    hub.synchronise()
    hit = hits("walrus")["a"]
    assert (hit.title, hit.text) == ("Tusks", "walrus [address]")

    ours()
    hub.synchronise()
    assert inbox("put", [Document("a", "walrus amy@private.org", title="Tusks")]) == Put(stored=1)
    hub.synchronise()
    assert hits("walrus")["a"].text == "walrus amy@private.org"
