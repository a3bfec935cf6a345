import json
import os

import pytest
import yaml

from tests.support.hub import page, prose
from tests.support.site import Site, item, rss
from tests.support.traces import archive_of, dumps_of, holding, traces

SECRET = f"# Quillfeather Appraisal\n\nzymurgist {prose('secret')}\n"
WORDS = ("marchbanks", "quillfeather", "zymurgist")


def withdraw(hub, doc, *options):
    return hub.json("withdraw", doc, "--yes", *options)


def delete(hub, *names):
    for name in names:
        (hub.docs / name).unlink()
    hub.synchronise()
    hub.synchronise()


@pytest.mark.longer
def test_after_a_withdrawal_and_the_night_job_no_dump_log_or_archive_holds_path_title_or_text(hub, chat):
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": ["entity_mentions"]}
    hub.save()
    hub.write_pages(2)
    hub.write("marchbanks.md", SECRET + "\nQ: Is this the firstdraft?\nA: Ask Quillfeather.\n")
    hub.write("marchbanks-scan.pdf", b"%PDF-1.7 zymurgist, and nothing that a PDF needs")
    hub.write("marchbanks.xyz", "a type that is skipped")
    hub.synchronise()
    assert len(hub.json("answers", "promote", "--all")["pairs"]) == 1
    hub.write("marchbanks.md", SECRET)
    hub.write("copies/marchbanks-again.md", SECRET)
    hub.embedder.api_key = "another"
    hub.ingest(status=None)
    assert hub.sql("select count(*) from runs where state = 'failed'", server="platform") == [(1,)]
    hub.embedder.api_key = None
    assert hub.ingest()["failed"] == 1
    hub.kh("maintain")
    before = traces(hub, *WORDS)
    assert "knowledge" in before
    assert any(name.startswith("packs/conversions") for name in before)
    assert [row["key"] for row in hub.json("find", "marchbanks")] == [
        *sorted(["marchbanks-scan.pdf", "marchbanks.md"]),
        "marchbanks.xyz",
    ]

    receipt = withdraw(hub, "marchbanks.md")
    assert (receipt["copies"], receipt["versions"], receipt["archived"]) == (2, 2, True)
    assert not any(word in json.dumps(receipt).lower() for word in (*WORDS, "citation"))
    assert hub.found("zymurgist") == []
    withdraw(hub, "marchbanks-scan.pdf")
    withdraw(hub, "marchbanks.xyz")
    hub.ingest()
    hub.kh("maintain")

    assert traces(hub, *WORDS, "firstdraft") == []
    assert hub.json("find", "marchbanks") == []
    assert sorted(hub.documents()) == ["0.md", "1.md"]
    assert {"packs/q_a_pairs", "packs/entity_mentions"} <= {name.partition("-")[0] for name in before}
    assert hub.sql("select count(*) from question_vectors") == [(0,)]
    assert hub.sql("select count(*) from vectors") == hub.sql("select count(*) from content_chunks")
    terms = "select count(distinct lexeme) + 1 from chunk_terms, unnest(tsvector_to_array(lexemes)) as lexeme"
    assert hub.sql("select count(*) from term_counts") == hub.sql(terms)


def test_it_stays_out_when_still_listed_renamed_edited_or_saved_another_way(hub):
    hub.write_pages(1)
    hub.write("marchbanks.md", SECRET)
    hub.synchronise()
    withdraw(hub, "marchbanks.md")
    hub.synchronise()
    hub.write("marchbanks.md", SECRET + "\nA new line.\n")
    hub.write("renamed.md", SECRET)
    hub.write("resaved.md", SECRET.replace("\n", "\r\n"))
    hub.synchronise()
    assert list(hub.documents()) == ["0.md"]
    assert holding(dumps_of(hub), *WORDS, "renamed.md", "resaved.md") == []
    assert hub.json("explain", "marchbanks.md")["state"] == "withdrawn"


def test_a_replacement_may_take_the_key_only_when_allowed_and_the_old_text_still_may_not(hub):
    hub.write("a.md", SECRET)
    hub.synchronise()
    assert not withdraw(hub, "a.md", "--allow-replacement")["key_blocked"]
    hub.synchronise()
    assert hub.documents() == {}
    hub.write("a.md", page("replacement"))
    hub.synchronise()
    assert hub.found("replacement") == ["a.md"]


def test_it_stays_out_after_a_rollback(hub):
    hub.write_pages(1)
    hub.write("marchbanks.md", SECRET)
    hub.synchronise()
    hub.dataset["recipe"]["chunking"] = {"size": 500}
    hub.save()
    hub.kh("generations", "build", "--now")
    withdraw(hub, "marchbanks.md")
    assert holding(dumps_of(hub), *WORDS) == []
    hub.kh("generations", "rollback")
    assert (hub.found("zymurgist"), hub.found("docs0")) == ([], ["0.md"])


def test_a_deleted_file_can_be_withdrawn_and_leaves_the_same_kind_of_tombstone(hub):
    hub.write_pages(2)
    hub.write("marchbanks.md", SECRET)
    hub.synchronise()
    delete(hub, "marchbanks.md")
    assert [row["state"] for row in hub.json("find", "Zymurgist")] == ["removed"]
    withdraw(hub, "marchbanks.md")
    withdraw(hub, "0.md")
    assert hub.sql("select array(select length(unnest(marks))) from tombstones") == [([32, 32],)] * 2
    hub.write("back.md", SECRET)
    hub.synchronise()
    assert holding(dumps_of(hub), *WORDS, "back.md") == []


