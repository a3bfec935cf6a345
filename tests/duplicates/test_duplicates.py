import pytest

from kh_core.db.knowledge import duplicates as sql
from kh_core.duplicates import decisions, scan
from kh_core.generations import graphs
from kh_core.runs import queue
from kh_core.runs.run import Run
from tests.support.hub import prose, window
from tests.support.launcher import Launcher


def policy(days, year, seed="policy"):
    return f"---\ndate: {year}-01-01\n---\n# Leave\n\nHoliday is {days} days. {prose(seed, 80)}\n"


def rescan(hub):
    hub.synchronise()
    with hub.core() as core:
        return scan.scan(Run(core, "default", queue.DUPLICATES))


def pairs(hub):
    return {(pair["older"], pair["newer"]): pair["state"] for pair in hub.json("duplicates", "--state", "all")}


@pytest.fixture
def versions(hub):
    hub.write("new.md", policy(28, 2025))
    hub.write("old.md", policy(25, 2023))
    hub.write_pages(3)
    return hub


@pytest.mark.longer
def test_a_pair_is_shown_and_hides_nothing_until_it_is_confirmed_which_can_be_undone(versions):
    hub = versions
    hub.synchronise()
    (pair,) = hub.json("duplicates")
    assert (pair["older"], pair["newer"]) == ("old.md", "new.md")
    assert "own date" in pair["evidence"]
    assert 0.9 < pair["similarity"] < 1
    assert "- Holiday is 25 days.\n  + Holiday is 28 days." in hub.kh("duplicates").out
    assert hub.found("holiday") == ["new.md", "old.md"]

    hub.kh("duplicates", "confirm", "new.md", "old.md")
    assert hub.found("holiday") == ["new.md"]
    assert hub.found("holiday", "--include-superseded") == ["new.md", "old.md"]
    hub.kh("duplicates", "confirm", "new.md", "old.md", "--newer", "old.md")
    assert hub.found("holiday") == ["old.md"]
    hub.kh("duplicates", "undo", "old.md", "new.md")
    assert hub.found("holiday") == ["new.md", "old.md"]
    assert hub.sql("select older, evidence from near_duplicates") == [(pair["older_id"], pair["evidence"])]
    assert "nothing to undo" in hub.kh("duplicates", "undo", "old.md", "new.md", status=2).err
    assert "one record" in hub.kh("duplicates", "confirm", "old.md", "old.md", status=2).err


@pytest.mark.longer
def test_only_new_and_changed_records_are_scanned_and_a_stale_proposal_goes(versions):
    assert rescan(versions)["scanned"] == 5
    assert rescan(versions)["scanned"] == 0
    versions.write("old.md", policy(25, 2023, "something else"))
    assert rescan(versions)["scanned"] == 1
    assert pairs(versions) == {}


def test_the_newer_gains_a_workspace_only_when_the_confirmation_says_so(versions):
    hub = versions
    hub.synchronise()
    hub.kh("link", "old.md", "sales")
    hub.kh("duplicates", "confirm", "old.md", "new.md")
    assert hub.found("holiday", "--workspace", "sales") == ["old.md"]
    assert hub.json("duplicates", "confirm", "old.md", "new.md", "--share-workspaces")["workspaces_gained"] == ["sales"]
    assert hub.found("holiday", "--workspace", "sales") == ["new.md"]
    hub.kh("duplicates", "undo", "old.md", "new.md")
    assert hub.found("holiday", "--workspace", "sales") == ["old.md"]


@pytest.mark.longer
def test_a_dismissal_outlasts_edits_merges_forks_and_generations(versions):
    hub = versions
    rescan(hub)
    hub.kh("duplicates", "dismiss", "old.md", "new.md")
    for name, text in (("old.md", policy(26, 2023)), ("0.md", policy(26, 2023)), ("old.md", policy(24, 2022))):
        hub.write(name, text)
        rescan(hub)
        assert {state for pair, state in pairs(hub).items() if "new.md" in pair} == {"dismissed"}
    before = pairs(hub)
    hub.dataset["recipe"]["chunking"] = {"size": 300}
    hub.save()
    hub.kh("generations", "build", "--now")
    assert pairs(hub) == before


