import json
import random
from contextlib import closing

import pytest

from kh_core.base.errors import HubError
from kh_core.catalog.model import Enrichment
from kh_core.enrichment import stage
from kh_core.enrichment.chat import Chat
from kh_core.enrichment.tasks import tasks_of
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.search.library import Filters
from tests.support.hub import prose

TEXT = "# Leave\n\nThis people policy covers holiday at Acme Widgets.\n\nHow long is leave? It is 28 days.\n"
TABLES = ("classifications", "q_a_extractions", "entity_mentions", "enrichments", "enrichment_replies")


@pytest.fixture
def settings(hub, chat):
    taxonomy = {"content_types": ["policy", "guide"], "domains": {"people": ["holiday"], "sales": ["pricing"]}}
    hub.dataset["enrichment"] = {"model": "test-chat", "base_url": chat.url, **taxonomy}
    hub.save()
    hub.write("secret-folder/leave.md", TEXT)
    return hub.dataset["enrichment"]


def enrich(hub):
    hub.save()
    hub.synchronise()
    with hub.core() as core:
        for task in tasks_of(core.datasets["default"].enrichment):
            stage.enrich(Run(core, "default", queue.ENRICHMENT), task)


def stored(hub):
    return hub.json("enrich", "--show", "secret-folder/leave.md")


def test_enrichment_is_off_unless_the_catalog_names_a_model(hub):
    assert "Enrichment is off" in hub.kh("enrich", status=2).err


def test_records_are_labelled_for_search_and_tokens_are_counted(hub, chat, settings, monkeypatch, tick):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-server")
    hub.write("prices.md", "A sales guide to pricing and holiday offers.")
    hub.synchronise()
    assert "enrich" in [request.job_name for request in tick()]
    totals = hub.json("enrich")
    assert totals == {
        "classifications": 2,
        "q_a_extractions": 1,
        "entity_mentions": 1,
        "tokens": chat.tokens,
        "failed": [],
    }
    assert hub.found("holiday", "--content-type", "policy", "--subtopic", "holiday") == ["secret-folder/leave.md"]
    assert hub.found("holiday", "--domain", "sales") == ["prices.md"]
    assert stored(hub)["q_a_extractions"] == [{"question": "How long is leave?", "answer": "It is 28 days."}]
    for headers, body in chat.requests:
        assert "Authorization" not in headers
        assert "secret-folder" not in json.dumps(body)
        assert "Acme" not in body["messages"][0]["content"]


def test_what_the_text_or_the_taxonomy_lacks_is_not_kept(hub, chat, settings):
    names = [{"name": name, "type": "other"} for name in ("Globex", "Wid", "", "acme  widgets")]
    chat.rewrite = lambda _: {
        "pairs": [{"question": "How long?", "answer": "It is 99 days."}, {"question": "Leave?", "answer": "Leave"}],
        "entities": names,
        "content_type": "poem",
        "primary_domain": "people",
        "primary_subtopic": "pricing",
    }
    enrich(hub)
    found = stored(hub)
    assert found["classification"] == {"content_type": None, "primary_domain": "people", "primary_subtopic": None}
    assert found["q_a_extractions"] == []
    assert [entity["name"] for entity in found["entity_mentions"]] == ["acme  widgets"]


@pytest.mark.parametrize(
    ("text", "name"),
    [("Анна и ванна", "Анна"), ("Per møter Perón", "Per"), ("本社は東京にある", "東京")],
)
def test_a_name_counts_as_whole_words_in_any_script_that_has_them(text, name):
    task = tasks_of(Enrichment(model="any"))["entity_mentions"]
    (row,) = task.rows(task.settings, [(text, {"entities": [{"name": name, "type": "other"}]})])
    assert row["mentions"] == 1


def test_a_long_document_is_read_whole_and_only_what_changes_is_asked_again(hub, chat, settings):
    settings["part_size"] = 500
    body = "\n\n".join(prose(number, 60) for number in range(4))
    hub.write("secret-folder/leave.md", f"# Long\n\n{body}\n\n{prose(9, 20)} Who pays? It is Acme Widgets.")
    enrich(hub)
    assert [entity["name"] for entity in stored(hub)["entity_mentions"]] == ["Acme Widgets"]

    def requests():
        chat.requests.clear()
        enrich(hub)
        return len(chat.requests)

    hub.write("secret-folder/leave.md", f"# Long\n\n{body}\n\n{prose(9, 20)} Who pays? It is Globex Tools.")
    hub.synchronise()
    assert stored(hub)["entity_mentions"] == []
    assert requests() == 3
    assert requests() == 0
    settings["content_types"].append("memo")
    assert requests() == 5
    settings["model"] = "another"
    assert requests() == 15