def test_deleted_records_with_its_key_or_its_text_go_with_it_and_stay_out(hub):
    hub.write_pages(1)
    hub.write("a.md", page("oldnamesake"))
    hub.write("b.md", page("oldtwin"))
    hub.synchronise()
    hub.write("b.md", SECRET)
    hub.synchronise()
    delete(hub, "a.md", "b.md")
    hub.write("a.md", SECRET)
    hub.synchronise()
    withdraw(hub, "a.md")
    hub.write("c.md", page("oldnamesake"))
    hub.write("d.md", page("oldtwin"))
    hub.synchronise()
    assert holding(dumps_of(hub), "oldnamesake", "oldtwin", "zymurgist") == []


def test_what_another_record_shares_is_kept_and_the_receipt_says_so(hub):
    hub.write("a.md", page("template"))
    hub.write("b.md", page("template"))
    hub.synchronise()
    hub.write("b.md", page("template") + "\n## Note\n\nzymurgist " + prose("note", 150))
    hub.synchronise()
    kept = hub.ids()["a.md"]
    assert withdraw(hub, "b.md")["shared_with"] == [kept]
    hub.synchronise()
    assert (hub.ids(), hub.found("template")) == ({"a.md": kept}, ["a.md"])
    assert hub.sql("select count(*) from vectors") == hub.sql("select count(*) from content_chunks")
    assert holding(dumps_of(hub), "zymurgist") == []


def test_a_record_that_merges_after_it_was_chosen_is_still_withdrawn(hub):
    from kh_core.operations import withdrawal

    hub.write("a.md", SECRET)
    hub.write("b.md", page("other"))
    hub.synchronise()
    ids = hub.ids()
    hub.write("b.md", SECRET)
    hub.synchronise()
    with hub.core() as core:
        assert withdrawal.withdraw(core, "default", ids["b.md"]).id == ids["a.md"]
    assert hub.documents() == {}


@pytest.mark.parametrize("others", [[], ["/0.md"]])
def test_its_name_leaves_the_settings_and_nothing_else_is_let_in(hub, others):
    hub.write_pages(2)
    hub.write("marchbanks [1].md", SECRET)
    mappings = [{"path_prefix": "marchbanks [1].md", "workspace_ids": ["hr"]}]
    hub.sources["docs"] |= {"include": [r"/marchbanks \[1\].md", *others], "mappings": mappings}
    hub.save()
    hub.synchronise()
    withdraw(hub, "marchbanks [1].md")
    assert "marchbanks" not in (hub.home / "kh.yaml").read_text()
    hub.synchronise()
    assert list(hub.documents()) == [name[1:] for name in others]
    hub.save()  # a stale copy, which still names it
    hub.synchronise()
    assert holding(dumps_of(hub), *WORDS) == []


@pytest.mark.longer
def test_a_feed_entry_and_a_watched_page_go_whole_and_no_poll_stores_them_again(hub, night):
    from tests.support.site import article
    from tests.support.site import prose as paragraphs

    with Site() as site:
        site.serve("/marchbanks-page", article("quillfeather"))
        entry = item("Quillfeather news", f"{site.url}/marchbanks-entry", content=paragraphs("zymurgist", 12))
        site.serve("/feed", rss(entry), "application/rss+xml")
        hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.1"], "host_delay": 0}
        hub.sources.clear()
        hub.sources |= {"news": {"feeds": [f"{site.url}/feed"]}, "pages": {"urls": [f"{site.url}/marchbanks-page"]}}
        hub.save()
        hub.synchronise()
        night(hub)
        assert holding(archive_of(hub), "zymurgist")
        found = hub.json("find", "quillfeather")
        assert len(found) == 2
        for row in found:
            withdraw(hub, row["id"])
        assert (
            yaml.safe_load((hub.home / "kh.yaml").read_text())["datasets"]["default"]["sources"]["pages"]["urls"] == []
        )
        other = item("Tides", f"{site.url}/tides", content=paragraphs("tides", 12))
        site.serve("/feed", rss(entry, other), "application/rss+xml")
        hub.ingest()
        night(hub)
        assert list(hub.documents()) == [f"{site.url}/tides"]
        assert traces(hub, *WORDS) == []


def test_a_replaced_id_key_is_refused_for_ingest_and_withdrawal(hub):
    hub.write("a.md", SECRET)
    hub.synchronise()
    os.environ["KH_ID_KEY"] = "f" * 64
    for command in (["ingest"], ["withdraw", "a.md", "--yes"]):
        assert "id key is not the one" in hub.kh(*command, status=1).err
    assert hub.found("zymurgist") == ["a.md"]


def test_a_server_behind_the_log_is_not_ready_until_it_has_caught_up(hub, monkeypatch):
    from kh_core.erasure import log

    monkeypatch.setattr("kh_core.search.library._PATIENCE_SECONDS", 0)
    hub.write_pages(1)
    hub.write("a.md", SECRET)
    hub.synchronise()
    with hub.core() as core:
        log.append(core, "default", [core.marker("default").path("docs", "a.md")])
    assert "not ready" in hub.kh("search", "docs0", status=1).err
    hub.kh("up")
    assert (hub.found("zymurgist"), hub.found("docs0")) == ([], ["0.md"])


def test_two_withdrawals_that_were_given_one_number_are_both_applied(hub):
    hub.write_pages(3)
    hub.synchronise()
    withdraw(hub, "0.md")
    with hub.core() as core:
        mark = core.marker("default").path("docs", "1.md")
    hub.sql("update withdrawals set marks = %s", [mark], server="platform")
    assert list(hub.documents()) == ["2.md"]
    for server in ("platform", "knowledge"):
        assert hub.sql("select number from withdrawals order by 1", server=server) == [(1,), (2,)]
