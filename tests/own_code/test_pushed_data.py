"""The hub holds the only copy of a pushed document: no rebuild, rename or withdrawal of another may lose or leak it."""

import re
import shutil
from datetime import UTC, datetime

import pytest

from kh_core.archive import push_segments
from kh_core.base.document import Document
from kh_core.operations import pushing
from kh_core.operations.pushing import Deleted, Put, Refused
from kh_core.pipeline import waves
from kh_core.search.library import Query
from tests.support.access import note
from tests.support.documents import zipped
from tests.support.hub import STAGES
from tests.support.site import article
from tests.support.traces import archive_of, dumps_of, holding, traces

BOTH, SALES = ["hr", "staff"], {"allowed": ["sales"]}


def doc(key, word=None, workspaces=BOTH, **more):
    return Document(key, note(word or key), workspaces=workspaces, **more)


def times_to_push_again_from(hub):
    times = re.findall(r"push again from (\S+Z)", str(hub.json("status")["faults"]))
    return list(map(datetime.fromisoformat, times))


@pytest.fixture
def rebuild(hub):
    def lose_and_rebuild():
        hub.sql("drop schema kh, kh_generations cascade")
        hub.kh("up")

    return lose_and_rebuild


@pytest.fixture
def served(library):
    """Those of some words that are in a served text. A key that holds one does not count."""

    def search(words, workspace=None):
        found = library.search(Query(words, k=50, mode="keyword", workspaces=workspace and [workspace])).hits
        texts = " ".join(hit.text for hit in found).split()
        return [word for word in words.split() if word in texts]

    return search


@pytest.fixture
def write(hub):
    """Calls a pushing operation on a source of any name."""

    def call(source, operation, *arguments, **options):
        with hub.core() as core:
            return getattr(pushing, operation)(core, pushing.push_source(core, source), *arguments, **options)

    return call


def test_a_put_takes_a_workspace_away_at_once_and_gives_one_only_at_the_sync(hub, inbox, hits, library):
    hub.sources["inbox"]["workspaces"] = ["audit"]
    hub.save()
    inbox("put", [doc("steady"), doc("edited"), doc("emptied"), doc("plain")])
    hub.synchronise()
    cursor = library.changes(allowed=["staff"]).cursor
    inbox("put", [doc("steady", None, ["hr", "board"]), doc("edited", "new", ["hr"]), doc("emptied", None, [])])
    words = "steady edited emptied plain"
    assert {name: sorted(hits(words, name)) for name in ("staff", "hr", "board", "audit")} == {
        "staff": ["plain"],
        "hr": ["edited", "plain", "steady"],
        "board": [],
        "audit": ["edited", "emptied", "plain", "steady"],
    }
    assert len(library.changes(cursor, allowed=["staff"]).removed) == 3
    inbox("put", [doc("emptied")])
    hub.synchronise()
    assert (sorted(hits(words, "staff")), list(hits(words, "board"))) == (["emptied", "plain"], ["steady"])


def test_a_renamed_source_deletes_and_replaces_what_was_put_under_its_earlier_names(hub, sources, write, hits, served):
    sources(inbox={"push": True}, beside={"push": True}, stays={"push": True})
    write("inbox", "put", [doc("deleted"), doc("narrowed"), doc("edited"), doc("kept")])
    write("inbox", "put", [doc("deleted", "walnut", [])], **SALES)
    write("beside", "put", [doc("deleted", "bystander")])
    hub.synchronise()
    write("inbox", "put", [doc("unsynced")])
    before = hits("narrowed edited")
    for names in (["inbox", "stays"], ["second", "stays"], ["third", "stays"]):
        sources(**{name: {"push": True} for name in names})
        write("stays", "delete", [])

    assert write("stays", "delete", ["deleted"]) == Deleted(0)
    assert write("third", "delete", ["deleted", "kept"], **SALES) == Deleted(1)
    assert served("deleted walnut") == ["deleted"]
    assert write("third", "delete", ["deleted", "unsynced"]) == Deleted(2)
    assert write("third", "put", [doc("narrowed", None, ["hr"]), doc("edited", "new")]) == Put(stored=2)
    assert served("narrowed kept deleted", "staff") == ["kept"]
    hub.synchronise()
    after = hits("narrowed new", "hr")
    assert {key: (hit.id, hit.source) for key, hit in after.items()} == {k: (h.id, "third") for k, h in before.items()}
    assert served("edited bystander") == ["bystander"]
    assert sorted((each["source"], each["key"]) for each in hub.json("documents")) == [
        ("beside", "deleted"), ("inbox", "kept"), ("third", "edited"), ("third", "narrowed"),
    ]  # fmt: skip