@pytest.mark.parametrize(
    "knobs",
    [
        {"max_tokens": 2048, "cut_to": 2048},  # older Ollama fills its context
        {"max_tokens": 2047, "cut_to": 1026},  # newer Ollama frees half of it
        {"max_tokens": 2048},
        {"tokens_per_minute": 2000},
    ],
)
def test_a_part_that_the_model_would_cut_or_refuse_is_sent_smaller(hub, chat, settings, knobs):
    vars(chat).update(knobs)
    settings["tasks"] = ["entity_mentions"]
    names = [f"Acme {prose(number, 1).title()[:-1]}" for number in range(120)]
    hub.write("secret-folder/leave.md", "\n\n".join(f"{name} {prose(name)}" for name in names))
    enrich(hub)
    assert {entity["name"] for entity in stored(hub)["entity_mentions"]} == set(names)
    assert hub.json("enrich")["tokens"] == chat.tokens
    too_long = {text for _, body in chat.requests if len(text := body["messages"][1]["content"]) > 8000}
    assert len(too_long) == 1  # of three such parts, so the limit was remembered


def test_a_whole_prompt_whose_count_happens_to_be_round_is_not_taken_for_a_cut_one(chat, tmp_path):
    settings = Enrichment(model="any", base_url=chat.url)
    task, client = tasks_of(settings)["entity_mentions"], Chat(settings, tmp_path)
    replies = [client.ask(task, json.dumps({"text": "word" * words})) for words in range(1900, 2000, 5)]
    client.close()
    assert {reply.requests for reply in replies} == {1, 2}
    assert all(reply.text and not reply.too_long for reply in replies)


@pytest.mark.parametrize("limit_name", ["max_tokens", "max_completion_tokens"])
def test_a_reply_that_runs_on_is_cut_off_by_the_name_that_the_service_knows(chat, tmp_path, limit_name):
    chat.limit_names = [limit_name]
    chat.rewrite = lambda _: {"entities": [{"name": "Acme", "type": "other"}] * 10_000}
    settings = Enrichment(model="any", base_url=chat.url)
    with closing(Chat(settings, tmp_path)) as client:
        replies = [client.ask(tasks_of(settings)["entity_mentions"], '{"text": "Acme"}') for _ in range(3)]
    assert all(reply.text is None and reply.tokens < 8500 for reply in replies)
    assert len(chat.requests) <= 4


@pytest.mark.parametrize(
    "knobs", [{"limit_names": []}, {"max_tokens": 2048}, {"max_tokens": 100_000, "tokens_per_minute": 6000}]
)
def test_a_service_that_has_no_room_for_the_limit_on_replies_is_asked_without_it(chat, tmp_path, knobs):
    vars(chat).update(knobs, reserves_reply=True)
    settings = Enrichment(model="any", base_url=chat.url)
    with closing(Chat(settings, tmp_path)) as client:
        assert "Acme Tools" in client.ask(tasks_of(settings)["entity_mentions"], '{"text": "Acme Tools"}').text


def test_a_model_that_can_read_no_part_fails_the_record_with_the_cause(hub, chat, settings):
    chat.max_tokens = 10
    enrich(hub)
    failed = hub.json("enrich")["failed"]
    assert len(chat.requests) == len(failed) == 3
    assert all("context length" in failure["reason"] for failure in failed)


def test_geminis_400_for_a_bad_key_stops_the_run(hub, chat, settings):
    chat.gemini, chat.api_key = True, "another"
    with pytest.raises(HubError, match="refused the key"):
        enrich(hub)


