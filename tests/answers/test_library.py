import asyncio
import json
import shutil

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.testclient import TestClient

from kh_app.inspector.site import Site
from kh_core.answers.questions import digest_of, key_of
from kh_core.enrichment import stage as enrichment
from kh_core.pipeline import sync
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.search.library import Question
from tests.support.hub import STAGES, prose
from tests.support.launcher import Launcher
from tests.support.serving import running_server
from tests.support.traces import dumps_of, holding

PARK, FREE = "Where can I park?", "Is entry free?"


def faq(park="At the back.", free="No.", opening="Welcome."):
    return f"# Visits\n\n{opening} {prose('visits')}\n\n## {PARK}\n\n{park}\n\n## {FREE}\n\n{free}\n"


@pytest.fixture
def promoted(hub):
    hub.write("faq.md", faq())
    hub.write_pages(1)
    hub.synchronise()
    hub.kh("answers", "promote", "--all")


@pytest.mark.longer
def test_one_run_finds_authored_pairs_and_a_promoted_one_is_served_until_it_is_withdrawn(hub, pairs, answered):
    hub.write("heading.md", "# Help\n\n## How do I reset the router?\n\nHold the zymurgist button.\n")
    hub.write("lines.txt", "Q: When do you open?\nA: At nine.\n\nQ: Do you deliver?\nA: On Fridays.\n")
    hub.write("sheet.csv", "Question;Answer\nWho audits you?;Acme, yearly\n")
    hub.write("prose.md", f"# Essay\n\nWhy walk? Nobody knows. {prose('essay')}\n")
    hub.ingest()
    assert hub.sql("select count(*) from q_a_pairs") == [(4,)]
    assert hub.ingest()["run"] is None
    assert hub.sql("select lane from runs", server="platform") == [("docs",)]
    assert {question: (pair["answer"], pair["state"], pair["key"]) for question, pair in pairs().items()} == {
        "How do I reset the router?": ("Hold the zymurgist button.", "candidate", "heading.md"),
        "When do you open?": ("At nine.", "candidate", "lines.txt"),
        "Do you deliver?": ("On Fridays.", "candidate", "lines.txt"),
        "Who audits you?": ("Acme, yearly", "candidate", "sheet.csv"),
    }
    assert answered("reset the router") == []

    with hub.core() as core:
        launcher, number = Launcher(core), pairs()["Do you deliver?"]["pair"]
        launcher.run("dismiss_answers", dismiss_answers_step={"pairs": [number]}).check()
        launcher.run("promote_answers", promote_answers_step={"everything": True}).check()
    assert len(hub.json("answers", "search", "anything", "--related", "--min-similarity", -1)["related"]) == 3
    for mode in ("hybrid", "vector", "keyword"):
        assert answered("resetting my router", "--mode", mode)[0] == "Hold the zymurgist button."
    assert answered("who audits you", "--min-similarity", 0.9) == ["Acme, yearly"]
    assert "Acme, yearly" in hub.kh("answers", "search", "audits").out

    hub.kh("withdraw", "heading.md", "--yes")
    found = hub.json("answers", "search", "reset the router", "--related", "--min-similarity", -1)
    assert (found["answers"], len(found["related"])) == ([], 2)
    assert hub.sql("select count(*) from question_vectors") == [(2,)]
    assert holding(dumps_of(hub), "zymurgist", "reset the router") == []


@pytest.mark.longer
def test_a_promotion_follows_its_passage_and_ends_when_that_changes(hub, promoted, pairs, answered, library):
    number = pairs()[PARK]["pair"]
    hub.write("faq.md", faq(park="At the\nback.", opening="A longer welcome."))
    hub.synchronise()
    (hit,) = library.answers(Question(PARK)).answers
    assert library.resolve(hit.citation)["text"] == f"## {PARK}\n\nAt the\nback."

    hub.write("faq.md", faq(park="At the back.\n\nExcept on Sundays."))
    hub.synchronise([*STAGES[:-1], sync.publish])  # killed before it looks for pairs
    assert answered(PARK) == answered(FREE) == []
    assert (pairs()[PARK]["pair"], pairs()[PARK]["state"]) == (number, "review")
    assert (answered(PARK), answered(FREE)) == ([], ["No."])
    hub.kh("answers", "promote", number)
    assert answered(PARK)[0] == "At the back.\n\nExcept on Sundays."

    hub.write("faq.md", faq().replace(PARK, "Parking"))
    hub.synchronise()
    assert (pairs()[PARK]["state"], pairs()[PARK]["citation"]) == ("review", None)
    assert "can only be dismissed" in hub.kh("answers", "promote", number, status=2).err
    assert hub.json("answers", "promote", "--all")["pairs"] == []
    assert (answered(PARK), answered(FREE)) == ([], ["No."])


