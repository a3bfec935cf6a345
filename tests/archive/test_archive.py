import gzip
import json
import os
import shutil

import pytest

from kh_core.archive import kept, loading, snapshot
from kh_core.archive.store import Folder, Unreachable
from kh_core.base.errors import HubError
from tests.support.access import finds, move, note
from tests.support.hub import page, prose
from tests.support.s3 import s3_server
from tests.support.site import Site, item, rss
from tests.support.site import prose as paragraphs
from tests.support.traces import archive_of, holding, unpacked


@pytest.fixture
def lose_knowledge(hub, monkeypatch):
    monkeypatch.setattr("kh_core.search.library._PATIENCE_SECONDS", 0)
    return lambda: hub.sql("drop schema kh, kh_generations cascade")


@pytest.mark.longer
def test_a_lost_server_is_rebuilt_with_its_numbers_links_and_articles_at_no_cost(hub, night, lose_knowledge, library):
    hub.write_pages(3, sections=3)
    hub.write("odd\tname.md", "# Tabs\n\nA back\\slash,\ta tab and \\N. " + prose("odd"))
    with Site() as site:
        entry = item("Tides", f"{site.url}/tides", content=paragraphs("tides", 12))
        site.serve("/feed", rss(entry), "application/rss+xml")
        hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.1"], "host_delay": 0}
        hub.sources["news"] = {"feeds": [f"{site.url}/feed"]}
        hub.save()
        hub.synchronise()
    del hub.sources["news"]
    hub.kh("link", "1.md", "legal")
    night(hub)
    kept = ("conversions", "feed_articles", "token_usage", "record_keys", "vectors")
    tables = {table: hub.sql(f"select t::text from {table} t order by 1") for table in kept}
    state, ids = hub.state(), hub.ids()
    hub.write("later.md", page("later"))
    hub.synchronise()
    later, paid = hub.ids()["later.md"], len(hub.embedder.texts)
    cursor = library.changes().cursor

    lose_knowledge()
    assert "not ready" in hub.kh("search", "docs1", "--mode", "keyword", status=1).err
    hub.kh("up")

    assert (hub.state(), hub.ids(), len(hub.embedder.texts)) == (state, ids, paid)
    assert {table: hub.sql(f"select t::text from {table} t order by 1") for table in kept} == tables
    assert hub.found("docs1", "--workspace", "legal") == ["1.md"]
    assert library.changes(cursor)[:3] == ([], sorted(ids.values()), [later])
    hub.synchronise()
    assert hub.ids()["later.md"] > later


def test_a_command_lists_no_decisions_unless_the_server_or_the_archive_has_news(hub, monkeypatch):
    def listed():
        folders, names = set(), Folder.names
        with monkeypatch.context() as patch:
            patch.setattr(Folder, "names", lambda store, folder: folders.add(folder) or names(store, folder))
            with hub.core():
                return folders & {kind.folder for kind in kept.KINDS}

    def copies():
        return [name for name in archive_of(hub) if name.startswith("reviews/")]

    hub.write_pages(1)
    hub.synchronise()
    hub.kh("review", "done", "0.md")
    assert listed() == set()

    sent = copies()
    hub.sql("update reviews set reviewed_at = reviewed_at + interval '1 s'")  # as by a command that was then killed
    assert (listed(), listed()) == ({"reviews"}, set())
    assert len(copies()) == 1 and copies() != sent

    shutil.rmtree(hub.home / ".kh/archive")
    assert listed() and len(copies()) == 1

    hub.sql("delete from reviews; delete from kept_objects; update kept_stamp set stamp = gen_random_uuid()")
    assert listed() and len(hub.sql("select from reviews")) == 1


@pytest.mark.longer
def test_a_rebuild_is_finished_though_the_archive_has_gone_out_of_reach_since_it_was_read(
    hub, night, lose_knowledge, monkeypatch
):
    def unreachable(*_):
        raise Unreachable("a test")

    def load_and_lose_the_archive(*arguments, load=loading.load):
        load(*arguments)
        for method in ("names", "get"):
            monkeypatch.setattr(Folder, method, unreachable)

    hub.write_pages(1)
    hub.synchronise()
    night(hub)
    lose_knowledge()
    monkeypatch.setattr(loading, "load", load_and_lose_the_archive)
    with hub.core():
        assert hub.found("docs0") == ["0.md"]


