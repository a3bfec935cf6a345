"""Ordinary inputs that converters often misread. The expectations in expected.json are model-labelled."""

import json
from pathlib import Path

import pytest

from tests.support import documents

SAMPLES = Path(__file__).parents[1] / "samples"
CASES = [
    case | {"path": folder / case["file"]}
    for folder in (SAMPLES / "awkward", SAMPLES / "awkward-2")
    for case in json.loads((folder / "expected.json").read_bytes())
]
LINKED_PAGE = "watch-1.htm"


def holds(text, phrase):
    return phrase in (text if "\n" in phrase else " ".join(text.split()))


@pytest.mark.longer
def test_awkward_files_pages_and_feeds_are_served_as_they_read(hub, site, sources):
    served = {"urls": [], "feeds": []}
    site.serve(f"/{LINKED_PAGE}", (SAMPLES / "awkward" / LINKED_PAGE).read_bytes())
    for case in CASES:
        name, data = case["file"], case["path"].read_bytes()
        if kind := case.get("serve"):
            served[kind].append(site.serve(f"/{name}", data, "text/html" if kind == "urls" else "application/atom+xml"))
        else:
            hub.write(name, data)
    sources(docs={"folder": "docs"}, pages={"urls": served["urls"]}, films={"feeds": served["feeds"]})
    hub.kh("ingest")

    keys = {key.rpartition("/")[2]: key for key in hub.documents()}
    faults = []
    for case in CASES:
        key = keys[LINKED_PAGE if case.get("serve") == "feeds" else case["file"]]
        if case["kind"] == "ocr-other-script":  # the packaged model cannot read it, so nothing may be served
            assert "script" in hub.kh("show", key, status=1).err
            continue
        shown = hub.kh("show", key).out
        faults += [(key, "lacks", phrase) for phrase in case.get("present", []) if not holds(shown, phrase)]
        faults += [(key, "holds", phrase) for phrase in case.get("absent", []) if holds(shown, phrase)]
        faults += [(key, "is not found by", query) for query in case.get("queries", []) if key not in hub.found(query)]
        if hit := case.get("hit"):
            best = hub.search(hit["query"], "--mode", "keyword")[0]["text"]
            faults += [(key, "is hit without", phrase) for phrase in hit["holds"] if phrase not in best]
    assert faults == []


def test_a_hit_names_the_member_of_an_archive_while_it_is_there(hub):
    mail = documents.eml("Plans", "See the report.", [("report.pdf", documents.pdf(["A badger.", "A stoat."]))])
    archive = hub.write("box.zip", documents.zipped({"2024/plans.eml": mail, "menu.txt": "Parsnip soup."}))
    hub.synchronise()
    hits = [hit for word in ("stoat", "parsnip") for hit in hub.search(word, "--mode", "keyword")]
    assert [(hit["key"], hit["page"]) for hit in hits] == [
        ("box.zip", "2024/plans.eml/report.pdf, page 2"),
        ("box.zip", "menu.txt"),
    ]
    archive.write_bytes(documents.zipped({"2024/plans.eml": mail}))
    hub.synchronise()
    assert (hub.found("stoat"), hub.found("parsnip")) == (["box.zip"], [])
