"""What release 1.0.0 stored opens whole. release-1.tar.xz is the output of make.py."""

import json
import shutil

import pytest

from kh_core.db.embedded.servers import Embedded
from kh_core.search.library import Filters, Library
from tests.upgrade import make_release_1
from tests.upgrade.make import site_of

RELEASE = 1, "0efc1d6"
ENRICHED = r"""
    with record as (select i.id, substring(markdown from '\w+ \w+') as quotation
                    from kh.content_items i join kh.conversions c on c.id = i.conversion_id
                    where i.id = (select record_id from kh.source_documents where key = 'pub/kept.md')),
         labels as (insert into kh.classifications select id, 'default', 'policy', null, null from record),
         pairs as (insert into kh.q_a_extractions select id, 'default', 'How does it start?', quotation from record)
    insert into kh.entity_mentions select id, 'default', 'Acme Ltd.', 'organisation', 2 from record
"""
"""What enrichment would have stored, in the release's own tables."""


@pytest.fixture
def released(unpacked, monkeypatch):
    hub = unpacked
    monkeypatch.setenv("SHARE", "hush0ne")
    with Embedded(hub.home / ".kh").login("knowledge", "owner").connect() as knowledge:
        knowledge.execute(ENRICHED)
    with site_of(make_release_1):
        yield hub


def places(documents):
    return [(found["source"], found["key"], found["id"], found["state"], found["workspaces"]) for found in documents]


def public(hub):
    return hub.found("kept linked unlinked later withdrawn", "--workspace", "public")


def test_a_released_hub_opens_rolls_back_is_rebuilt_and_restored_and_its_wrong_merges_come_apart(released):
    hub, expected = released, json.loads((released.home / "expected.json").read_text())
    hub.kh("up")
    assert places(hub.json("documents")) == places(expected["documents"])
    with Library(hub.home) as library:
        cited = [library.resolve(hit["citation"]) for hit in expected["hits"]]
        assert library.changes().added == sorted(
            {found.id for found in library.documents(Filters(include_superseded=True))}
        )
    assert [(found["id"], found["text"]) for found in cited] == [(hit["id"], hit["text"]) for hit in expected["hits"]]
    assert hub.search("kept")[0]["id"] == expected["hits"][0]["id"]
    assert public(hub) == ["hr/linked.md", "pub/kept.md"]
    assert hub.found("kept", "--where", "entities=ACME", "--where", "classification.content_type=policy")
    assert [(pair["question"], pair["origin"]) for pair in hub.json("answers")] == [("How does it start?", "model")]

    hub.kh("generations", "rollback")
    assert [generation["number"] for generation in hub.json("generations") if generation["state"] == "active"] == [1]
    assert public(hub) == ["hr/linked.md", "pub/kept.md"]

    hub.kh("down")
    shutil.rmtree(hub.home / ".kh" / "knowledge")
    hub.kh("up")
    assert places(hub.json("documents")) == places(expected["documents"])

    hub.kh("restore", hub.home / "backup", "--yes")
    assert places(hub.json("documents")) == places(expected["documents"])
    assert set(hub.embedder.embedded) <= {"kept"}

    before = hub.ids()
    hub.synchronise()
    after = hub.ids()
    assert not any(found["held"] or "hush" in str(found) for found in hub.json("documents"))
    assert [key for key in before if after.get(key) != before[key] and "http" not in key] == ["pub/contact.md"]
    assert set(before.values()) <= {found["id"] for found in hub.json("documents")}
    assert public(hub) == ["hr/linked.md", "pub/kept.md"]
    words = ("quillfeather", "visitors", "layoffs", "picnics")
    assert [word for word in words if hub.found(word, "--workspace", "public")] == ["visitors", "picnics"]
    assert hub.found("layoffs", "--workspace", "board")
    assert not [text for text in hub.embedder.embedded if "Page" in text or "desk" in text]
    with Library(hub.home) as library:
        assert library.resolve(expected["hits"][0]["citation"])["status"] == "found"
