"""What release 2.0.0 stored opens whole. release-2.tar.xz is the output of make.py."""

import json
import shutil

import pytest
from psycopg.types.json import Jsonb

from kh_core.db import migrations
from kh_core.db.embedded.servers import Embedded
from kh_core.search.library import Library, Query
from tests.support.embedding_server import vector
from tests.upgrade import make_release_2
from tests.upgrade.make import site_of

RELEASE = 2, "a544bfc"
WORDS = "ticket quotation narrowed deleted draft final withdrawn later unsynced agenda covering badgers salaries"


@pytest.fixture
def released(unpacked):
    with site_of(make_release_2):
        yield unpacked


def places(documents):
    return sorted((each["source"], each["key"], each["id"], each["state"], each["workspaces"]) for each in documents)


def words_for(library, workspace):
    hits = library.search(Query(WORDS, mode="keyword", k=100, per_document=20), allowed=[workspace]).hits
    return {word for word in WORDS.split() for hit in hits if word in hit.text}


def check_search_citations_and_answers(hub, expected):
    with Library(hub.home) as library:
        for word, hit in expected["hits"].items():
            assert hub.search(word, "--mode", "keyword")[0]["id"] == hit["id"]
            found = library.resolve(hit["citation"])
            assert (found["status"], found["id"], found["text"]) == ("found", hit["id"], hit["text"])
        (kept,) = library.search(Query("kept", mode="keyword", ids=[expected["hits"]["kept"]["id"]], k=1)).hits
        assert library.outline(kept.id)[int(kept.section) - 1].title == kept.headings[-1]
    assert expected["hits"]["kept"]["id"] in [hit["id"] for hit in hub.search("kept")]
    pairs = [(pair["pair"], pair["question"], pair["state"]) for pair in hub.json("answers")]
    assert pairs == [(pair["pair"], pair["question"], "promoted") for pair in expected["answers"]]
    assert hub.json("answers", "search", "encrypt backups")[0]["answer"] == "Yes, at rest."


def check_access(hub, *synced_since):
    with Library(hub.home) as library:
        assert {name: words_for(library, name) for name in ("staff", "hr", "sales")} == {
            "staff": {"ticket", "final", "later", "agenda", "covering", "badgers", *synced_since},
            "hr": {"ticket", "narrowed", "salaries"},
            "sales": {"quotation"},
        }


def test_a_released_hub_is_searched_at_once_and_its_archive_rebuilds_and_its_backup_restores(released):
    hub, expected = released, json.loads((released.home / "expected.json").read_text())
    shutil.copytree(hub.home / ".kh/archive", hub.home / "archive as released")
    hub.kh("up")
    assert places(hub.json("documents")) == places(expected["documents"])
    check_search_citations_and_answers(hub, expected)
    check_access(hub)
    kept = f"record:{expected['hits']['kept']['id']}"
    (version,) = hub.json("history", kept)
    assert hub.json("show", kept, "--at", version["served_from"]) == hub.json("show", kept) | {"version": 1}

    hub.synchronise()
    assert hub.json("history", kept)[0]["served_from"] == version["served_from"]
    assert set(hub.ids().values()) >= {each["id"] for each in expected["documents"] if each["key"] != "ticket"}
    assert {each["state"] for each in hub.json("documents")} == {"indexed"}
    assert not [text for text in hub.embedder.embedded if "Page kept" in text or "ticket" in text.split()[1:]]
    check_access(hub, "unsynced")

    hub.kh("down")
    shutil.rmtree(hub.home / ".kh/knowledge")
    shutil.rmtree(hub.home / ".kh/archive")
    (hub.home / "archive as released").rename(hub.home / ".kh/archive")
    hub.kh("up")
    assert places(hub.json("documents")) == places(expected["documents"])
    check_search_citations_and_answers(hub, expected)
    check_access(hub)

    hub.kh("restore", hub.home / "backup", "--yes")
    check_search_citations_and_answers(hub, expected)
    assert hub.found("withdrawn deleted draft") == hub.found("narrowed", "--workspace", "staff") == []
    hub.kh("withdraw", "pub/cv.md", "--yes")
    hub.synchronise()
    check_access(hub)
    assert (hub.found("curriculum"), hub.found("menu")) == ([], ["box.zip"])


def test_readers_are_served_while_the_vectors_are_coded_and_nothing_is_embedded_again(released, monkeypatch):
    hub, servers, answers = released, Embedded(released.home / ".kh"), []
    with servers.login("platform", "reader").connect() as platform:
        ((head,),) = platform.execute("select kh.head('default')")
    asked = [Jsonb(head), vector("Page kept", head["recipe"]["embedding"]["model"]).tolist()]

    def search():
        with servers.login("knowledge", "reader").connect() as reader:
            reader.execute("set lock_timeout = '1s'")
            hits = "select citation, score from kh.search(%s, '', %s::real[], 200, 'vector', per_document => 200)"
            answers.append(dict(reader.execute(hits, asked).fetchall()))

    def take_tables(connection, server, original=migrations._take_tables):
        if server == "knowledge":
            assert connection.execute("select count(*) from coded_versions").fetchone()[0] > 5
            search()
        original(connection, server)

    monkeypatch.setattr(migrations, "_take_tables", take_tables)
    hub.kh("up")
    search()
    before, after = answers
    assert len(before) > 5 and after == pytest.approx(before)
    assert hub.sql("select * from unembedded") == []
    assert not [text for text in hub.embedder.embedded if "Page" in text]
    copied = "select count(*) from pg_attribute where attname = 'embedding' and attrelid::regclass::text ~ 'chunk_vec'"
    assert hub.sql(copied) == [(0,)]
