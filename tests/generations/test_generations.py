import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from kh_core.control.alerts import review
from kh_core.generations import health
from kh_core.pipeline import building
from kh_core.runs.faults import current
from kh_core.runs.run import Run
from kh_core.search.library import Library, Query
from tests.support.hub import page, prose


@pytest.fixture
def filled(hub):
    hub.write_pages(6, sections=2)
    hub.ingest()
    return hub


def states(hub):
    return {generation["number"]: generation["state"] for generation in hub.json("generations")}


@pytest.mark.slow
def test_a_changed_recipe_waits_for_night_while_the_active_generation_keeps_updating(filled):
    filled.embedding.update(model="other-model", dimensions=64)
    filled.save()
    filled.write("new.md", page("new"))
    assert filled.ingest()["embedded"] == 1
    filled.kh("generations", "build")
    assert states(filled) == {1: "active", 2: "waiting"}
    assert [run["state"] for run in filled.json("status")["runs"]] == ["waiting"]

    filled.kh("generations", "build", "--now")
    assert states(filled) == {1: "retired", 2: "active"}
    assert filled.json("status")["runs"] == []
    assert filled.search(prose("new"), "--mode", "vector")[0]["key"] == "new.md"

    filled.write("later.md", page("later"))
    filled.ingest()
    paid = len(filled.embedder.embedded)
    filled.kh("generations", "rollback")
    filled.kh("generations", "rollback", status=2)
    assert len(filled.embedder.embedded) == paid
    assert filled.search(prose("later"), "--mode", "vector")[0]["key"] == "later.md"

    filled.dataset["generations"] = {"keep_previous": "0s"}
    filled.save()
    filled.kh("maintain")
    filled.kh("ingest")
    assert states(filled) == {1: "active"}
    assert filled.sql("select count(*) from pg_tables where schemaname = 'kh_generations'") == [(3,)]


def test_a_build_uses_cached_vectors_and_manual_activation_waits_for_a_person(filled):
    paid = len(filled.embedder.texts)
    filled.dataset["recipe"]["language"] = "simple"
    filled.dataset["generations"] = {"activation": "manual"}
    filled.save()
    filled.kh("generations", "build", "--now")
    assert states(filled) == {1: "active", 2: "ready"}
    assert len(filled.embedder.texts) == paid
    filled.kh("generations", "activate")
    assert states(filled) == {1: "retired", 2: "active"}


@pytest.mark.longer
def test_a_generation_that_fails_a_check_is_not_activated(filled):
    judged = filled.home / "judged"
    filled.write("queries.jsonl", json.dumps({"_id": "q", "text": prose("docs3")}), "judged")
    filled.write("qrels.tsv", "query-id\tcorpus-id\tscore\nq\t3\t1\n", "judged")
    assert filled.json("eval", judged) == {"ndcg_at_10": 1, "recall_at_10": 1, "mrr": 1, "queries": 1}

    filled.embedder.refuse = "Page docs3"
    filled.embedding["model"] = "fussy-model"
    filled.dataset["generations"] = {"judged_queries": "judged"}
    filled.save()
    refusal = filled.kh("generations", "build", "--now", status=1).err
    assert f"refuses records [{filled.ids()['3.md']}]" in refusal
    assert "0.000, against 1.000" in refusal
    assert states(filled) == {1: "active", 2: "ready"}
    filled.kh("generations", "activate", status=1)

    filled.embedder.refuse = None
    filled.kh("generations", "activate")
    assert filled.json("eval", judged, "--generation", 2)["mrr"] == 1


def test_a_build_that_fails_says_so_until_one_succeeds(filled):
    filled.embedding["model"] = "dearer-model"
    filled.embedder.quota = 0
    filled.save()
    filled.kh("generations", "build", "--now", status=1)
    assert states(filled) == {1: "active", 2: "failed"}
    (fault,) = filled.json("status")["faults"]
    assert "quota is spent" in fault["advice"]

    filled.embedder.quota = None
    filled.kh("generations", "build", "--now")
    assert (states(filled), filled.json("status")["faults"]) == ({1: "retired", 2: "active"}, [])


