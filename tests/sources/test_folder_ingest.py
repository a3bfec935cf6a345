"""Folders through `kh ingest` and `kh search`."""

import json
import os
import time

import pytest

from kh_core.sources.files.folder import FolderReader
from tests.support import documents as made
from tests.support.docling_serve import DoclingServer
from tests.support.hub import page

CLEAN = "# Café prices\n\nThe crème brûlée costs €5 — “a bargain”, says the naïve chef.\n\nOpen every day.\n"
GARBLED = bytes(range(1, 8)) * 50
NORWEGIAN = (
    "Denne teksten gjelder en avtale mellom kjøper og selger, og den skal ikke endres uten at begge er enige om det."
)


def test_text_as_people_save_it_gives_the_same_record_as_clean_text(hub):
    saved = {
        "clean.md": CLEAN.encode(),
        "bom.md": CLEAN.encode("utf-8-sig"),
        "utf16.md": CLEAN.encode("utf-16"),
        "windows.md": CLEAN.encode("cp1252"),
        "crlf.md": CLEAN.replace("\n", "\r\n").encode(),
        "CAPITAL.MD": CLEAN.encode(),
        "blåbær é.md": CLEAN.encode(),
        "nul.md": CLEAN.replace("Open", "\0Open").encode(),
        "front.md": f"---\n---\n{CLEAN}".encode(),
    }
    for name, content in saved.items():
        hub.write(name, content)
    hub.write(os.fsdecode(b"caf\xe9.md"), CLEAN)
    hub.write("chinese.txt", "本公司的退款政策适用于所有客户。")
    hub.write("japanese.txt", "東京の事務所は月曜日に休みます。")
    hub.write("report.html", "<title>Report</title><h1>Report</h1><p>The wombat count rose.</p>")
    hub.write("dated.md", "---\ntitle: Holidays\ndate: 2026-03-01\n---\nThe numbat rota.")
    assert hub.ingest()["failed"] == 0
    ids = hub.ids()
    assert len({ids[key] for key in [*saved, "caf\\xe9.md"]}) == 1
    assert hub.kh("show", "windows.md").out.strip() == CLEAN.strip()
    assert len(hub.search("brûlée", "--mode", "keyword")) == 1
    best = [hub.search(word, "--mode", "keyword")[0]["key"] for word in ("退款", "事務所", "wombat")]
    assert best == ["chinese.txt", "japanese.txt", "report.html"]
    (hit,) = hub.search("numbat", "--mode", "keyword")
    assert (hit["title"], hit["date"][:10], hit["text"]) == ("Holidays", "2026-03-01", "The numbat rota.")


def test_unchanged_files_are_not_read_again_but_an_edit_that_keeps_size_and_time_is_seen(hub, monkeypatch):
    path = hub.write("a.md", "The wombat policy.")
    before = path.stat()
    time.sleep(2.1 if before.st_ctime_ns % 10_000_000 == 0 else 0.06)  # until its stamp can be trusted
    hub.synchronise()
    with monkeypatch.context() as patch:
        patch.setattr(FolderReader, "blocks", None)
        assert hub.ingest()["unchanged"] == 1
    path.write_text("The numbat policy.")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    hub.synchronise()
    assert (hub.found("numbat"), hub.found("wombat")) == (["a.md"], [])


def test_a_broken_map_changes_nothing_and_a_prefix_that_matches_nothing_is_reported(hub):
    hub.write("policies/a.md", page("a"))
    mappings = [{"path_prefix": prefix, "workspace_ids": ["sales"]} for prefix in ("policies/", "polices/")]
    hub.write(".kh-workspace-map.json", json.dumps({"mappings": mappings}))
    assert "'polices/' matches no file" in "".join(hub.kh("ingest")[1:])
    before = hub.state()
    hub.write(".kh-workspace-map.json", '{"mappings": [')
    hub.write("b.md", page("b"))
    assert ".kh-workspace-map.json" in hub.kh("ingest", status=1).err
    assert hub.state() == before
    assert hub.documents()["policies/a.md"]["workspaces"] == ["sales"]


def test_a_single_file_or_the_hubs_own_folder_can_be_a_source(hub):
    hub.sources.clear()
    hub.save()
    single = hub.write("notes [1].md", page("single"), folder="loose")
    hub.write("beside.md", page("beside"), folder="loose")
    hub.write("state.md", page("state"), folder=".kh")
    hub.ingest(single)
    assert set(hub.documents()) == {"notes [1].md"}
    hub.ingest(".", "--source", "own")
    states = {key: document["state"] for key, document in hub.documents("--source", "own").items()}
    assert {key for key, state in states.items() if state == "indexed"} == {"loose/notes [1].md", "loose/beside.md"}
    assert not any(key.startswith(".kh/") for key in states)


@pytest.mark.longer
def test_hits_carry_their_page_and_a_new_pdf_setting_converts_only_pdfs_again(hub, monkeypatch):
    hub.write("guide.pdf", made.pdf(["The first page is about wombats.", "The second page is about numbats."]))
    hub.write("notes.md", page("notes"))
    hub.synchronise()
    assert [(hit["key"], hit["page"]) for hit in hub.search("numbats", "--mode", "keyword")] == [("guide.pdf", 2)]

    read, original = [], FolderReader.read
    monkeypatch.setattr(FolderReader, "read", lambda self, row: read.append(row.key) or original(self, row))
    with DoclingServer() as service:
        hub.dataset["conversion"] = {"pdf": "docling-serve", "docling_serve": {"url": service.url}}
        hub.save()
        result = hub.ingest()
    assert (result["changed"], result["unchanged"], read) == (1, 1, ["guide.pdf"])
    assert "docling" in hub.documents()["guide.pdf"]["extraction_method"]


def test_a_failure_keeps_the_last_good_version_and_is_tried_again_only_when_due_or_asked(hub):
    def attempts():
        return hub.sql("select attempts from source_documents where key = 'a.md'")[0][0]

    hub.write("a.md", "The wombat policy.")
    hub.write("b.md", page("b"))
    hub.synchronise()
    hub.write("a.md", GARBLED)
    assert hub.ingest()["failed"] == 1
    assert hub.documents()["a.md"]["state"] == "failed"
    assert [(hit["key"], hit["stale"]) for hit in hub.search("wombat", "--mode", "keyword")] == [("a.md", True)]

    hub.ingest()
    assert attempts() == 1
    hub.ingest("--retry-failed")
    assert attempts() == 2
    hub.sql("update source_documents set retry_at = now() where retry_at is not null")
    hub.synchronise()
    assert attempts() == 3

    hub.write("a.md", "The wombat policy, mended.")
    hub.synchronise()
    assert [hit["stale"] for hit in hub.search("wombat", "--mode", "keyword")] == [False]


def test_each_document_is_stemmed_in_its_own_language(hub):
    hub.dataset["recipe"]["language"] = ["norwegian", "english"]
    hub.save()
    hub.write("no.md", NORWEGIAN)
    hub.write("en.md", "The supplier was negotiating the terms of this agreement with all of the other buyers.")
    hub.synchronise()
    assert (hub.found("avtalene"), hub.found("negotiations")) == (["no.md"], ["en.md"])


def test_the_language_check_fails_when_the_recipe_lacks_the_corpuss_language(hub):
    hub.dataset["recipe"]["language"] = "english"
    hub.save()
    hub.write("no.md", NORWEGIAN)
    hub.synchronise()
    assert "default: norwegian" in "".join(hub.kh("maintain", status=None)[1:])
