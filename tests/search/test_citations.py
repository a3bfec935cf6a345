from kh_core.search.library import Query
from tests.support.hub import page, prose


def cite(library, word):
    (hit,) = library.search(Query(word, mode="keyword")).hits
    return hit


def test_a_citation_follows_its_passage_until_that_passage_changes(hub, library):
    passage = f"## Größe 🦭\n\nwalrus {prose('cited', 110)}\n"
    text = f"# Guide\n\n{prose('before', 130)}\n\n{passage}\n## After\n\n{prose('after', 130)}\n"
    path = hub.write("guide.md", text)
    hub.synchronise()
    hit = cite(library, "walrus")

    def offset():
        resolved = library.resolve(f" {hit.citation}\n")
        assert (resolved["status"], resolved["id"], resolved["text"]) == ("found", hit.id, hit.text)
        assert library.document(hit.id)["markdown"][resolved["offset"] :].startswith(hit.text)
        assert resolved["headings"] == ["Guide", "Größe 🦭"]
        return resolved["offset"]

    first = offset()
    path.write_text(text := text.replace("# Guide\n", f"# Guide\n\n{prose('inserted')}\n"))
    hub.synchronise()
    assert offset() > first

    path = path.rename(path.with_name("moved.md"))
    hub.synchronise()
    assert library.resolve(hit.citation)["key"] == "moved.md"

    hub.dataset["recipe"]["chunking"] = {"size": 300}
    hub.save()
    hub.kh("generations", "build", "--now")
    assert cite(library, "walrus").text != hit.text
    assert offset() > first

    path.write_text(text.replace("walrus", "narwhal"))
    hub.synchronise()
    resolved = library.resolve(hit.citation)
    assert (resolved["status"], resolved["id"]) == ("changed", hit.id)
    assert "text" not in resolved
    assert "walrus" in resolved["cited_text"]


def test_a_citation_of_a_merged_record_resolves_to_the_survivor(hub, library):
    for name in ("oldest", "middle"):
        hub.write(f"{name}.md", page(name))
        hub.synchronise()
    text = f"# Newest\n\nwalrus {prose('newest')}\n"
    hub.write("newest.md", text)
    hub.synchronise()
    ids, hit = hub.ids(), cite(library, "walrus")

    for name in ("middle.md", "oldest.md"):
        hub.write(name, text)
        hub.synchronise()
        resolved = library.resolve(hit.citation)
        assert (resolved["status"], resolved["id"], resolved["text"]) == ("found", ids[name], hit.text)
        assert library.document(hit.id)["id"] == ids[name]


def test_every_chunk_of_a_long_table_can_be_cited(hub, library):
    rows = "".join(f"| walrus {number} | {prose(number, 8)} |\n" for number in range(60))
    hub.write("table.md", f"# Table\n\n| Name | Note |\n| --- | --- |\n{rows}")
    hub.synchronise()
    hits = library.search(Query("walrus", k=50, mode="keyword", per_document=50)).hits
    assert len(hits) > 3
    for hit in hits:
        assert hit.text.endswith(library.resolve(hit.citation)["text"])


def test_a_citation_cannot_tell_a_withdrawal_from_a_delete(hub, library):
    hub.write_pages(2)
    deleted = hub.write("deleted.md", f"walrus {prose('deleted')}")
    hub.write("withdrawn.md", f"narwhal {prose('withdrawn')}")
    hub.synchronise()
    hits = [cite(library, "walrus"), cite(library, "narwhal")]

    deleted.unlink()
    hub.ingest()
    hub.ingest()
    hub.kh("withdraw", "withdrawn.md", "--yes")
    for citation in [*(hit.citation for hit in hits), "999-0-10-0123456789ab"]:
        assert library.resolve(citation) == {"status": "gone"}
    assert [library.document(hit.id) for hit in hits] == [None, None]
