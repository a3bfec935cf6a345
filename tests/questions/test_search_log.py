import json
import os
import threading
from contextlib import closing

import numpy as np
import psycopg
import pytest

import knowledge_hub as kh
from kh_core.questions import meanings
from kh_core.search.library import Library, Query
from tests.support.hub import eventually, page, prose
from tests.support.serving import running_server
from tests.support.traces import archive_of, dumps_of, holding, logs_of, traces

pytestmark = pytest.mark.filterwarnings("ignore::knowledge_hub.HubWarning")
KEYWORDS = ("--mode", "keyword")


def keep(hub, period):
    hub.dataset["search"] = {"log": period}
    hub.save()


def counts(hub, *arguments):
    return {row["query"]: row["count"] for row in hub.json("searches", *arguments)}


def stored(hub):
    return sorted(query for (query,) in hub.sql("select coalesce(query, '') from search_log"))


def test_the_log_is_off_until_asked_for_and_then_shows_what_was_asked_missed_and_never_found(hub):
    for name in ("walrus", "otter", "seal"):
        hub.write(f"{name}.md", f"# About\n\n{name} {prose(name)}\n")
    hub.synchronise()
    hub.search("walrus")
    off = hub.kh("searches", "--json")
    assert (json.loads(off.out), "log is off" in off.err, stored(hub)) == ([], True, [])

    keep(hub, "30d")
    for query in ("walrus", "walrus", "Walrus?", "narwhal tusks", "otter"):
        hub.search(query, *KEYWORDS)
    hub.search("seal", "--offset", 1)
    hub.search("seal", "--generation", 1)
    assert list(counts(hub).items()) == [("walrus", 3), ("otter", 1), ("narwhal tusks", 1)]
    assert hub.json("searches", "--limit", 1)[0]["hits"] == [hub.ids()["walrus.md"]]
    (missed,) = hub.json("searches", "--unanswered")
    assert (missed["query"], missed["hits"], missed["notice"][:15]) == ("narwhal tusks", [], "Nothing matches")
    hub.search("sledge dogs")  # its nearest passages are all of them, and none is a match
    assert [row["key"] for row in hub.json("searches", "--never-found")] == ["seal.md"]
    assert "sledge dogs" in hub.kh("searches", "--unanswered").out

    with kh.connect(hub.home) as python:
        (hit,) = python.search("otter", mode="keyword")
        assert python.feedback(hit.citation, False).recorded
    assert counts(hub, "--unanswered") == {"otter": 2, "narwhal tusks": 1, "sledge dogs": 1}
    assert hub.json("searches", "--feedback") == [
        {"query": "otter", "id": hit.id, "key": "otter.md", "useful": 0, "wrong": 1}
    ]


def test_a_search_of_the_answers_is_logged_and_only_case_and_punctuation_make_no_other_question(hub):
    hub.write("walrus.md", f"# Walrus\n\n{prose('walrus')}\n")
    keep(hub, "30d")
    hub.synchronise()
    pair = hub.json("answers", "add", "Do you encrypt laptops?", "Yes.")["pair"]
    with kh.connect(hub.home) as python:
        for question in ("do you encrypt laptops", "walrus", "narwhal tusks"):
            python.search_answers(question, mode="keyword")
    hub.kh("answers", "search", "Walrus!", *KEYWORDS)
    assert {row["query"].lower().strip("!"): (row["count"], row["hits"]) for row in hub.json("searches")} == {
        "walrus": (2, [hub.ids()["walrus.md"]]),
        "do you encrypt laptops": (1, []),
        "narwhal tusks": (1, []),
    }
    assert counts(hub, "--unanswered") == {"narwhal tusks": 1}

    hub.kh("answers", "withdraw", pair, "--yes")  # it alone had these words, as a withdrawn document may
    assert stored(hub) == ["Walrus!", "narwhal tusks", "walrus"]

    distinct = {"दिन", "दान", "C", "C#", "C++", "€", "£"}
    with kh.connect(hub.home) as python:
        for query in distinct:
            python.search(query, mode="keyword")
    assert distinct <= set(counts(hub))


def test_a_vague_question_does_not_gather_those_that_have_little_else_in_common():
    # The first is fairly near to all. The others are two pairs of paraphrases.
    nearness = np.full((5, 5), 0.3)
    nearness[0] = nearness[:, 0] = [1, 0.62, 0.62, 0.6, 0.6]
    nearness[1:3, 1:3] = nearness[3:, 3:] = 0.9
    assert meanings.grouped(nearness) == [[0, 1, 2], [3, 4]]