def test_a_confirmation_outlasts_an_edit_but_not_a_rewrite_even_with_no_scan(versions):
    hub = versions
    hub.synchronise()
    hub.kh("duplicates", "confirm", "old.md", "new.md")
    hub.write("new.md", policy(30, 2026))
    hub.synchronise()
    assert hub.found("holiday") == ["new.md"]
    hub.write("old.md", policy(25, 2023, "something else"))
    hub.synchronise()
    assert hub.found("holiday") == ["new.md", "old.md"]


@pytest.mark.parametrize("how", ["delete", "withdraw"])
def test_losing_the_newer_brings_the_older_back_and_leaves_no_row(versions, how):
    hub = versions
    hub.synchronise()
    hub.kh("duplicates", "confirm", "old.md", "new.md")
    if how == "withdraw":
        hub.kh("withdraw", "new.md", "--yes")
    else:
        (hub.docs / "new.md").unlink()
        hub.synchronise()
        hub.synchronise()
    assert hub.found("holiday") == ["old.md"]
    assert hub.sql("select * from near_duplicates") == []


def test_automatic_confirmation_leaves_the_newest_forms_no_loop_and_respects_an_undo(versions):
    hub = versions
    hub.dataset["duplicates"] = {"confirm": "automatic"}
    hub.save()
    hub.write("oldest.md", policy(20, 2020))
    rescan(hub)
    assert hub.found("holiday") == ["new.md"]
    assert (
        "already supersedes"
        in hub.kh("duplicates", "confirm", "new.md", "oldest.md", "--newer", "oldest.md", status=2).err
    )
    hub.kh("duplicates", "undo", "old.md", "new.md")
    rescan(hub)
    assert hub.found("holiday") == ["new.md", "old.md"]


@pytest.mark.longer
def test_the_sensor_leaves_only_a_large_backlog_for_the_night_and_jobs_decide_by_number(versions, tick):
    hub = versions
    hub.synchronise()
    (request,) = tick()
    assert request.job_name == "find_duplicates"
    assert "kh/nightly" not in request.tags
    hub.catalog["night_window"]["above_documents"] = 2
    hub.save()
    assert tick() == []
    hub.write("0.md", prose("edited"))
    hub.synchronise()
    (request,) = tick()
    with hub.core() as core:
        Launcher(core).run(request.job_name, near_duplicates=request.run_config["ops"]["near_duplicates"]["config"])
    assert hub.sql("select record_id from duplicate_scans") == [(hub.ids()["0.md"],)]
    assert tick() == []
    hub.catalog["night_window"] |= window(True)
    hub.save()
    assert "kh/nightly" in tick()[0].tags
    rescan(hub)
    assert tick() == []

    ids = hub.ids()
    with hub.core() as core:
        pair = {"older": ids["old.md"], "newer": ids["new.md"]}
        Launcher(core).run("confirm_duplicate", confirm_duplicate_step=pair).check()
    assert hub.found("holiday") == ["new.md"]


def test_automatic_confirmation_goes_by_the_texts_as_they_are_and_not_as_they_were_scanned(versions):
    rescan(versions)
    versions.write("old.md", policy(30, 2026))
    versions.synchronise()
    ids = versions.ids()
    with versions.core() as core:
        assert decisions.confirm_proposal(core.knowledge, "default", ids["old.md"], ids["new.md"])
    assert versions.found("holiday") == ["old.md"]


