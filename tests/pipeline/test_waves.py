"""A large change is published before it is embedded, and so is any change while the model is down."""

import copy
import threading
from collections import Counter

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_core.base.errors import HubError
from kh_core.control.planner import Occasion, needs
from kh_core.control.work import INGEST
from kh_core.generations import generations, health
from kh_core.hub.hub import SourceRef
from kh_core.pipeline import arrivals, chunking, embedding, extraction, publication, sync, waves
from kh_core.runs import deferral
from kh_core.runs.run import Options, Run
from kh_core.search.library import Library, Query
from kh_core.sources import source_status
from tests.support.hub import eventually, page, prose


@pytest.fixture(autouse=True)
def small_waves(monkeypatch):
    monkeypatch.setattr(waves, "SMALL_CHANGE", 4)
    monkeypatch.setattr(waves, "FIRST_WAVE", 4)
    monkeypatch.setattr(waves, "_LARGEST_WAVE", 8)


def unembedded(hub):
    return {source["source"]: source["unembedded"] for source in hub.json("status")["sources"]}


def test_words_are_served_while_the_quota_is_spent_and_their_vectors_follow_with_none_paid_for_twice(hub):
    hub.write_pages(20, sections=2)
    hub.sources["docs"]["workspaces"] = ["staff"]
    hub.sources["other"] = {"folder": "other", "workspaces": ["sales"]}
    hub.write("a.md", page("a"), "other")
    hub.save()
    hub.embedder.quota = 15
    assert hub.json("ingest", "docs", status=1)[0]["state"] == "failed"
    assert len(hub.documents("--state", "indexed")) == 20
    left = unembedded(hub)["docs"]
    assert 40 - left == hub.sql("select count(*) from vectors")[0][0] > 0
    assert f"{left} of 40 chunks have no vector" in hub.kh("status").out

    hub.embedder.quota = None
    hub.kh("ingest", "other")  # which does not wait for the other source's vectors
    assert unembedded(hub) == {"docs": left, "other": 0}
    ((last,), (withdrawn,)) = hub.sql("select key from source_documents join unembedded using (record_id) limit 2")
    with Library(hub.home) as library:
        answer = library.search(Query(prose(f"docs{last[:-3]}")), allowed=["staff"])
        assert (answer.hits[0].key, answer.hits[0].similarity) == (last, None)
        assert f"{-(-100 * left // 40)}% of the passages have no vector" in answer.notice
        elsewhere = library.search(Query(prose("a")), allowed=["sales"])
        assert ([hit.key for hit in elsewhere.hits], elsewhere.notice) == (["a.md"], None)
    assert "yet to be embedded" in hub.kh("export", hub.home / "all.jsonl", "--vectors", status=2).err
    with hub.core() as core:
        assert health.mend(core, generations.active(core, "default")) == 0

    hub.kh("withdraw", withdrawn, "--yes")
    hub.sql("truncate staged_chunks, staged_conversions")  # as a crash of the server does
    hub.embedder.texts.clear()
    assert hub.ingest()["state"] == "succeeded"
    assert unembedded(hub) == {"docs": 0, "other": 0}
    assert hub.state()["sizes"] == [[(39,)], [(39,)], [(39,)], [(20,)]]
    assert not [text for text in hub.embedder.texts if f"Page docs{withdrawn[:-3]}\n" in text]
    assert max(Counter(text for text in hub.embedder.embedded if "Page" in text).values()) == 1
    assert hub.search(prose(f"docs{last[:-3]}"), "--mode", "vector")[0]["key"] == last


def test_a_small_change_is_served_without_the_model_and_a_misspelt_model_is_replaced_at_once(hub):
    hub.write_pages(2)
    hub.embedder.quota = 0
    assert hub.ingest(status=1)["state"] == "failed"
    assert hub.found("docs1") == ["1.md"]

    hub.embedder.quota = None
    hub.embedding["model"] = "spelt-rightly"
    hub.save()
    assert hub.ingest()["embedded"] == 2
    assert [generation["state"] for generation in hub.json("generations")] == ["active"]
    assert hub.search(prose("docs1"), "--mode", "vector")[0]["key"] == "1.md"


