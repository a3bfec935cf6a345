import json
import os
import shutil
import time
from datetime import UTC, date, datetime, timedelta

import pytest

import knowledge_hub
from kh_core.base.errors import Outdated, UsageError
from kh_core.catalog import file
from kh_core.control import alerts
from tests.support import screens
from tests.support.hub import page, prose
from tests.support.serving import running_server
from tests.support.traces import traces
from tests.support.webhook import Webhook

YEARLY = {"every": "365d", "owner": "people-team"}


def day(days):
    return str(datetime.now(UTC).date() + timedelta(days))


def write(hub, name, age=0, seed=None, folder="docs", more="", **fields):
    matter = "".join(f"{field}: {value}\n" for field, value in fields.items())
    text = f"# Policy\n\nwalrus {prose(seed or name)}{more}\n"
    path = hub.write(name, f"---\n{matter}---\n{text}" if fields else text, folder)
    os.utime(path, (time.time() - age * 86400,) * 2)


def set_review(hub, review, source="docs"):
    hub.sources[source]["review"] = review
    hub.save()


def listed(hub, *arguments):
    return {row["key"]: (row["owner"], row["due"]) for row in hub.json("review", *arguments)}


def flagged(hub, *arguments):
    return {
        hit["key"] for hit in hub.search("walrus", "--mode", "keyword", "-k", 50, *arguments) if hit["review_overdue"]
    }


@pytest.mark.longer
def test_dates_and_owners_come_from_front_matter_then_the_nearest_path_and_only_with_a_setting(hub):
    write(hub, "fresh.md", review_by="9999-12-31T23:00-10:00", expires="never")
    write(hub, "old.md", age=400)
    write(hub, "copied.md", date="2023-03-01")
    write(hub, "updated.md", date="2023-03-01", updated=day(-10))
    write(hub, "own.md", **{"Owner": "[ann, bob]", "Review-By": "1st March 2020"})
    write(hub, "later.md", age=400, review_by=day(0))
    write(hub, "unclear.md", age=400, review_by="next spring", expires="soon")
    write(hub, "gone.md", age=400, expires=day(-1))
    write(hub, "last-day.md", expires=day(0))
    write(hub, "it/keys.md", age=40)
    write(hub, "it/ops/pager.md", age=40)
    write(hub, "items/desk.md", age=40)
    write(hub, "minutes/1999.md", age=4000)
    hub.synchronise()
    everything = hub.found("walrus", "-k", 50)
    assert (len(everything), listed(hub), flagged(hub)) == (13, {}, set())

    paths = {"it/": {"every": "1mo"}, "/it/ops": {"owner": "ops"}, "minutes": {"every": "never"}}
    set_review(hub, YEARLY | {"paths": paths})
    assert list(listed(hub).items()) == [
        ("own.md", ("ann, bob", "2020-03-01")),
        ("it/ops/pager.md", ("ops", str((datetime.now(UTC) - timedelta(40 - 365 / 12)).date()))),
        ("copied.md", ("people-team", "2024-02-29")),
        ("old.md", ("people-team", day(-35))),
        ("unclear.md", ("people-team", day(-35))),
        ("it/keys.md", ("people-team", listed(hub)["it/ops/pager.md"][1])),
    ]
    assert flagged(hub) == set(listed(hub))
    assert "review overdue" in hub.kh("search", "walrus", "--path", "old.md").out
    assert list(listed(hub, "--owner", "Bob")) == ["own.md"]
    assert "--state unclear" in hub.kh("review").err
    (unclear,) = hub.json("review", "--state", "unclear")
    assert unclear["problem"] == "review_by is not a date: next spring; expires is not a date: soon"

    assert set(everything) - set(hub.found("walrus", "-k", 50)) == set(listed(hub, "--state", "expired")) == {"gone.md"}
    assert hub.found("walrus", "-k", 50, "--include-superseded") == everything
    assert f"expired on {day(-1)}" in hub.json("explain", "gone.md")["explanation"]
    assert "walrus" in hub.kh("show", "gone.md").out

    set_review(hub, None)
    assert (listed(hub), flagged(hub), hub.found("walrus", "-k", 50)) == ({}, set(), everything)