@pytest.mark.longer
def test_decisions_outlast_edits_moves_and_forks_and_go_with_the_record(hub, promoted, pairs, answered):
    hub.kh("answers", "dismiss", pairs()[FREE]["pair"])
    hub.write("copy.md", faq())
    hub.synchronise()
    (hub.docs / "faq.md").rename(hub.docs / "moved.md")
    hub.synchronise()
    hub.write("moved.md", faq(free="Yes."))
    hub.synchronise()
    listed = {(pair["key"], pair["question"]): pair["state"] for pair in hub.json("answers", "--state", "all")}
    assert listed == {
        (key, question): state
        for key in ("moved.md", "copy.md")
        for question, state in ((PARK, "promoted"), (FREE, "dismissed"))
    }
    assert answered(PARK) == ["At the back."] * 2

    (hub.docs / "copy.md").unlink()
    hub.synchronise()
    hub.synchronise()
    assert {pair["key"] for pair in hub.json("answers", "--state", "all")} == {"moved.md"}


@pytest.mark.longer
def test_equal_questions_stand_together_and_those_that_disagree_are_marked(hub):
    hub.write("a.md", faq())
    hub.write("b.md", "Q: where can I PARK\nA: <script>Nowhere</script>.\n\nQ: Is entry free?\nA: no\n")
    hub.synchronise()
    listed = hub.json("answers")
    assert [pair["key"] for pair in listed] == ["a.md", "b.md"] * 2
    assert [pair["disagrees"] for pair in listed] == [True, True, False, False]
    assert hub.json("answers", "--disagreeing") == listed[:2]
    assert hub.kh("answers").out.count("the answers disagree") == 1
    assert hub.json("answers", "dismiss", "--document", "b.md")["pairs"] == [listed[1]["pair"], listed[3]["pair"]]
    assert hub.json("answers", "--disagreeing") == []

    hub.kh("answers", "promote", listed[1]["pair"])
    browser = TestClient(Site(hub.home, None, curate=False).app, base_url="http://localhost")
    page = browser.get("/answers").text
    assert page.index(PARK) < page.index("At the back.") < page.index("&lt;script&gt;Nowhere") < page.index(FREE)
    assert page.count(">disagreeing<") == 1
    assert browser.get("/answers/other").status_code == 404
    for wrong in ([], [listed[0]["pair"], 999], [2**70], [1, "--all"]):
        hub.kh("answers", "promote", *wrong, status=2)
    assert len(hub.json("answers", "--state", "promoted")) == 1


@pytest.mark.longer
def test_a_models_question_is_not_served_with_a_later_version_until_it_is_confirmed(hub, chat, pairs, answered):
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, "tasks": ["q_a_extractions"]}
    hub.sources["docs"]["workspaces"] = ["board"]

    def publish(text):
        hub.write("memo.md", f"{text}\n\nIt closes in **May**.\n\n{prose('memo')}")
        hub.save()
        hub.synchronise()
        with hub.core() as core:
            enrichment.enrich(Run(core, "default", queue.ENRICHMENT), "q_a_extractions")

    secret = "When does the Globex takeover close?"
    chat.rewrite = lambda _: {"pairs": [{"question": secret, "answer": "it closes in May"}]}
    publish("We are buying Globex.")
    assert pairs()[secret]["origin"] == "model"
    hub.kh("answers", "promote", "--all")
    publish("We are buying Globex soon.")
    assert pairs()[secret]["state"] == "promoted"

    chat.rewrite = lambda _: {"pairs": []}
    hub.sources["docs"]["workspaces"] = ["board", "public"]
    publish("The office is moving.")
    hub.kh("answers", "promote", "--all")
    assert (pairs()[secret]["state"], answered(secret, "--workspace", "public")) == ("review", [])
    hub.kh("answers", "promote", pairs()[secret]["pair"])
    assert answered(secret) == ["it closes in May"]