@pytest.mark.longer
def test_a_put_that_no_sync_has_met_is_found_and_withdrawn(hub, inbox, hits):
    inbox("put", [doc("edited"), doc("shared"), doc("2", "second")])
    hub.synchronise()
    box = zipped({"a.md": note("marchbanks", "a"), "b.md": note("enclosed")})
    inbox("put", [doc("new", "marchbanks"), doc("edited", "marchbanks edit"), Document("box.zip", data=box)])
    inbox("put", [doc("shared", "marchbanks too", []), doc("1", "digits", [])], **SALES)
    assert sorted(row["key"] for row in hub.json("find", "Marchbanks")) == ["box.zip", "edited", "new", "shared"]
    inbox("put", [doc("accents", "Rene\u0301e")])
    assert [row["key"] for row in hub.json("find", "Renée")] == ["accents"]
    assert hub.json("explain", "new")["state"] == "pending"
    assert "record:1" in hub.kh("withdraw", "1", "--yes", status=2).err

    for key in ("new", "box.zip"):
        hub.kh("withdraw", key, "--yes")
    hub.kh("withdraw", "edited", "--yes", "--allow-replacement")
    assert "could be any of these" in hub.kh("withdraw", "shared", "--yes", status=2).err
    (left,) = hub.json("find", "marchbanks")
    hub.kh("withdraw", f"record:{left['id']}", "--yes")
    assert (hub.json("find", "marchbanks"), holding(dumps_of(hub), "marchbanks", "box.zip")) == ([], [])

    copies = [
        Document("copy", note(word).replace("\n", "\r\n")) for word in ("marchbanks", "marchbanks edit", "enclosed")
    ]
    for again in (doc("new", "other"), *copies):
        with pytest.raises(Refused):
            inbox("put", [again])
    hub.synchronise()
    assert (list(hits("marchbanks")), list(hits("shared"))) == ([], ["shared"])


@pytest.mark.slow
def test_a_rebuild_keeps_every_synced_put_and_delete_and_whatever_took_access_away(
    hub, inbox, hits, served, night, rebuild, site
):
    page = site.serve("/otters", article("otters"))
    inbox("put", [doc(key) for key in ("narrowed", "deleted", "replaced", "reduced", "retracted", "twice")])
    inbox("add_url", page, BOTH)
    hub.synchronise()
    night(hub)
    inbox("put", [doc("narrowed", None, ["hr"]), doc("replaced", "final"), doc("limited"), doc("unlinked")])
    inbox("put", [doc("later", title="Tusks", metadata={"n": 1}), Document("broken.pdf", data=b"%PDF-1.4 broken")])
    inbox("put", [Document("box.zip", data=zipped({"a.md": note("agenda")}), workspaces=BOTH)])
    inbox("put", [doc("twice", "walnut", [])], **SALES)
    inbox("delete", ["deleted", page])
    archived_at = datetime.now(UTC)
    hub.synchronise()
    hub.kh("unlink", "unlinked", "staff")
    hub.kh("withdraw", f"record:{hits('walnut')['twice'].id}", "--yes")
    synced_at = datetime.now(UTC)
    inbox("put", [doc("reduced", "lost", ["hr"]), doc("limited", None, ["hr"])])
    inbox("delete", ["retracted"])

    rebuild()
    words = "narrowed reduced limited unlinked deleted replaced retracted otters final later agenda"
    assert (served(words, "staff"), served(words)) == ([], ["narrowed", "reduced"])
    (since,) = times_to_push_again_from(hub)
    assert archived_at.replace(microsecond=0) <= since <= synced_at
    assert [row["key"] for row in hub.json("find", "agenda")] == ["box.zip"]
    hub.synchronise()
    assert served(words, "staff") == ["final", "later", "agenda"]
    assert served(words) == served(words, "hr") == [*words.split()[:4], "final", "later", "agenda"]
    assert (hits("later")["later"].title, hits("later")["later"].metadata) == ("Tusks", {"n": 1})
    assert hub.documents()["broken.pdf"]["state"] == "failed"
    with pytest.raises(Refused):
        inbox("put", [doc("twice", "again", [])], **SALES)
    assert inbox("put", [doc("replaced", "final"), doc("twice")]) == Put(unchanged=2)
    night(hub)
    assert times_to_push_again_from(hub)
    hub.sql("update faults set raised_at = raised_at - interval '1 day'", server="platform")
    night(hub)
    assert (traces(hub, "walnut"), times_to_push_again_from(hub)) == ([], [])