@pytest.mark.longer
def test_a_rebuild_brings_back_nothing_withdrawn_or_removed_since_and_survives_an_interruption(
    hub, night, lose_knowledge, monkeypatch
):
    hub.write_pages(2)
    hub.write_pages(1, "old")
    hub.sources["old"] = {"folder": "old"}
    hub.save()
    hub.synchronise()
    night(hub)
    hub.kh("withdraw", "1.md", "--yes")
    hub.kh("remove", "old", "--yes")
    lose_knowledge()

    def interrupt(*_):
        raise HubError("Interrupted.")

    with monkeypatch.context() as patch:
        patch.setattr("kh_core.pipeline.catching_up.index", interrupt)
        hub.kh("status", status=1)
    assert "not ready" in hub.kh("search", "docs0", status=1).err
    assert hub.ingest()["embedded"] == 0
    assert [hub.found(word) for word in ("docs0", "docs1", "old0")] == [["0.md"], [], []]


def test_a_night_copies_only_new_packs_and_a_crash_leaves_the_last_copy_whole(hub, night, monkeypatch):
    monkeypatch.setattr(snapshot, "PACK_BYTES", 3000)
    hub.write_pages(20)
    hub.synchronise()
    night(hub)
    assert night(hub)["packs_written"] == 0
    first = archive_of(hub)
    assert 1 < sum(name.startswith("packs/vectors") for name in first) < 20
    assert (hub.home / ".kh/archive").stat().st_mode & 0o077 == 0

    hub.kh("withdraw", "13.md", "--yes")
    put = Folder.put

    def die_at_the_manifest(folder, name, content):
        if name == "manifest.json":
            raise Unreachable("No space left on device")
        put(folder, name, content)

    with monkeypatch.context() as patch, pytest.raises(Unreachable):
        patch.setattr(Folder, "put", die_at_the_manifest)
        night(hub)
    assert first.items() <= archive_of(hub).items()
    (hub.home / ".kh/archive/packs/.draft-left").write_text("docs13")
    night(hub)
    after = archive_of(hub)
    assert holding(after, "docs13", "13.md") == []
    assert len([name for name in first.keys() - after.keys() if name.startswith("packs/vectors")]) == 1


def test_unused_entries_leave_caches_and_archive_after_30_days_and_can_still_be_kept_out(hub, night):
    hub.write("a.md", page("earlier"))
    hub.synchronise()
    hub.write("a.md", page("current"))
    hub.synchronise()
    night(hub)
    hub.sql("update conversions set unused_since = unused_since - interval '29 days'")
    night(hub)
    assert holding(archive_of(hub), "page earlier")
    hub.sql("update conversions set unused_since = unused_since - interval '1 day'")
    counts = night(hub)
    assert (counts["conversions_cleared"], counts["vectors_cleared"]) == (1, 1)
    assert (holding(archive_of(hub), "page earlier"), hub.found("current")) == ([], ["a.md"])

    hub.kh("withdraw", "a.md", "--yes")
    hub.write("b.md", page("earlier"))
    hub.synchronise()
    assert hub.documents() == {}


def test_a_dropped_dataset_leaves_the_archive_that_night(hub, night):
    hub.write_pages(1)
    hub.synchronise()
    night(hub)
    hub.kh("drop", "default", "--yes")
    night(hub)
    assert holding(archive_of(hub), "docs0", "0.md") == []


def test_an_unreachable_archive_is_reported_and_gets_the_withdrawal_later(hub, lose_knowledge):
    hub.write_pages(2)
    hub.synchronise()
    blocker = hub.write("archive", "a file where the folder should be", ".kh")
    ended = hub.kh("withdraw", "0.md", "--yes", "--json")
    assert not json.loads(ended.out)["archived"]
    assert "archive could not be reached" in ended.err
    assert hub.found("docs0") == []
    assert "archive" in hub.json("status")["faults"][0]["title"]
    lose_knowledge()
    assert "archive cannot be reached" in hub.kh("up", status=1).err
    blocker.unlink()
    hub.kh("up")
    assert sum(name.startswith("withdrawals/") for name in archive_of(hub)) == 1
    assert hub.json("status")["faults"] == []


