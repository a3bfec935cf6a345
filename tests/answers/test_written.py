import shutil

import pytest

from kh_core.archive import kept
from kh_core.base.errors import Outdated
from kh_core.operations import answers, withdrawal
from kh_core.search.library import Question
from tests.support.hub import prose
from tests.support.traces import archive_of, holding, traces

PARK, AUDITS = "Where can I park?", "Who inspects you?"


def given(library, question, *allowed):
    found = library.answers(Question(question, min_similarity=-1), allowed=allowed or None)
    return [hit.answer for hit in (*found.answers, *found.related) if hit.question == question]


@pytest.mark.longer
def test_a_hand_written_answer_is_served_in_its_workspaces_alone_until_it_is_withdrawn(hub, library, night):
    hub.write_pages(1)
    hub.synchronise()
    adding = (
        "answers",
        "add",
        AUDITS,
        "The zymurgist.",
        "--workspace",
        "sales",
        "--workspace",
        "bids",
        "--by",
        "curator",
    )
    pair = hub.json(*adding)["pair"]
    assert hub.json(*adding)["pair"] == pair
    (listed,) = hub.json("answers")
    assert (listed["state"], listed["origin"], listed["decided_by"]) == ("promoted", "written", "curator")
    (hit,) = library.answers(Question(AUDITS), allowed=["sales"]).answers
    assert (hit.answer, hit.workspaces, hit.id, hit.citation) == ("The zymurgist.", ["sales"], None, None)
    assert given(library, AUDITS, "board") == []
    assert (library.features(allowed=["sales"]), library.features(allowed=["board"])) == (["answers"], [])
    for wrong in (["?", "Yes."], [AUDITS, " "], ["long " * 201, "Yes."], [AUDITS, "Yes.", "--workspace", ""]):
        hub.kh("answers", "add", *wrong, status=2)
    assert "curator's name" in hub.kh("answers", "add", AUDITS, "Yes.", "--by", "two\nlines", status=2).err

    hub.kh("answers", "reword", pair, "--workspace", "bids")
    assert (given(library, AUDITS, "sales"), given(library, AUDITS, "bids")) == ([], ["The zymurgist."])
    with hub.core() as core:
        with pytest.raises(Outdated):
            answers.reword(core, pair, "Acme.", seen=listed["version"])
        with pytest.raises(Outdated):
            answers.dismiss(core, answers.Choice([pair], seen={pair: listed["version"]}))
        answers.dismiss(core, answers.Choice([pair], seen={pair: hub.json("answers")[0]["version"]}))
    assert given(library, AUDITS) == []

    assert [row["key"] for row in hub.json("find", "the zymurgist")] == [f"pair {pair}"]
    night(hub)
    assert holding(archive_of(hub), "zymurgist")
    hub.kh("answers", "withdraw", pair, "--yes")
    night(hub)
    assert traces(hub, "zymurgist", "inspects you") == []


@pytest.mark.longer
def test_a_rewording_keeps_to_its_document_and_ends_when_the_passage_changes(hub, library, pairs, night):
    hub.sources["docs"]["workspaces"] = ["sales", "bids"]
    hub.save()
    hub.write("faq.md", f"{prose('opening')}\n\nQ: {PARK}\nA: Round the back.")
    hub.synchronise()
    pair = pairs()[PARK]["pair"]
    assert "kh answers add" in hub.kh("answers", "reword", pair, "Here.", "--workspace", "board", status=2).err
    assert "comes from a document" in hub.kh("answers", "withdraw", pair, "--yes", status=2).err
    hub.kh("answers", "reword", pair, "By the zymurgist.", "--workspace", "bids")
    hub.write("faq.md", f"{prose('another')}\n\nQ: {PARK}\nA: Round the back.")
    hub.synchronise()
    assert (given(library, PARK, "bids"), given(library, PARK, "sales")) == (["By the zymurgist."], [])

    hub.write("faq.md", f"{prose('another')}\n\nQ: {PARK}\nA: Nowhere.")
    hub.synchronise()
    assert hub.json("answers", "promote", "--all")["pairs"] == given(library, PARK) == []
    assert (pairs()[PARK]["answer"], pairs()[PARK]["found_answer"]) == ("By the zymurgist.", "Nowhere.")
    assert [row["id"] for row in hub.json("find", "zymurgist")] == [hub.ids()["faq.md"]]

    hub.kh("withdraw", "faq.md", "--yes")
    night(hub)
    assert traces(hub, "zymurgist") == []


@pytest.mark.longer
def test_a_workspace_that_an_answer_lost_just_before_a_kill_stays_lost(hub, night, monkeypatch):
    hub.write_pages(1)
    hub.synchronise()
    pair = hub.json("answers", "add", AUDITS, "Acme.", "--workspace", "sales", "--workspace", "bids")["pair"]
    night(hub)
    with hub.core() as core, monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        for module, name in ((kept, "send"), (withdrawal, "withdraw_mark")):
            killed.setattr(module, name, lambda *_: 1 / 0)
        answers.reword(core, pair, workspaces=["bids"])
    hub.kh("answers", "reword", pair, "--workspace", "bids")
    hub.sql("drop schema kh, kh_generations cascade")
    hub.kh("up")
    assert [each["workspaces"] for each in hub.json("answers", "--state", "all")] == [["bids"]]


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["restore", "restore after a loss", "rebuild"])
def test_what_a_curator_did_since_the_last_copy_survives(embedded_hub, night, mishap):
    hub = embedded_hub

    def listed():
        facts = "question", "answer", "state", "workspaces", "decided_by", "decided_at"
        return sorted([pair[fact] for fact in facts] for pair in hub.json("answers", "--state", "all"))

    def number(question):
        return next(pair["pair"] for pair in hub.json("answers") if pair["question"] == question)

    hub.write("faq.md", f"Q: {PARK}\nA: Round the back.\n\nQ: Is entry free?\nA: No.")
    hub.synchronise()
    hub.kh("answers", "add", AUDITS, "Acme.", "--workspace", "sales", "--workspace", "bids")
    hub.kh("answers", "add", "Who owns you?", "The zymurgist.")
    hub.kh("answers", "promote", number("Is entry free?"))
    night(hub)
    hub.kh("backup")

    hub.write("later.md", "Q: Do you deliver?\nA: On Fridays.")
    hub.synchronise()
    hub.kh("answers", "promote", number("Do you deliver?"))
    hub.kh("answers", "reword", number(PARK), "Behind the building.")
    hub.kh("answers", "dismiss", number("Is entry free?"))
    hub.kh("answers", "reword", number(AUDITS), "--workspace", "bids")
    hub.kh("answers", "withdraw", number("Who owns you?"), "--yes")
    hub.kh("answers", "add", "Are you insured?", "Yes.", "--workspace", "bids")
    before = listed()

    if mishap != "restore":
        hub.kh("down")
        shutil.rmtree(hub.home / ".kh" / "knowledge")
    hub.kh(*(["up"] if mishap == "rebuild" else ["restore", "--yes"]))
    assert hub.json("answers", "search", AUDITS, "--workspace", "sales") == []
    assert [hit["answer"] for hit in hub.json("answers", "search", "Are you insured?")] == ["Yes."]
    hub.synchronise()
    assert listed() == before


@pytest.mark.longer
def test_a_dropped_dataset_takes_its_hand_written_answers_with_it(hub, night):
    hub.write_pages(1)
    hub.synchronise()
    hub.kh("answers", "add", AUDITS, "The zymurgist.")
    hub.kh("drop", "default", "--yes", "--reason", "test")
    night(hub)
    assert traces(hub, "zymurgist") == []