def test_a_mark_or_an_edit_is_a_review_and_a_touch_or_a_move_is_none(hub):
    set_review(hub, YEARLY)
    for name in ("marked", "edited", "touched", "moved", "asks"):
        write(hub, f"{name}.md", date="2020-01-01")
    write(hub, "set.md", review_by="2020-01-01")
    write(hub, "early.md", review_by=day(5))
    hub.synchronise()
    shown = {row["key"]: row for row in hub.json("review")}
    done = hub.json("review", "done", "marked.md", "--by", "ann")
    assert (done["id"], done["by"], done["due"]) == (shown["marked.md"]["id"], "ann", day(365))
    assert hub.json("review", "done", "key:early.md")["due"] == day(365)

    (hub.docs / "marked.md").rename(hub.docs / "marked-2.md")
    (hub.docs / "moved.md").rename(hub.docs / "moved-2.md")
    (hub.docs / "touched.md").touch()
    write(hub, "edited.md", date="2020-01-01", more=" More.")
    write(hub, "set.md", review_by="2020-01-01", more=" More.")
    write(hub, "early.md", review_by=day(5), more=" More.")
    write(hub, "asks.md", review_by="2021-01-01")
    hub.synchronise()
    assert set(listed(hub)) == flagged(hub) == {"touched.md", "moved-2.md", "asks.md"}
    assert listed(hub, "--state", "all")["early.md"][1] == day(365)
    assert "reviewed by ann" in hub.json("explain", "marked-2.md")["explanation"]

    with knowledge_hub.connect(hub.home) as connected:
        with pytest.raises(Outdated, match="has changed"):
            connected.mark_reviewed(shown["asks.md"]["id"], seen=shown["asks.md"]["seen"])
        (touched,) = (due for due in connected.reviews(owner="people-team") if due.key == "touched.md")
        assert str(connected.mark_reviewed(touched.id, seen=touched.seen).due) == day(365)
        for wrong in ({"state": "late"}, {"limit": -1}):
            with pytest.raises(UsageError):
                connected.reviews(**wrong)
    assert set(listed(hub)) == {"moved-2.md", "asks.md"}
    hub.kh("correct", "moved-2.md", hub.write("better.md", page("better"), "drafts"))
    hub.kh("review", "done", "moved-2.md")
    assert set(listed(hub)) == {"asks.md"}
    hub.kh("review", "done", "asks.md", "--by", " ", status=2)
    hub.kh("review", "done", "nothing.md", status=1)


def test_a_source_s_dates_reach_only_the_readers_of_its_copy(hub):
    hub.sources["docs"]["workspaces"] = ["hr"]
    hub.sources["shop"] = {"folder": "shop", "workspaces": ["sales"]}
    set_review(hub, YEARLY)
    for folder in ("docs", "shop"):
        write(hub, "old.md", age=400, folder=folder)
        write(hub, "gone.md", folder=folder, expires="2020-01-01")
    hub.synchronise()
    assert (flagged(hub, "--workspace", "hr"), flagged(hub, "--workspace", "sales")) == ({"old.md"}, set())
    assert hub.found("walrus", "--workspace", "hr") == ["old.md"]
    assert hub.found("walrus", "--workspace", "sales") == hub.found("walrus") == ["gone.md", "old.md"]

    set_review(hub, YEARLY, "shop")
    assert len(hub.json("review")) == 1
    assert hub.found("walrus") == ["old.md"]
    hub.kh("drop", "default", "--yes", "--reason", "tidying")
    assert hub.sql("select from review_dates") == []


