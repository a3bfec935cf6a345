"""A server that cuts texts in silence loses no word."""

from itertools import count

import numpy as np
import pytest

from kh_core.embed.window import find_window
from tests.support.embedding_server import Refusal, vector
from tests.support.hub import prose


@pytest.mark.parametrize("window", [40, 128, 256, 511, 2048])
def test_the_window_found_is_a_little_under_the_true_one(window):
    def embed(texts):
        return np.array([vector(" ".join(text.split()[:window]), "m") for text in texts])

    assert 0.95 * window <= find_window(embed, 3000) < window


def test_chunks_stay_within_what_the_server_reads_and_it_is_tried_once(hub):
    hub.embedder.cuts_after = 100
    hub.write("long.md", f"{prose('long', 130)} wombat")
    hub.synchronise()
    assert max(len(text.split()) for text in hub.embedder.embedded) <= 100
    assert hub.search("wombat", "--mode", "vector")[0]["text"].endswith("wombat")
    hub.embedder.probes.clear()
    hub.write("more.md", prose("more"))
    hub.synchronise()
    assert hub.embedder.probes == []


def test_a_new_model_is_tried_before_its_generation_is_built(hub):
    hub.write("long.md", prose("long", 130))
    hub.synchronise()
    hub.embedder.cuts_after, hub.embedding["model"] = 100, "short-sighted"
    hub.embedder.embedded.clear()
    hub.save()
    hub.kh("generations", "build", "--now")
    assert [generation["state"] for generation in hub.json("generations")] == ["retired", "active"]
    assert max(len(text.split()) for text in hub.embedder.embedded) <= 100


def test_a_server_that_was_away_for_the_words_is_tried_before_their_vectors_though_it_is_busy(hub, monkeypatch):
    hub.embedder.cuts_after, hub.embedder.down = 100, True
    hub.write("long.md", f"{prose('long', 130)} wombat")
    hub.ingest(status=1)
    assert hub.found("wombat") == ["long.md"]
    answer, requests = hub.embedder.answer, count()

    def answer_most(*request):
        if next(requests) == 3:
            raise Refusal(429, "Rate limit reached", "requests", "rate_limit_exceeded")
        return answer(*request)

    hub.embedder.down = False
    monkeypatch.setattr(hub.embedder, "answer", answer_most)
    hub.ingest()
    assert max(len(text.split()) for text in hub.embedder.embedded) <= 100
    assert hub.search("wombat", "--mode", "vector")[0]["text"].endswith("wombat")
