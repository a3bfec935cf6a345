import pytest

from tests.support.hub import page, prose


def test_spent_quota_stops_the_run_and_keeps_what_was_paid_for(hub):
    hub.embedding.update(batch_size=5, concurrency=1)
    hub.save()
    hub.write_pages(20)
    hub.embedder.quota = 12
    stopped = hub.ingest(status=1)
    assert stopped["state"] == "failed"
    assert "quota" in stopped["error"]
    assert 0 < stopped["embedded"] < 20

    hub.embedder.quota = None
    assert hub.ingest()["embedded"] == 20 - stopped["embedded"]
    assert {document["state"] for document in hub.documents().values()} == {"indexed"}
    assert hub.json("status")["sources"][0]["tokens"] > 0


def test_another_model_behind_the_same_name_never_enters_the_space(hub):
    hub.write("a.md", page("a"))
    hub.ingest()
    hub.embedder.weights = "retrained"
    hub.write("a.md", page("a") + "\nAn addendum.\n")
    assert "no longer the one" in hub.ingest(status=1)["error"]
    assert hub.sql("select count(*) from vectors") == [(1,)]
    (hit,) = hub.search(prose("a"), "--mode", "keyword")
    assert hit["stale"]
    assert "addendum" not in hit["text"]


def test_a_text_that_the_service_refuses_fails_its_document_alone(hub):
    hub.write_pages(4)
    hub.write("bad.md", "# Bad\n\nThis holds a forbidden word.\n")
    hub.embedder.refuse = "forbidden"
    assert hub.ingest()["failed"] == 1
    assert [key for key, document in hub.documents().items() if document["state"] != "indexed"] == ["bad.md"]
    assert "embed stage" in hub.json("explain", "bad.md")["explanation"]
    assert hub.ingest()["run"] is None

    hub.embedder.refuse = None
    assert hub.ingest("--retry-failed")["failed"] == 0
    assert hub.found("forbidden") == ["bad.md"]


def test_search_answers_from_keywords_when_the_service_is_down_and_says_so(hub):
    hub.write_pages(2)
    hub.ingest()
    hub.embedder.down = True
    ended = hub.kh("search", prose("docs1"), "--json")
    assert "1.md" in ended.out
    assert "keywords alone" in ended.err
    hub.kh("search", prose("docs1"), "--mode", "vector", status=1)


@pytest.mark.parametrize("dimensions", [3, 3072])
def test_vectors_of_any_size_are_indexed(hub, dimensions):
    hub.embedder.dimensions = dimensions
    hub.write("a.md", page("a"))
    hub.ingest()
    assert hub.search(page("a"), "--mode", "vector")[0]["score"] == pytest.approx(1, abs=0.01)
    assert hub.sql("select count(*) from pg_indexes where indexdef like %s", f"%hnsw%({max(dimensions, 768)})%") == [
        (1,)
    ]


def test_a_key_typed_into_the_catalog_reaches_no_server_and_still_serves_searches(hub):
    hub.embedder.api_key = hub.embedding["api_key"] = "sk-typed-in-clear"
    hub.save()
    hub.write("a.md", page("a"))
    hub.ingest()
    assert hub.search(prose("a"), "--mode", "vector")
    stored = hub.sql(
        "select content::text from catalog_versions union all select recipe::text from generations", server="platform"
    )
    assert "typed-in-clear" not in str(stored) + hub.kh("generations", "--json").out