def test_checks_that_end_after_a_forced_activation_leave_that_generation_active(filled, monkeypatch):
    filled.dataset["recipe"]["language"] = "simple"
    filled.dataset["generations"] = {"activation": "manual"}
    filled.save()
    filled.kh("generations", "build", "--now")
    coverage = health.coverage

    def overtaken(*arguments):
        filled.kh("generations", "activate", "--force")
        return coverage(*arguments)

    monkeypatch.setattr(health, "coverage", overtaken)
    with filled.core() as core:
        building.build(Run(core, "default", "@build"), 2)
    assert states(filled) == {1: "retired", 2: "active"}


@pytest.mark.longer
def test_the_faults_of_a_generation_end_with_it(filled):
    def faults():
        with filled.core() as core:
            review(core)
            return [fault.title for fault in current(core)]

    def use(model):
        filled.embedding["model"] = model
        filled.save()

    use("fussy-model")
    filled.embedder.quota = 0
    filled.kh("generations", "build", "--now", status=1)
    assert faults() == ["A run of default build failed"]
    use("test-model")
    assert faults() == []

    use("fussy-model")
    filled.embedder.quota, filled.embedder.refuse = None, "Page docs3"
    filled.kh("generations", "build", "--now", status=1)
    assert faults() == ["Generation 3 of default failed a check"]
    filled.embedder.quota, filled.embedder.refuse = 0, None
    filled.synchronise()
    assert "Generation 3 of default is falling behind" in faults()
    use("test-model")
    assert faults() == []


def test_a_first_recipe_that_never_worked_is_replaced_at_once(hub):
    hub.write("a.md", page("a"))
    hub.dataset["recipe"]["language"] = "englsh"
    hub.save()
    assert "did you mean english" in hub.kh("ingest", status=2).err
    hub.dataset["recipe"]["language"] = "english"
    hub.embedder.quota = 0
    hub.save()
    hub.ingest(status=1)
    hub.embedder.quota, hub.embedding["model"] = None, "other-model"
    hub.save()
    assert hub.ingest()["embedded"] == 1
    assert list(states(hub).values()) == ["active"]


@pytest.mark.slow
def test_no_search_fails_or_mixes_generations_through_build_activation_rollback_and_drop(filled):
    done = threading.Event()

    def keep_searching():
        sizes = set()
        with Library(filled.home) as library:
            while not done.is_set():
                answer = library.search(Query(prose("docs2"), k=50, mode="vector"))
                assert answer.hits[0].key == "2.md"  # a query embedded for another generation would miss
                (is_small,) = {len(hit.text) <= 200 for hit in answer.hits}
                assert library.search(Query(prose("docs2"))).hits[0].key == "2.md"
                sizes.add(is_small)
        return sizes

    def keep_ingesting():
        edits = 0
        while not done.is_set():
            edits += 1
            filled.write("busy.md", page(f"busy{edits}"))
            filled.synchronise()
        return edits

    filled.dataset["brake"] = {"at_least": 1000}
    filled.dataset["recipe"]["chunking"] = {"size": 200}
    filled.embedding["model"] = "other-model"
    filled.save()
    with ThreadPoolExecutor() as pool:
        searchers, ingester = [pool.submit(keep_searching) for _ in range(2)], pool.submit(keep_ingesting)
        try:
            filled.kh("generations", "build", "--now")
            filled.kh("generations", "rollback")
            filled.kh("generations", "activate", 2)
            filled.dataset["generations"] = {"keep_previous": "0s"}
            filled.save()
            filled.kh("maintain")
        finally:
            done.set()
    assert [searcher.result() for searcher in searchers] == [{True, False}] * 2
    assert states(filled) == {2: "active"}
    assert filled.search(prose(f"busy{ingester.result()}"))[0]["key"] == "busy.md"