def test_dates_are_read_as_people_type_them(hub):
    readings = {
        (date(2026, 3, 1),): [
            *("2026-3-1", "2026/03/01", "2026.03.01", "20260301", "2026年3月1日", "01.03.2026", "1.3.26", "01-Mar-26"),
            *("1 March 2026", "March 1, 2026", "Sunday, the 1st of March 2026", "Mar. 1st 2026 9:30 am"),
            *("1. März 2026", "1er mars 2026", "1 de marzo de 2026", "2026-03-01T09:00"),
            "Sun, 01 Mar 2026 00:00:00 GMT",
        ],
        (date(2026, 3, 31),): ["31/03/2026", "3/31/26", "March 2026", "2026-03", "03/2026", "Q1 2026", "2026-Q1"],
        (date(2026, 12, 31),): ["2026", "end of 2026"],
        (date(2026, 1, 2), date(2026, 2, 1)): ["01/02/2026"],
        (): ["soon", "30 days", "2026-02-30", "2026-13-01", "0", "1 March", "spring 2026", "9" * 30, "0000-01-01"],
    }  # fmt: skip
    expected = {written: list(days) for days, forms in readings.items() for written in forms}
    hub.kh("up")
    assert dict(hub.sql("select w, typed_days(w) from unnest(%s::text[]) as w", list(expected))) == expected


@pytest.mark.parametrize(
    ("review", "advice"),
    [({"every": 365}, "90d"), ({"paths": {"*.md": {}}}, "no *"), ({"paths": {"hr": {"onwer": "x"}}}, "'owner'")],
)
def test_a_wrong_setting_is_refused_with_its_remedy(tmp_path, review, advice):
    with pytest.raises(UsageError) as refusal:
        file.parse({"datasets": {"default": {"sources": {"docs": {"folder": "docs", "review": review}}}}})
    assert advice in str(refusal.value)


def test_one_alert_a_week_and_the_check_give_counts_and_none_of_a_document_s_words(hub):
    with Webhook(status=500) as hook:
        hub.catalog["alerts"] = [hook.url]
        set_review(hub, YEARLY)
        write(hub, "marchbanks.md", age=400)
        write(hub, "other.md", age=400, owner="zymurgist")
        hub.ingest()
        hook.status, hook.received = 200, []
        with hub.core() as core:
            assert (alerts.review(core), alerts.review(core)) == (1, 0)
            hub.sql("update reminders set sent_at = sent_at - interval '7 days'", server="platform")
            assert alerts.review(core) == 1
            check = screens.check(hub.dagster(), "search_index", "no_overdue_review")
            assert (check.passed, screens.values(check)["overdue"]) == (False, 2)
            assert "default/docs has 2 overdue for review (people-team: 1, others: 1)" in hook.received[0]["message"]
            assert not any(word in f"{hook.received} {check}" for word in ("marchbanks", "zymurgist", "Policy"))

            for key in listed(hub):
                hub.kh("review", "done", key)
            hub.sql("delete from reminders", server="platform")
            assert alerts.review(core) == 0


@pytest.mark.longer
def test_a_rebuild_keeps_every_review_and_dismissal_and_a_withdrawal_leaves_no_owner_or_path(hub, night):
    set_review(hub, YEARLY | {"paths": {"marchbanks.md": {"every": "1d"}}})
    write(hub, "marchbanks.md", age=400, owner="zymurgist", expires="quillwort")
    for name in ("before", "after", "never"):
        write(hub, f"{name}.md", age=400)
    hub.synchronise()
    assert "marchbanks" not in str(hub.sql("select content from catalog_versions", server="platform"))
    for key in ("marchbanks.md", "before.md"):
        hub.kh("review", "done", key)
    hub.kh("withdraw", "marchbanks.md", "--yes")
    night(hub)
    assert traces(hub, "marchbanks", "zymurgist", "quillwort") == []
    assert "marchbanks" not in (hub.home / "kh.yaml").read_text()

    write(hub, "new.md", age=400)
    hub.synchronise()
    for key in ("after.md", "new.md"):
        hub.kh("review", "done", key)
    hub.kh("duplicates", "dismiss", "before.md", "after.md", "--by", "ann")
    hub.sql("drop schema kh, kh_generations cascade")
    hub.kh("up")
    assert list(listed(hub)) == ["never.md"]
    hub.synchronise()
    assert list(listed(hub)) == ["never.md"]
    assert hub.sql("select state, decided_by from near_duplicates") == [("dismissed", "ann")]


