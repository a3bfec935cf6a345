"""A large change is published as it is embedded."""

import copy
import threading
from collections import Counter

import dagster as dg
import pytest

from kh_app.dagster_setup.factory import build_definitions
from kh_core.base.errors import HubError
from kh_core.pipeline import chunking, waves
from kh_core.runs.run import Run
from tests.support.hub import eventually, page, prose


@pytest.fixture(autouse=True)
def small_waves(monkeypatch):
    monkeypatch.setattr(waves, "FIRST_WAVE", 4)
    monkeypatch.setattr(waves, "_LARGEST_WAVE", 8)


def test_what_was_embedded_before_the_model_failed_is_served_whole_and_not_paid_for_again(hub):
    hub.write_pages(20, sections=2)
    hub.embedder.quota = 25
    assert hub.ingest(status=None)["state"] == "failed"
    served = hub.documents("--state", "indexed")
    assert 2 <= len(served) < 20
    assert hub.sql("select count(*) from content_chunks") == [(2 * len(served),)]
    assert hub.sql("select to_regclass('kh_generations.chunk_vectors_1_search') is not null") == [(True,)]

    hub.embedder.quota = None
    assert hub.ingest()["state"] == "succeeded"
    assert len(hub.documents("--state", "indexed")) == 20
    assert max(Counter(text for text in hub.embedder.embedded if "Orchards" not in text).values()) == 1


def test_waves_give_the_same_corpus_and_figures_as_one_pass_and_a_refused_text_fails_alone(hub):
    hub.write_pages(20, sections=2)
    hub.write("copy.md", page("docs3", 2))
    hub.embedder.refuse = prose("docs1").split()[0]
    result = hub.ingest(status=None)
    assert (result["failed"], list(hub.documents("--state", "failed"))) == (1, ["1.md"])
    assert hub.ids()["copy.md"] == hub.ids()["3.md"]
    event = hub.dagster().get_latest_materialization_event(dg.AssetKey("search_index"))
    figures = {name: figure.value for name, figure in event.asset_materialization.metadata.items()}
    assert (figures["published"], figures["chunks_added"], figures["total_chunks"]) == (20, 38, 38)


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


def test_a_run_without_the_last_asset_publishes_nothing(hub):
    hub.write_pages(20, sections=2)
    job = build_definitions(hub.home).resolve_job_def("ingest")
    selection = [dg.AssetKey(name) for name in ("source_documents", "extracted_markdown", "chunks", "embeddings")]
    job.execute_in_process(instance=hub.dagster(), partition_key="default/docs", asset_selection=selection)
    assert len(hub.embedder.embedded) > 40 and not hub.documents("--state", "indexed")
    job.execute_in_process(instance=hub.dagster(), partition_key="default/docs")
    assert len(hub.documents("--state", "indexed")) == 20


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