def test_a_sync_sends_no_text_that_transforms_have_not_seen_and_labels_come_back_as_they_left_them(
    hub, inbox, hits, ours, rebuild
):
    ours("def broken(document):\n    assert document.key != 'b'\n    return document", ["broken", "redact"])
    inbox(
        "put",
        [Document(key, f"walrus {key} amy@private.org", title="To amy@private.org", metadata={"n": 1}) for key in "ab"],
    )
    hub.synchronise()
    assert holding(archive_of(hub), "private.org") == []
    rebuild()
    for _ in range(2):
        hub.synchronise()
        assert {key: (hit.text, hit.title, hit.metadata) for key, hit in hits("walrus").items()} == {
            "a": ("walrus a [address]", "To [address]", {"n": 1})
        }


@pytest.mark.slow
def test_the_archives_segments_are_merged_cleared_and_written_again_without_loss(
    hub, inbox, hits, night, rebuild, monkeypatch
):
    monkeypatch.setattr(push_segments, "_MOST_SMALL", 2)

    def segments():
        return {name for name in archive_of(hub) if name.startswith("pushes/")}

    for number in range(6):
        inbox("put", [doc(f"k{number}", f"walrus word{number}")])
        hub.synchronise(STAGES[:2])
        assert 0 < len(segments()) <= 3
    shutil.rmtree(hub.home / ".kh/archive")
    monkeypatch.setattr(push_segments, "SEGMENT_BYTES", 4000)
    inbox("delete", ["k0"])
    hub.synchronise()
    assert len(segments()) == 3
    rebuild()
    hub.synchronise()
    assert sorted(hits("walrus")) == ["k1", "k2", "k3", "k4", "k5"]

    night(hub)
    settled = segments()
    night(hub)
    assert segments() == settled
    hub.kh("withdraw", "k1", "--yes")
    night(hub)
    assert (holding(archive_of(hub), "word1"), len(settled - segments())) == ([], 1)
    hub.kh("remove", "inbox", "--yes")
    night(hub)
    assert segments() == set()


def test_a_sync_that_needs_no_run_or_whose_run_fails_still_sends_its_puts(hub, inbox, hits, rebuild):
    inbox("put", [doc("widened", None, ["hr"])])
    hub.ingest()
    inbox("put", [doc("widened")])
    assert hub.ingest()["run"] is None
    rebuild()
    inbox("put", [doc("unembedded")])

    def fail(_):
        raise pushing.HubError("The model is away.")

    with pytest.raises(pushing.HubError):
        hub.synchronise([*STAGES[:2], fail])
    rebuild()
    hub.synchronise()
    assert sorted(hits("widened unembedded", "staff")) == ["unembedded", "widened"]