@pytest.mark.slow
def test_a_restore_keeps_the_reviews_and_dismissals_that_the_servers_or_the_archive_know_of(embedded_hub):
    hub = embedded_hub
    set_review(hub, YEARLY)
    for name in "abcd":
        write(hub, f"{name}.md", age=400)
    hub.ingest()
    hub.kh("review", "done", "a.md")
    hub.kh("duplicates", "confirm", "a.md", "b.md")
    hub.kh("backup")
    hub.kh("review", "done", "b.md")
    hub.kh("duplicates", "dismiss", "a.md", "b.md")
    hub.kh("restore", "--yes")
    assert set(listed(hub)) == {"c.md", "d.md"}
    assert hub.sql("select state from near_duplicates") == [("dismissed",)]

    hub.kh("review", "done", "c.md")
    hub.kh("duplicates", "dismiss", "c.md", "d.md")
    hub.kh("down")
    for server in ("knowledge", "platform"):
        shutil.rmtree(hub.home / ".kh" / server)
    hub.kh("restore", "--yes")
    assert set(listed(hub)) == {"d.md"}
    assert hub.sql("select state from near_duplicates") == [("dismissed",)] * 2


@pytest.mark.slow
def test_a_hit_says_that_it_is_overdue_over_http_and_in_python(hub):
    set_review(hub, YEARLY)
    write(hub, "old.md", age=400)
    hub.write("fresh.md", page("walrus"))
    hub.synchronise()
    expected = {"old.md": True, "fresh.md": False}
    with running_server(hub) as server:
        hits = server.http.post("/search", json={"query": "walrus"}).json()["hits"]
        assert {hit["key"]: hit["review_overdue"] for hit in hits} == expected
        for place in (hub.home, server.url):
            with knowledge_hub.connect(place) as connected:
                assert {hit.key: hit.review_overdue for hit in connected.search("walrus")} == expected


def test_a_put_s_metadata_gives_dates_and_a_change_to_it_alone_is_followed(hub, sources):
    sources(notes={"push": True, "review": True})
    with knowledge_hub.connect(hub.home) as connected:
        for metadata, overdue, found in (({"review_by": "May 2020"}, ["a"], ["a"]), ({"expires": "2020"}, [], [])):
            connected.put("notes", knowledge_hub.Document(key="a", text=page("walrus"), metadata=metadata))
            hub.synchronise()
            assert (list(listed(hub)), hub.found("walrus")) == (overdue, found)


def test_a_record_is_listed_under_each_owner_and_source_and_for_as_long_as_a_workspace_is_served_it(hub):
    hub.sources["docs"]["workspaces"] = ["hr"]
    hub.sources["shop"] = {"folder": "shop", "workspaces": ["sales"], "review": {"every": "300d", "owner": "bob"}}
    set_review(hub, YEARLY)
    for folder in ("docs", "shop"):
        write(hub, "old.md", age=400, folder=folder)
    write(hub, "new.md")
    hub.synchronise()
    asked = ([], ["--owner", "bob"], ["--source", "shop"], ["--owner", "people-team"], ["--source", "docs"])
    sources = [[row["source"] for row in hub.json("review", *each)] for each in asked]
    assert sources == [["shop"], ["shop"], ["shop"], ["docs"], ["docs"]]

    pair = [f"record:{hub.ids()[key]}" for key in ("old.md", "new.md")]
    hub.kh("duplicates", "confirm", *pair, "--newer", pair[1])
    assert flagged(hub, "--workspace", "sales") == set(listed(hub)) == {"old.md"}
    hub.kh("duplicates", "confirm", *pair, "--share-workspaces")
    assert flagged(hub, "--workspace", "sales") == set(listed(hub)) == set()


@pytest.mark.slow
def test_an_edit_still_counts_after_a_copy_or_a_move_to_another_source(hub):
    hub.sources["more"] = {"folder": "more", "review": YEARLY}
    set_review(hub, YEARLY)
    write(hub, "anchor.md")
    write(hub, "anchor.md", folder="more")
    for more in ("", " More."):
        write(hub, "dated.md", date="2020-01-01", more=more)
        write(hub, "asks.md", review_by="2020-01-01", more=more)
        hub.synchronise()
    for name in ("dated.md", "asks.md"):
        shutil.copy(hub.docs / name, hub.home / "more")
    hub.synchronise()
    assert listed(hub) == {}
    for name in ("dated.md", "asks.md"):
        (hub.docs / name).unlink()
    hub.synchronise()
    hub.synchronise()
    assert (len(hub.json("documents")), listed(hub)) == (4, {})


