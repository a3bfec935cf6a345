import json
import os
import sys

import pytest

from kh_core.search.library import Library, Query
from tests.support.hub import prose
from tests.support.site import Reply


def by_number(request):
    """Answers as Cohere's /rerank does, best first. A text's score is the number that ends it."""
    asked = json.loads(request.body)
    assert asked.keys() == {"model", "query", "documents", "top_n"}
    scores = [int(text.split()[-1]) / 10 for text in asked["documents"]]
    results = [{"index": index, "relevance_score": score} for index, score in enumerate(scores)]
    results.sort(key=lambda result: -result["relevance_score"])
    return Reply(json.dumps({"results": results[: asked["top_n"]]}), content_type="application/json")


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
    site.routes["/v2/rerank"] = by_number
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


def test_a_function_in_the_hubs_folder_reorders_the_hits(numbered, monkeypatch):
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
    assert "cannot be imported" in using(python="our_rerankers:missing")[1]
    assert "settings" in using(model="no address")[1]
    assert "`base_url` and `model`" in numbered.kh("ingest", status=2).err