@pytest.mark.slow
def test_a_rename_strands_no_put_and_keeps_no_workspace_that_the_new_name_lacks(
    hub, sources, write, served, night, rebuild
):
    sources(inbox={"push": True, "workspaces": ["audit", "board"]})
    box = Document("box.zip", data=zipped({"a.md": note("agenda"), "cv.md": note("member")}), workspaces=BOTH)
    write("inbox", "put", [doc("early"), doc("member"), box])
    hub.synchronise()
    night(hub)
    write("inbox", "put", [doc("later")])
    write("inbox", "put", [doc("later", "walnut", [])], **SALES)
    hub.synchronise()
    sources(wider={"push": True, "workspaces": ["audit", "board", "press"]})
    hub.kh("withdraw", "member", "--yes")
    rebuild()
    hub.synchronise()
    words = "early agenda later walnut"
    assert (served(words, "board"), served(words, "press")) == (["early"], [])

    sources(narrower={"push": True, "workspaces": ["audit"]})
    hub.synchronise()
    assert (served(words, "audit"), served(words, "board"), served(words, "sales")) == (words.split(), [], ["walnut"])
    rebuild()
    hub.synchronise()
    assert (served(words, "audit"), served(words, "board")) == (words.split(), [])
    assert write("narrower", "delete", ["later"], **SALES) == Deleted(1)
    assert served(words) == ["early", "agenda", "later"]


def test_a_rename_strands_no_put_without_its_vectors(hub, sources, write):
    sources(inbox={"push": True})
    write("inbox", "put", [doc("early")])
    hub.embedder.quota = 0
    hub.kh("ingest", status=1)
    hub.embedder.quota = None
    sources(renamed={"push": True})
    hub.synchronise()
    assert [hit["key"] for hit in hub.search(note("early"), "--mode", "vector")] == ["early"]


def test_a_put_outlasts_the_replayed_withdrawal_of_a_document_that_was_once_its_copy(
    hub, inbox, served, night, rebuild
):
    inbox("put", [doc("kept", "walrus"), doc("edited", "walrus")])
    hub.synchronise()
    night(hub)
    inbox("put", [doc("edited", "marchbanks")])
    hub.synchronise()
    hub.kh("withdraw", "edited", "--yes")
    rebuild()
    hub.synchronise()
    assert (served("walrus marchbanks", "staff"), list(hub.documents())) == (["walrus"], ["kept"])


def test_withdrawing_an_unsynced_put_erases_its_copies_and_no_other_record(hub, inbox, served):
    inbox("put", [doc("copy", "marchbanks"), doc("ticket", "thanks", title="Router")])
    hub.synchronise()
    inbox("put", [doc("a", "marchbanks"), doc("b", "thanks", title="Invoice")])
    shared_with = [hub.json("withdraw", f"key:{key}", "--yes")["shared_with"] for key in "ab"]
    assert shared_with == [[], [hub.ids()["ticket"]]]
    hub.synchronise()
    assert (served("marchbanks thanks"), list(hub.documents())) == (["thanks"], ["ticket"])


@pytest.mark.longer
def test_a_rebuild_brings_back_nothing_that_went_with_a_source_whose_name_is_used_again(
    hub, inbox, served, night, rebuild
):
    inbox("put", [doc("archived")])
    hub.synchronise()
    night(hub)
    inbox("put", [doc("sent")])
    hub.synchronise()
    hub.kh("remove", "inbox", "--yes")
    hub.save()
    hub.kh("ingest", "--recreate")
    inbox("put", [doc("fresh")])
    hub.synchronise()
    rebuild()
    assert served("archived sent") == []
    hub.synchronise()
    assert served("archived sent fresh") == ["fresh"]


def test_a_large_put_reaches_the_archive_before_it_is_embedded(hub, inbox, monkeypatch):
    unsent, embed_awaited = [], waves.embed_awaited

    def note_then_embed(*arguments):
        unsent.extend(hub.sql("select count(*) from push_log where segment is null"))
        return embed_awaited(*arguments)

    monkeypatch.setattr(waves, "SMALL_CHANGE", 0)
    monkeypatch.setattr(waves, "embed_awaited", note_then_embed)
    inbox("put", [doc("steady"), doc("plain")])
    hub.ingest("--source", "inbox")
    assert unsent[0] == (0,)