@pytest.mark.slow
def test_a_withdrawal_takes_its_word_from_any_notice_and_outwaits_a_readers_open_transaction(hub):
    hub.write("holiday.md", f"# Holiday\n\nThe holiday is long, and holiday pay is good. {prose('holiday')}\n")
    hub.write("case.md", f"# Case\n\nJane is the zymurgist. {prose('case', 150)}\n")
    keep(hub, "30d")
    hub.synchronise()
    (hit,) = hub.search("holiday zymurgst", "-k", 1, *KEYWORDS)
    hub.search("narwhal", *KEYWORDS)
    assert hit["key"] == "holiday.md" and traces(hub, 'used "zymurgist') != []
    with Library(hub.home) as library:
        head = json.dumps(library.head())
    with closing(psycopg.connect(hub.kh("db-url", "knowledge", "--role", "reader").out.strip())) as idle:
        idle.execute("select kh.mark_hit(%s, %s, true, 'holiday', '1 day', null)", [head, hit["citation"]])
        assert hub.spawn("withdraw", "case.md", "--yes").wait(60) == 0
    assert traces(hub, "zymurgist") == []
    assert [row["notice"][:15] for row in hub.json("searches") if row["notice"]] == ["Nothing matches"]


def test_the_log_stays_on_the_knowledge_server_and_ends_with_its_period_or_its_setting(hub, night):
    hub.write_pages(1)
    keep(hub, "30d")
    hub.synchronise()
    for query in ("quokka", "wombat", "numbat"):
        hub.search(query)
    night(hub)
    assert holding(dumps_of(hub) | logs_of(hub) | archive_of(hub), "quokka") == ["knowledge"]

    hub.sql("update search_log set expires_at = now() where query = 'quokka'")
    hub.search("bilby")
    assert stored(hub) == ["bilby", "numbat", "wombat"]
    hub.sql("update search_log set logged_at = now() - interval '2 days' where query = 'wombat'")
    keep(hub, "1d")
    night(hub)
    assert stored(hub) == ["bilby", "numbat"]

    with Library(hub.home, for_readers=True) as running:
        running.search(Query("dingo"))
        keep(hub, False)
        running.search(Query("echidna"))
    assert stored(hub) == ["bilby", "dingo", "numbat"]
    assert counts(hub) == {}
    assert stored(hub) == []


@pytest.mark.slow
def test_find_lists_logged_searches_and_erasure_takes_those_that_could_name_the_document(hub):
    hub.write("holiday.md", f"# Holiday\n\nThe holiday is long. Ask Smith. {prose('holiday')}\n")
    hub.write("pay.md", f"# Pay\n\nThe pay is monthly. Ask Jane. {prose('pay')}\n")
    hub.write("case-quillon.md", f"# Case\n\nJane Smith is the zymurgist. {prose('case')}\n\nQ: Is it shut?\nA: No.\n")
    keep(hub, "30d")
    hub.synchronise()
    case = hub.ids()["case-quillon.md"]
    hub.kh("correct", f"record:{case}", "--title", "Fenwick")
    hub.kh("answers", "reword", hub.json("answers")[0]["pair"], "Not until Lammas.")
    for query in ("the holiday", "Jane Smith", "Ottoline Marsh"):
        hub.search(query)
    hub.search("zymurgst", *KEYWORDS)
    with kh.connect(hub.home) as python:
        for unseen in ("are zymurgists paid", "quillon", "fenwick", "lammas"):
            assert python.search(unseen, allowed=["elsewhere"]) == []
        python.feedback(python.search("zymurgist")[0].citation, True, query="who brews")
    assert case in hub.json("searches", "--limit", 9)[-1]["hits"]

    found = hub.json("find", "ottoline  marsh")
    assert [(row["key"], row["found_in"]) for row in found] == [("Ottoline Marsh", "search log")]
    assert hub.json("searches", "forget", "ottoline marsh", "--yes") == {"forgotten": 1}
    with Library(hub.home) as library:
        before = library.head()
    with kh.connect(hub.home) as python:
        bystander = python.search("zymurgist")[-1]
        hub.kh("withdraw", f"record:{case}", "--yes")
        assert python.feedback(bystander.citation, False).recorded
    late = {**before, "age": "0", "keep": "1 day", "query": "zymurgist", "hits": [case], "is_weak": False}
    hub.sql("select kh.log_searches(%s)", json.dumps([late]), role="reader")
    (left,) = hub.json("searches")
    assert (left["query"], len(left["hits"]), case in left["hits"]) == ("the holiday", 2, False)
    assert traces(hub, "zymurg", "quillon", "Ottoline", "brews", "fenwick", "lammas") == []

    hub.kh("drop", "default", "--reason", "done", "--yes")
    assert stored(hub) == []