@pytest.mark.parametrize("seed", range(5))
def test_parts_fit_and_lose_no_text(seed):
    chance = random.Random(seed)
    text = "\n\n".join(
        chance.choice([prose(n, chance.randrange(300)), "x" * chance.randrange(2000)]) for n in range(20)
    )
    parts = stage.parts_of(text, 500)
    assert max(map(len, parts)) <= 500
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_a_failure_stays_with_its_record_keeps_it_in_search_and_backs_off(hub, chat, settings):
    chat.refuse, chat.decline = "Acme", "awkward"
    hub.write("awkward.md", "An awkward guide.")
    hub.write("fine.md", "A fine guide.")
    enrich(hub)
    asked, totals = len(chat.requests), hub.json("enrich")
    assert (totals["classifications"], len(totals["failed"]), len(chat.requests)) == (1, 6, asked)
    assert "Acme" not in json.dumps(totals)
    assert hub.found("holiday") == ["secret-folder/leave.md"]

    chat.refuse = chat.decline = None
    hub.sql("update enrichments set retry_at = now() where reason is not null")
    enrich(hub)
    assert hub.json("enrich")["failed"] == []


@pytest.mark.parametrize(("knob", "cause"), [("down", "failing"), ("api_key", "refused the key")])
def test_a_service_that_fails_for_every_text_stops_the_run_with_its_cause(hub, chat, settings, knob, cause):
    setattr(chat, knob, "yes")
    with pytest.raises(HubError, match=cause):
        enrich(hub)
    assert hub.found("holiday") == ["secret-folder/leave.md"]


@pytest.mark.parametrize("how", ["delete", "withdraw"])
def test_results_and_cached_replies_are_erased_with_the_record(hub, settings, how):
    hub.write_pages(1)
    enrich(hub)
    number = hub.ids()["secret-folder/leave.md"]

    def rows():
        return [hub.sql(f"select count(*) from {table} where record_id = %s", number)[0][0] for table in TABLES]

    assert all(rows())
    if how == "withdraw":
        hub.kh("withdraw", number, "--yes")
    else:
        (hub.docs / "secret-folder/leave.md").unlink()
        hub.synchronise()
        hub.synchronise()
    assert not any(rows())


def test_readers_see_filter_by_and_list_the_labels_and_entities_of_their_own_workspaces(hub, chat, settings, library):
    spellings = ["Acme Widgets", "ACME-Widgets, Inc.", "The Acme Widgets Co. Ltd"]
    hub.sources["docs"]["mappings"] = [{"path_prefix": "secret-folder", "workspace_ids": ["board"]}]
    hub.write("prices.md", f"A sales guide for {spellings[1]} and Globex GmbH, with a holiday.")
    hub.write("memo.md", f"{spellings[2]} has a holiday.")
    hub.write("other.md", "Acme Tools has a holiday.")
    names = [{"name": name, "type": "organisation"} for name in (*spellings, "Globex GmbH", "Acme Tools")]
    chat.rewrite = lambda reply: {"entities": names} if "entities" in reply else reply
    hub.save()
    hub.synchronise()
    cursor = library.changes().cursor
    assert library.features() == ["classifications", "entity_mentions"]
    enrich(hub)
    assert library.changes(cursor).changed == sorted(hub.ids().values())

    (hit,) = hub.search(
        "holiday", "--where", "entities=acme widgets plc", "--where", "classification.content_type=guide"
    )
    assert hit["classification"] == {"content_type": "guide", "primary_domain": "sales", "primary_subtopic": None}
    assert [entity["key"] for entity in hit["entities"]] == ["acme widgets", "globex"]
    document = library.document(hit["id"])
    assert (document["classification"], document["entities"]) == (hit["classification"], hit["entities"])
    assert hub.found("holiday", "--where", '{"entities": {"not": "A.C.M.E. Widgets"}}') == ["other.md"]
    (listed,) = library.documents(Filters(where={"entities": {"in": ["Glöbex", "Initech"]}}))
    assert listed.entities == hit["entities"]

    commonest, *others = library.entities()
    assert (commonest.name, commonest.documents, set(commonest.spellings)) == (spellings[0], 3, set(spellings))
    assert library.entities(prefix="GLOB") == others[1:]
    assert [(each.documents, each.spellings) for each in library.entities(allowed=["board"])] == [(1, spellings[:1])]
    assert {field.name: field.values for field in library.fields(allowed=["board"])} == {
        "classification.content_type": ["policy"],
        "classification.primary_domain": ["people"],
        "classification.primary_subtopic": ["holiday"],
        "entities": ["acme widgets"],
    }
