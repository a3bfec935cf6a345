"""A hub that gains a second dataset."""

import json
import os

import pytest

import knowledge_hub as kh
from tests.support.hub import page
from tests.support.serving import running_server

BOTH, ALL = "both" * 8, "every" * 8


@pytest.mark.slow
def test_a_read_that_names_no_dataset_uses_default_in_every_interface(hub):
    hub.sources["inbox"] = {"push": True}
    hub.catalog["datasets"] = {
        "another": hub.dataset | {"sources": {"more": {"folder": "more"}}},
        "default": hub.dataset,
    }
    hub.save()
    hub.write("a.md", page("first") + "walrus")
    hub.write("a.md", page("second") + "walrus", "more")
    hub.kh("ingest")

    (hit,) = hub.search("walrus")
    assert (hit["source"], hub.search("walrus", "--dataset", "another")[0]["source"]) == ("docs", "more")
    assert hub.json("show", "a.md")["id"] == hub.json("explain", "a.md")["id"] == hit["id"]
    for command in (["answers"], ["answers", "search", "walrus"], ["forms"], ["export", "out.jsonl"]):
        hub.kh(*command)
    assert hub.sql("select kh.head() ->> 'dataset'", server="platform", role="reader") == [("default",)]
    with kh.connect() as connected:
        assert [each.id for each in connected.search("walrus")] == connected.changes().added == [hit["id"]]
    assert "several datasets" in hub.kh("generations", "rollback", status=2).err

    tokens = [{"token": BOTH, "datasets": ["another", "default"]}, {"token": ALL, "write": ["inbox"]}]
    with running_server(hub, env=os.environ | {"KH_SERVE_TOKENS": json.dumps(tokens)}) as server:
        for token in (BOTH, ALL):
            server.http.headers["Authorization"] = f"Bearer {token}"
            assert server.http.get("/search?query=walrus").json()["hits"][0]["id"] == hit["id"]
        assert server.http.put("/sources/inbox/documents/T-1", json={"text": "Words."}).json()["stored"] == 1

    hub.sql("update generations set dataset = 'renamed' where dataset = 'default'", server="platform")
    with kh.connect() as connected, pytest.raises(kh.UsageError, match="name one of another, renamed"):
        connected.search("walrus")