def test_a_search_neither_waits_nor_fails_when_the_log_is_locked_or_read_only(hub):
    hub.write("walrus.md", f"# Walrus\n\n{prose('walrus')}\n")
    keep(hub, "30d")
    hub.synchronise()
    urls = {role: hub.kh("db-url", "knowledge", "--role", role).out.strip() for role in ("owner", "reader")}
    with psycopg.connect(urls["owner"]) as owner:
        owner.execute("lock table kh.search_log")
        assert hub.found("walrus") == ["walrus.md"]
    assert stored(hub) == []

    with Library(hub.home, for_readers=True) as library, closing(psycopg.connect(urls["reader"])) as other:
        citation = library.search(Query("walrus")).hits[0].citation
        mark = "select kh.mark_hit(%s, %s, true, 'walrus', '1 day', null)"
        other.execute(mark, [json.dumps(library.head()), citation])  # and its transaction stays open
        assert library.feedback(citation, True, None, None, None).recorded
        eventually(lambda: stored(hub) == ["walrus", "walrus"])
    assert "kh-search-log" not in [thread.name for thread in threading.enumerate()]

    os.environ["PGOPTIONS"] = "-c default_transaction_read_only=on"
    with kh.connect(hub.home) as python:
        (hit,) = python.search("walrus")
        assert "read-only" in python.feedback(hit.citation, True).notice
    del os.environ["PGOPTIONS"]
    assert stored(hub) == ["walrus", "walrus"]


@pytest.mark.slow
def test_a_server_logs_both_protocols_and_a_limited_token_marks_only_what_it_may_see(divided_hub):
    hub, tokens = divided_hub, {name: name * 4 for name in ("sales", "board")}
    os.environ["KH_SERVE_TOKENS"] = json.dumps([{"token": t, "workspaces": [name]} for name, t in tokens.items()])
    with running_server(hub) as server:

        def post(path, name, **body):
            headers = {"Authorization": f"Bearer {tokens[name]}", "Accept": "application/json, text/event-stream"}
            return server.http.post(path, json=body, headers=headers).raise_for_status().json()

        def mcp(method, **parameters):
            return post("/mcp", "sales", jsonrpc="2.0", id=1, method=method, params=parameters)["result"]

        hushed = post("/search", "board", query="hushed pay")["hits"][0]["citation"]
        assert "search.log" in post("/feedback", "board", citation=hushed, useful=True)["notice"]
        assert "give_feedback" not in str(mcp("tools/list"))
        keep(hub, "30d")
        assert "give_feedback" in str(mcp("tools/list"))

        unknown = post("/feedback", "sales", citation="999-0-9-0123456789ab", useful=False, query="pay")
        assert post("/feedback", "sales", citation=hushed, useful=False, query="pay") == unknown
        assert not unknown["recorded"]
        found = mcp("tools/call", name="search", arguments={"query": "plan", "k": 1})["structuredContent"]["hits"][0]
        assert post("/search", "board", query="the board's plan", k=1)["hits"][0]["citation"] == found["citation"]
        mcp("tools/call", name="give_feedback", arguments={"citation": found["citation"], "useful": True})
        with kh.connect(server.url, token=tokens["board"]) as remote:
            assert remote.feedback(hushed, False, query="salaries").recorded
    assert counts(hub) == {"plan": 1, "the board's plan": 1}
    marks = hub.json("searches", "--feedback")
    assert [(mark["query"], mark["useful"], mark["wrong"]) for mark in marks] == [("salaries", 0, 1), ("plan", 1, 0)]


@pytest.mark.slow
def test_a_backup_holds_no_search(embedded_hub):
    hub = embedded_hub
    hub.write("a.md", page("a"))
    keep(hub, "30d")
    hub.synchronise()
    hub.search("quokka")
    assert counts(hub) == {"quokka": 1}
    hub.kh("backup")
    hub.kh("restore", "--yes")
    assert counts(hub) == {}