@pytest.mark.slow
def test_no_rebuild_brings_back_a_confirmation_that_was_undone_and_then_found_unalike(hub, night):
    for name in ("old.md", "new.md"):
        write(hub, name)
    hub.ingest()
    hub.kh("duplicates", "confirm", "old.md", "new.md")
    night(hub)
    hub.kh("duplicates", "undo", "old.md", "new.md")
    assert hub.json("duplicates", "--state", "all") == []
    hub.kh("up")
    hub.sql("drop schema kh, kh_generations cascade")
    hub.kh("up")
    assert hub.found("walrus") == ["new.md", "old.md"]
    assert hub.json("duplicates", "--state", "all") == []


@pytest.mark.longer
def test_over_http_only_a_token_that_may_correct_a_record_lists_and_marks_reviews(hub):
    limits = {
        "curator": {"write": ["docs"]},
        "limited": {"write": ["docs"], "workspaces": ["staff"]},
        "reader": {},
        "pusher": {"write": ["inbox"]},
        "outsider": {"write": ["docs"], "datasets": ["other"]},
    }
    tokens = [{"token": name * 3, "name": name, **limit} for name, limit in limits.items()]
    hub.sources["docs"]["workspaces"] = ["staff"]
    hub.catalog["datasets"]["other"] = {"recipe": hub.dataset["recipe"], "sources": {"inbox": {"push": True}}}
    set_review(hub, YEARLY)
    write(hub, "old.md", age=400)
    hub.synchronise()
    with running_server(hub, env=os.environ | {"KH_SERVE_TOKENS": json.dumps(tokens)}) as server:
        curator, limited, reader, pusher, outsider = (
            knowledge_hub.connect(server.url, token=name * 3) for name in limits
        )
        with knowledge_hub.connect(hub.home) as local:
            (due,) = local.reviews()
            for owner in ("a\0", "a\udcff"):
                with pytest.raises(UsageError, match="a character that is not text"):
                    local.reviews(owner=owner)
        assert curator.reviews(owner="people-team", source="docs") == [due]
        for refused in (limited, reader):
            with pytest.raises(UsageError, match="Reviewing needs a token"):
                refused.reviews()
        for refused in (limited, reader, pusher, outsider):
            with pytest.raises(UsageError, match=r"under `write`|only these datasets"):
                refused.mark_reviewed(due.id, dataset="default")
        assert outsider.reviews() == []
        with pytest.raises(UsageError, match=r"choose from inbox\.$"):
            outsider.reviews(source="docs")
        for wrong in ({"state": "late"}, {"limit": -1}, {"owner": "\0"}):
            with pytest.raises(UsageError):
                curator.reviews(**wrong)
        with pytest.raises(Outdated):
            curator.mark_reviewed(due.id, seen=due.seen + 1)

        marked = curator.mark_reviewed(due.id, seen=due.seen)
        assert (marked.id, marked.by, str(marked.due), curator.reviews()) == (due.id, "curator", day(365), [])

        sent = {"Authorization": f"Bearer {'curator' * 3}", "Content-Type": "application/json"}
        saved = '{"title": "Saved with a mark"}'.encode("utf-8-sig")
        assert server.http.put(f"/documents/{due.id}/correction", content=saved, headers=sent).status_code == 200


def test_a_curator_s_name_may_be_in_any_script_and_an_argument_that_is_not_text_is_refused(hub):
    write(hub, "old.md")
    hub.synchronise()
    for typed, recorded in (("山田\u3000太郎", "山田 太郎"), ("Anne\xa0Marie", "Anne Marie"), ("علی\u200cرضا",) * 2):
        assert hub.json("review", "done", "old.md", "--by", typed)["by"] == recorded
    for command in (["review", "--owner"], ["searches", "forget", "--yes"], ["forms", "--workspace"]):
        assert "a character that is not text" in hub.kh(*command, "caf\udce9", status=2).err