def test_a_server_that_started_afresh_never_overwrites_a_good_archive(hub, night, lose_knowledge):
    hub.write_pages(2)
    hub.synchronise()
    night(hub)
    good, folder = archive_of(hub), hub.home / ".kh/archive"
    folder.rename(hub.home / "unmounted")
    lose_knowledge()
    hub.synchronise()
    shutil.move(hub.home / "unmounted", folder)
    with pytest.raises(HubError, match="left as it is"):
        night(hub)
    assert archive_of(hub) == good


def test_an_archive_of_another_hub_or_a_newer_release_is_refused(hub, night):
    hub.write_pages(1)
    hub.synchronise()
    night(hub)
    owner = hub.home / ".kh/archive/hub.json"
    ours = json.loads(owner.read_text())
    owner.write_text(json.dumps(ours | {"hub": "00000000-0000-0000-0000-000000000000"}))
    assert "another hub" in hub.kh("ingest", status=2).err
    owner.write_text(json.dumps(ours | {"format": 3}))
    assert "newer" in hub.kh("ingest", status=1).err


def test_columns_are_read_by_name_and_a_damaged_pack_loads_nothing(hub, night, lose_knowledge):
    hub.write_pages(1)
    hub.synchronise()
    hub.sql("alter table vectors add column since_dropped integer default 7")
    hub.sql("alter table source_documents add column since_dropped text default 'x'")
    hub.sql("alter table sources drop column held_budget")
    night(hub)
    lose_knowledge()
    (pack,) = (hub.home / ".kh/archive/packs").glob("vectors-*")
    whole = pack.read_bytes()
    assert gzip.decompress(whole).startswith(b"PGCOPY")
    pack.write_bytes(whole[:-20])
    assert "damaged" in hub.kh("up", status=1).err
    assert hub.sql("select count(*) from conversions") == [(0,)]
    pack.write_bytes(whole)
    assert list(hub.documents()) == hub.found("docs0") == ["0.md"]


@pytest.mark.longer
def test_the_archive_works_on_s3(hub, night, lose_knowledge):
    with s3_server() as s3:
        os.environ.update(s3.environment)
        hub.catalog["archive"] = f"{s3.url}/kh"
        hub.save()
        s3.put("unrelated/packs/theirs.gz", gzip.compress(b"not ours"))

        def objects():
            return {key: unpacked(key, s3.get(key)) for key in s3.keys()}  # noqa: SIM118

        hub.write_pages(2)
        hub.synchronise()
        night(hub)
        assert holding(objects(), "docs1")
        assert hub.json("withdraw", "1.md", "--yes")["archived"]
        assert sum(key.startswith("kh/withdrawals/") for key in objects()) == 1
        night(hub)
        assert (holding(objects(), "docs1", "1.md"), holding(objects(), "not ours")) == (
            [],
            ["unrelated/packs/theirs.gz"],
        )
        paid = len(hub.embedder.texts)
        lose_knowledge()
        hub.kh("up")
        assert (hub.found("docs0"), len(hub.embedder.texts)) == (["0.md"], paid)


def test_a_rebuild_gives_back_no_workspace_that_a_document_has_lost_since(divided, night, lose_knowledge):
    for word in ("salary", "bonus"):
        divided.write(f"pub/{word}.md", note(word))
    divided.synchronise()
    night(divided)
    for word in ("salary", "bonus"):
        move(divided, f"pub/{word}.md", f"hr/{word}.md")
    divided.synchronise()
    move(divided, "hr/bonus.md", "pub/bonus.md")
    lose_knowledge()
    divided.kh("up")
    assert finds(divided, "public", "salary anchorpub") == ["pub/anchor.md"]
    divided.synchronise()
    assert [finds(divided, name, "salary bonus") for name in ("public", "hr")] == [["pub/bonus.md"], ["hr/salary.md"]]


@pytest.mark.longer
def test_a_rebuild_narrows_a_file_that_was_deleted_and_added_again_before_it_lost_a_workspace(
    divided, night, lose_knowledge
):
    divided.write("pub/salary.md", note("salary"))
    divided.synchronise()
    night(divided)
    (divided.docs / "pub/salary.md").unlink()
    for _ in range(2):
        divided.synchronise()
    divided.write("pub/salary.md", note("salary"))
    divided.synchronise()
    move(divided, "pub/salary.md", "hr/salary.md")
    divided.synchronise()
    lose_knowledge()
    divided.kh("up")
    assert finds(divided, "public", "salary anchorpub") == ["pub/anchor.md"]
