import os
import sys

import pytest

from kh_core.catalog.search import Rerank
from kh_core.db.knowledge.reading import Hit
from kh_core.search.library import Library, Query
from kh_core.search.reranking import Reranker
from tests.support import rerankers
from tests.support.encoders import save_encoder
from tests.support.hub import prose


@pytest.fixture
def numbered(hub):
    """Keyword search ranks its files in the order of their numbers."""
    for number in range(6):
        hub.write(f"{number}.md", f"walrus {prose(number, 5 + 5 * number)} {number}")
    return hub


def search(hub, **options):
    with Library(hub.home) as library:
        answer = library.search(Query("walrus", mode="keyword", **options))
    return "".join(hit.key[0] for hit in answer.hits), answer.notice


def test_an_endpoint_reorders_the_best_hits_and_search_answers_without_it_when_it_fails(numbered, site):
    site.routes["/v2/rerank"] = rerankers.cohere
    os.environ["RERANK_KEY"] = "hushed"
    rerank = {"base_url": f"{site.url}/v2", "model": "m", "api_key": "${RERANK_KEY}", "candidates": 4}
    numbered.dataset["search"] = {"rerank": rerank}
    numbered.save()
    numbered.synchronise()
    assert search(numbered) == ("321045", None)
    assert [search(numbered, k=3, offset=offset)[0] for offset in (0, 3, 5)] == ["321", "045", "5"]
    with Library(numbered.home) as library:
        hits = library.search(Query("walrus", mode="keyword", k=2, context="section")).hits
    assert [hit.context for hit in hits] == [hit.text for hit in hits]
    assert site.requests[0].headers["authorization"] == "Bearer hushed"

    (numbered.home / "kh.yaml").unlink()
    assert search(numbered) == ("321045", None)

    short = '{"results": [{"index": 0, "relevance_score": 1}]}'
    for body, status in (("walrus hushed", 500), ("", 307), ("<html>", 200), ("[]", 200), (short, 200)):
        site.serve("/v2/rerank", body, status=status)
        found, notice = search(numbered)
        assert found == "012345"
        assert "not reranked" in notice
        assert "hushed" not in notice


def test_a_function_or_a_model_in_the_hubs_folder_reorders_the_hits(numbered, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (numbered.home / "our_rerankers.py").write_text(
        "def score(query, texts):\n    return [text.split()[-1] for text in texts]\n"
        "def broken(query, texts):\n    raise KeyError(texts)\n"
    )
    numbered.synchronise()

    def using(**rerank):
        numbered.dataset["search"] = {"rerank": rerank}
        numbered.save()
        return search(numbered)

    assert using(python="our_rerankers:score") == ("543210", None)
    assert using(python="our_rerankers:broken") == (
        "012345",
        "These hits were not reranked. The reranker failed (KeyError).",
    )
    save_encoder(numbered.home / "ours", labels=1)
    order, notice = using(model="./ours")
    assert (sorted(order), notice) == (list("012345"), None)
    assert order != "012345"
    assert "does not exist" in using(model="./absent")[1]
    assert "cannot be imported" in using(python="our_rerankers:missing")[1]
    assert "settings" in using(model="no address")[1]
    assert "`base_url` and `model`" in numbered.kh("ingest", status=2).err


def hits_of(texts):
    return [Hit(*[None] * len(Hit._fields))._replace(headings=[], text=text) for text in texts]


@pytest.mark.parametrize(("server", "requests"), [(rerankers.cohere, 1), (rerankers.vllm, 1), (rerankers.tei, 2)])
def test_each_kind_of_server_reranks_many_long_texts_and_is_then_asked_in_its_own_shape(
    site, tmp_path, server, requests
):
    site.routes["/rerank"] = server
    reranker = Reranker(Rerank(base_url=site.url, model="m"), tmp_path)
    texts = [f"{prose(number, 600)} {number}" for number in range(40)]
    for _ in range(2):
        site.requests.clear()
        assert [hit.text for hit in reranker.reorder("walrus", hits_of(texts))] == texts[::-1]
    assert len(site.requests) == requests


@pytest.mark.slow
def test_a_local_model_reranks_by_its_name_however_long_the_texts(tmp_path):
    reranker = Reranker(Rerank(model="cross-encoder/ms-marco-MiniLM-L6-v2"), tmp_path)
    texts = ["Restart the database after an upgrade. " * 200, "Staff get 25 days of annual leave."]
    for query in ("how many days of leave do staff get?", "how many days of leave do staff get? " * 100):
        assert reranker.reorder(query, hits_of(texts))[0].text == texts[1]
