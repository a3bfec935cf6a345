"""How hybrid search weighs its two sides, and when it says that it has no answer."""

import numpy as np
import pytest

from kh_core.search.library import Query
from tests.support.embedding_server import vector
from tests.support.hub import prose


@pytest.fixture
def search(hub, library):
    """Searches in SQL with the words of one text and the vector of another, and gives the keys."""
    for number in range(100):
        hub.write(f"{number}.txt", f"{prose(number, 12)} {prose(('topic', number // 5), 8)}")
    hub.synchronise()
    ((head,),) = hub.sql("select kh.head()::text", server="platform", role="reader")

    def keys(words, embedding):
        call = "select key from kh.search(%s::jsonb, %s, %s::real[])"
        return [key for (key,) in hub.sql(call, head, words, embedding.tolist(), role="reader")]

    return keys


@pytest.mark.slow
def test_a_side_with_no_signal_does_not_overrule_the_other_and_a_chunk_needs_no_vector(hub, search):
    noise = np.random.default_rng(0).normal(size=(20, 384))
    for number, embedding in enumerate(noise):
        words = f"{prose(('topic', number), 8)} {prose(number * 5, 12).split()[0]}"
        assert search(words, embedding)[0] == f"{number * 5}.txt"

        foreign = f"{prose(('unknown', number), 8)} {prose(99 - number, 12).split()[0]}"
        assert search(foreign, vector(prose(number, 12), "test-model"))[0] == f"{number}.txt"

    hub.sql("delete from chunk_vectors where record_id = %s", hub.ids()["7.txt"])
    asked = f"{prose(7, 12)} {prose(('topic', 1), 8)}"
    assert search(asked, vector(asked, "test-model"))[0] == "7.txt"


def test_a_search_whose_best_hit_is_weak_says_so(hub, library):
    hub.write("long.md", f"walrus {prose('long', 130)}")
    hub.write("kookaburra.md", prose("named"))
    hub.write_pages(8)
    hub.synchronise()
    unanswered = f"{prose('elsewhere', 8)} walrus"
    for mode in ("hybrid", "vector", "keyword"):
        answer = library.search(Query(unanswered, mode=mode))
        assert answer.hits
        assert "Nothing matches the query well" in answer.notice
        assert library.search(Query(prose("docs3"), mode=mode)).notice is None
    for text in ("walrus", "kookaburra"):
        assert library.search(Query(text)).notice is None
    assert "Nothing matches" in hub.kh("search", unanswered).err


def test_no_score_tells_whether_another_workspace_has_a_word(hub):
    hub.sources["docs"]["workspaces"] = ["sales"]
    hub.sources["minutes"] = {"folder": "minutes", "workspaces": ["board"]}
    hub.save()
    hub.write("deal.md", "The plan for xq77 goes ahead.", "minutes")
    hub.write_pages(6)
    hub.synchronise()
    ((head,),) = hub.sql("select kh.head()::text", server="platform", role="reader")
    words = prose("docs3", 3)

    def scores(word):
        call = "select key, score from kh.search(%s::jsonb, %s, %s::real[], allowed => '{sales}')"
        return hub.sql(call, head, f"{words} {word}", vector(words, "test-model").tolist(), role="reader")

    assert scores("xq77") == scores("xq78") != []