def test_new_documents_are_found_while_others_are_slowly_converted_but_edits_wait_for_the_brake(hub, monkeypatch):
    monkeypatch.setattr(arrivals, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(arrivals, "SLOW_CONVERSION", 10**9)
    monkeypatch.setattr(extraction, "_COMMIT_CHARACTERS", 0)
    seen = []

    def store(run, *arguments, original=extraction._store):
        with Library(hub.home) as library:
            seen.append(len(library.search(Query("page", mode="keyword")).hits))
        return original(run, *arguments)

    monkeypatch.setattr(extraction, "_store", store)
    hub.write_pages(3)
    assert hub.ingest()["embedded"] == 3
    assert seen[:2] == [0, 1] and unembedded(hub) == {"docs": 0}

    seen.clear()
    hub.write("0.md", page("docs0") + "More.")
    hub.write("new.md", page("new"))
    hub.ingest()
    assert set(seen) == {3} and hub.found("new") == ["new.md"]


def test_the_vectors_that_a_night_run_leaves_wait_for_the_next_night(hub):
    hub.write_pages(6)
    hub.synchronise((sync.list_documents, sync.extract_markdown, sync.split_into_chunks))
    hub.embedder.quota, docs = 0, SourceRef("default", "docs")
    with hub.core() as core:
        run = Run(core, "default", "docs", Options(automatic=True, nightly=True, publishes=True))
        with pytest.raises(HubError, match="quota"):
            waves.embed_and_publish(run, generations.active(core, "default"))
        assert not source_status.has_work(core, docs, Options(automatic=True))
        assert source_status.has_work(core, docs, run.options) and source_status.has_work(core, docs, Options())
        deferral.note_waiting(core, docs)
        ((_, _, need),) = needs(core, Occasion.DISPLAY, [INGEST])
        assert need.heavy and "6 chunks to embed" in need.reason


def test_waves_give_the_same_corpus_and_figures_as_one_pass_and_a_refused_text_fails_alone_but_keeps_its_words(hub):
    hub.write_pages(20, sections=2)
    hub.write("copy.md", page("docs3", 2))
    hub.embedder.refuse = prose("docs1").split()[0]
    result = hub.ingest(status=None)
    assert (result["failed"], list(hub.documents("--state", "failed"))) == (1, ["1.md"])
    assert hub.ids()["copy.md"] == hub.ids()["3.md"]
    event = hub.dagster().get_latest_materialization_event(dg.AssetKey("search_index"))
    figures = {name: figure.value for name, figure in event.asset_materialization.metadata.items()}
    assert (figures["published"], figures["chunks_added"], figures["total_chunks"]) == (21, 40, 40)
    assert (figures["total_unembedded"], hub.found("docs1")) == (2, ["1.md"])
    assert hub.ingest()["run"] is None

    hub.embedder.refuse = None
    assert hub.ingest("--retry-failed")["failed"] == 0
    assert unembedded(hub) == {"docs": 0}


@pytest.mark.parametrize("trouble", ["quota", "refusal"])
def test_embedding_starts_while_a_large_change_is_published_and_its_trouble_stops_no_words(hub, monkeypatch, trouble):
    monkeypatch.setattr(waves, "_WORTH_A_HEAD_START", 0)
    gave_up, cached = threading.Event(), []

    def embed(*arguments, original=embedding.Embedder.embed):
        try:
            return original(*arguments)
        except HubError:
            gave_up.set()
            raise

    def publish_changes(*arguments, original=publication.publish_changes):
        assert gave_up.wait(60)
        cached.append(hub.sql("select count(*) from vectors")[0][0])
        return original(*arguments)

    monkeypatch.setattr(embedding.Embedder, "embed", embed)
    monkeypatch.setattr(publication, "publish_changes", publish_changes)
    hub.write_pages(10, sections=2)
    if trouble == "quota":
        hub.embedder.quota = 10
    else:
        hub.embedder.refuse = prose("docs8").split()[0]
    result = hub.ingest(status=None)
    assert cached[0] > 0 and hub.found("docs8") == ["8.md"]
    assert result["embedded"] == hub.sql("select count(*) from vectors")[0][0]
    if trouble == "quota":
        assert (result["state"], unembedded(hub)) == ("failed", {"docs": 20 - result["embedded"]})
    else:
        assert list(hub.documents("--state", "failed")) == ["8.md"]
    assert max(Counter(text for text in hub.embedder.embedded if "Page" in text).values()) == 1


def test_the_models_error_is_the_one_raised_when_publishing_stops_for_it_first(hub):
    publishing, stopped = threading.Event(), threading.Event()
    in_hand = threading.Barrier(2)

    def embed_batch(fails):
        in_hand.wait(30)
        if fails:
            assert publishing.wait(30)
            raise HubError("The quota is spent.")
        assert stopped.wait(30)
        publisher[0].join(30)

    def publish():
        publisher.append(threading.current_thread())
        publishing.set()
        eventually(lambda: run.stop)
        stopped.set()
        run.checkpoint()

    with hub.core() as core:
        run, publisher = Run(core, "default", "docs"), []
        with pytest.raises(HubError, match="quota"):
            run.in_threads(lambda job: job(), [lambda: run.in_threads(embed_batch, [True, False], 2), publish], 2)
        assert run.stop is None


@pytest.mark.longer
def test_a_run_without_the_last_asset_publishes_nothing(hub):
    hub.write_pages(20, sections=2)
    job = build_definitions(hub.home).resolve_job_def("ingest")
    selection = [dg.AssetKey(name) for name in ("source_documents", "extracted_markdown", "chunks", "embeddings")]
    job.execute_in_process(instance=hub.dagster(), partition_key="default/docs", asset_selection=selection)
    assert len(hub.embedder.embedded) > 40 and not hub.documents("--state", "indexed")
    job.execute_in_process(instance=hub.dagster(), partition_key="default/docs")
    assert len(hub.documents("--state", "indexed")) == 20


def test_a_large_change_gives_back_the_stages_space_unless_another_source_has_chunks_there(hub, monkeypatch):
    monkeypatch.setattr(chunking, "_MANY_CHUNKS", 2)
    hub.write_pages(3)
    hub.synchronise((sync.list_documents, sync.extract_markdown, sync.split_into_chunks))
    hub.sources["other"] = {"folder": "other"}
    hub.write("a.md", page("a", 4), "other")
    hub.save()
    hub.kh("ingest", "other")
    assert hub.sql("select lane, count(*) from staged_chunks group by 1") == [("docs", 3)]
    hub.kh("ingest", "docs")
    assert hub.sql("select pg_relation_size('staged_chunks')") == [(0,)] and hub.found("docs1") == ["1.md"]


def test_text_is_split_in_child_processes_as_it_is_here(hub, monkeypatch):
    hub.write_pages(3, sections=3)
    hub.write("table.md", "# Café\n\n| a | b |\n| - | - |\n" + "".join(f"| {prose(n, 5)} | é |\n" for n in range(90)))
    hub.catalog["datasets"]["other"] = copy.deepcopy(hub.dataset)
    hub.save()
    hub.kh("ingest", "--dataset", "default")
    monkeypatch.setattr(chunking, "_WORTH_CHILDREN", 0)
    monkeypatch.setattr("kh_core.chunk.splitter.Outline", None)  # so that only a child can split
    hub.kh("ingest", "--dataset", "other")
    chunks = "select array_agg(chunk_key order by chunk_key) from content_chunks group by generation"
    here, there = hub.sql(chunks)
    assert here == there and len(here[0]) > 12