@pytest.mark.slow
def test_questions_are_embedded_late_if_they_must_be_and_for_each_new_model(hub, answered, tick):
    hub.write("faq.md", faq())
    hub.synchronise()
    hub.embedder.api_key = "another"
    assert "Only keywords" in hub.json("answers", "promote", "--all")["notice"]
    assert answered("park") == ["At the back."]
    hub.embedder.api_key = None
    assert "find_answers" in [request.job_name for request in tick()]
    hub.ingest()
    assert answered(PARK, "--mode", "vector", "--min-similarity", 0.99) == ["At the back."]

    hub.embedding["model"] = "another-model"
    hub.save()
    hub.kh("generations", "build", "--now")
    assert answered(PARK, "--mode", "vector", "--min-similarity", 0.99) == ["At the back."]


@pytest.mark.slow
def test_decisions_and_vectors_come_back_from_the_archive(embedded_hub, night):
    hub = embedded_hub
    hub.write("faq.md", faq())
    hub.synchronise()
    park, free = (pair["pair"] for pair in hub.json("answers"))
    hub.kh("answers", "promote", park)
    hub.kh("answers", "dismiss", free)
    before = hub.json("answers", "--state", "all"), hub.json("answers", "search", PARK)
    night(hub)
    hub.kh("down")
    shutil.rmtree(hub.home / ".kh" / "knowledge")
    hub.kh("up")
    assert (hub.json("answers", "--state", "all"), hub.json("answers", "search", PARK)) == before


@pytest.mark.longer
def test_a_token_finds_only_its_own_workspaces_answers_over_http_and_mcp(hub, monkeypatch):
    hub.sources["docs"]["mappings"] = [{"path_prefix": name, "workspace_ids": [name]} for name in ("sales", "board")]
    hub.save()
    hub.write("sales/faq.md", f"Q: {PARK}\nA: In the street.")
    hub.write("board/faq.md", f"Q: {PARK}\nA: In the garage.")
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    monkeypatch.setenv("KH_SERVE_TOKENS", json.dumps([{"token": "sales" * 8, "workspaces": ["sales"]}]))
    headers = {"Authorization": f"Bearer {'sales' * 8}"}

    async def over_mcp(url):
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as carrier,
            Client(streamable_http_client(f"{url}/mcp", http_client=carrier)) as client,
        ):
            assert "search_answers" in [tool.name for tool in (await client.list_tools()).tools]
            return (await client.call_tool("search_answers", {"query": PARK})).structured_content

    with running_server(hub) as server:

        def search(**fields):
            return server.http.post("/answers/search", json={"query": PARK, **fields}, headers=headers)

        found = search().json()
        assert [(hit["answer"], hit["workspaces"]) for hit in found["answers"]] == [("In the street.", ["sales"])]
        assert server.http.get("/answers/search", params={"query": PARK}, headers=headers).json() == found
        filled = [{name: value for name, value in each.items() if value is not None} for each in found["answers"]]
        assert asyncio.run(over_mcp(server.url)) == found | {"answers": filled}
        assert search(workspaces=["board"]).json()["answers"] == []
        assert search(k=201).status_code == search(workspace="sales").status_code == 422
        assert server.http.get("/answers/search?query=park").status_code == 401


def test_a_promotion_stays_with_its_question_when_a_key_that_two_shared_is_renewed(hub, pairs):
    day, gift = "दिन क्या है?", "दान क्या है?"
    hub.write("faq.md", f"Q: {day}\nA: नहीं।\n")
    hub.synchronise()
    hub.kh("answers", "promote", "--all")
    hub.sql("update q_a_pairs set question_key = %s", digest_of("द न क य ह"))  # as 2.0.0 stored it
    hub.write("faq.md", f"Q: {gift}\nA: नहीं।\n\nQ: {day}\nA: नहीं।\n")
    hub.synchronise()
    assert {question: pair["state"] for question, pair in pairs().items()} == {day: "promoted", gift: "candidate"}
    assert sorted(hub.sql("select question_key from q_a_pairs")) == sorted([(key_of(day),), (key_of(gift),)])