@pytest.mark.longer
def test_a_job_makes_no_pair_across_datasets(hub):
    hub.write("old.md", policy(25, 2023))
    hub.write("new.md", policy(28, 2025), "other")
    hub.catalog["datasets"]["other"] = hub.dataset | {"sources": {"other": {"folder": "other"}}}
    hub.save()
    hub.ingest()
    with hub.core() as core:
        outcome = Launcher(core).run("confirm_duplicate", confirm_duplicate_step={"older": 1, "newer": 2})
    assert "no record 2" in outcome.error
    assert hub.sql("select * from near_duplicates") == []


def test_neighbours_come_from_the_vector_index_and_the_scan_waits_while_there_is_none(versions):
    versions.write_pages(100)
    versions.synchronise()
    with versions.core() as core:
        number = scan.indexed_generation(core, "default")
        scans = f"select pg_stat_get_xact_numscans('kh_generations.chunk_vectors_{number}_search'::regclass)"
        with core.knowledge.transaction():
            sql.prefer_index.run(core.knowledge)
            reach = {"records": [1, 2], "probes": 1, "hits": 8, "candidates": 6, "size_ratio": 0.4}
            before = core.knowledge.execute(scans).fetchone()[0]
            sql.neighbours.all(core.knowledge, generation=number, **reach)
            assert core.knowledge.execute(scans).fetchone()[0] == before + 2
        assert len(scan.behind(core, "default")) == 102
        graphs.drop(core.knowledge, number)
        assert scan.behind(core, "default") == []


@pytest.mark.longer
def test_proposals_are_listed_and_dismissed_by_source_and_a_source_can_opt_out(versions):
    hub = versions
    hub.sources["tickets"] = {"folder": "tickets"}
    hub.save()
    for number in range(3):
        hub.write(f"{number}.md", policy(20 + number, 2020 + number, "ticket"), "tickets")
    hub.synchronise()
    ours, tickets = {("old.md", "new.md"): "proposed"}, {("0.md", "1.md"), ("0.md", "2.md"), ("1.md", "2.md")}
    assert {(pair["older"], pair["newer"]) for pair in hub.json("duplicates", "--source", "tickets")} == tickets
    assert len(hub.json("duplicates", "--limit", 2)) == 2
    assert "no source" in hub.kh("duplicates", "dismiss", "--source", "tickts", status=2).err
    hub.kh("duplicates", "dismiss", status=2)
    hub.kh("duplicates", "dismiss", "old.md", "new.md", "--all", status=2)

    hub.kh("duplicates", "confirm", "tickets/0.md", "tickets/1.md")
    confirmed = {("0.md", "1.md"): "confirmed"}
    assert hub.json("duplicates", "dismiss", "--source", "tickets") == {"state": "dismissed", "pairs": 2}
    assert pairs(hub) == ours | dict.fromkeys(tickets, "dismissed") | confirmed
    assert all(pair["decided_by"] for pair in hub.json("duplicates", "--source", "tickets", "--state", "all"))
    assert hub.json("duplicates", "undo", "--source", "tickets")["pairs"] == 2

    hub.sources["tickets"]["duplicates"] = False
    hub.save()
    hub.write("3.md", policy(23, 2023, "ticket"), "tickets")
    hub.write("copy.md", policy(24, 2024, "ticket"))
    assert rescan(hub) == {"scanned": 1, "proposed": 0, "confirmed": 0}
    assert pairs(hub) == ours | confirmed

    hub.sources["tickets"]["duplicates"] = True
    hub.save()
    rescan(hub)
    assert pairs(hub).keys() >= {*tickets, ("2.md", "3.md"), ("3.md", "copy.md")}


def test_what_differs_follows_an_edit_and_leaves_with_a_withdrawal(versions):
    hub = versions
    rescan(hub)
    hub.kh("duplicates", "confirm", "old.md", "new.md")
    hub.write("new.md", policy("zymurgist", 2025))
    rescan(hub)
    assert hub.json("duplicates")[0]["differences"]["added"] == ["Holiday is zymurgist days."]
    assert len(hub.sql("select from pair_differences")) == 2
    hub.kh("withdraw", "new.md", "--yes")
    assert hub.sql("select from pair_differences") == []
