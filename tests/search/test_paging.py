"""Pages, each record's share of them, the text around a hit, and the least similarity."""

import random
from collections import Counter
from itertools import pairwise

import pytest

from kh_core.base.errors import UsageError
from kh_core.search.library import Query
from tests.support.embedding_server import vector
from tests.support.hub import page, prose


def test_pages_of_any_size_are_cut_from_one_ranking_that_no_document_fills(hub, library):
    generator, vocabulary = random.Random(3), prose("vocabulary", 20).rstrip(".").split()

    def document(sections, start):
        texts = (f"{start} {' '.join(generator.choices(vocabulary, k=30))}" for _ in range(sections))
        return "".join(f"## Part {number}\n\n{text}\n\n" for number, text in enumerate(texts))

    hub.write("long.md", document(260, "walrus tusk " * 5))
    for number in range(60):
        hub.write(f"{number}.md", document(4, "walrus tusk" if number % 2 else "tusk of a walrus"))
    hub.synchronise()

    for mode in ("hybrid", "vector", "keyword"):
        for text, share in ((f"walrus {vocabulary[0]}", 3), ('"walrus tusk"', 2), ("walrus", 1)):
            whole = library.search(Query(text, k=200, mode=mode, per_document=share)).hits
            assert set(Counter(hit.id for hit in whole).values()) == {share}
            assert len({hit.citation for hit in whole}) == len(whole) == 61 * share
            assert all(one.score >= other.score - 1e-9 for one, other in pairwise(whole))
            paged = []
            while len(paged) < len(whole):
                query = Query(text, k=generator.randrange(1, 70), mode=mode, offset=len(paged), per_document=share)
                paged += library.search(query).hits
            assert paged == whole, (mode, text)
            if mode != "vector" and '"' in text:
                assert ["walrus tusk" in hit.text for hit in whole] == [True] * 62 + [False] * 60
    assert Counter(hit["key"] for hit in hub.search("walrus tusk"))["long.md"] == 3
    assert library.search(Query("walrus", offset=990)).hits == []


def test_a_hit_has_its_similarity_and_the_chunks_around_it_and_far_ones_can_be_dropped(hub, library):
    hub.write("long.md", page("long", sections=6))
    hub.write("other.md", f"walrus {prose('other', 120)}")
    hub.synchronise()
    parts = [part.strip() for part in page("long", sections=6).replace("\n## ", "\0## ").split("\0")]

    def first(text, **options):
        return library.search(Query(text, k=1, **options)).hits[0]

    text = prose(("long", 1))
    assert first(text).context is None
    assert first(text, context=1).context == "\n\n".join(parts[:3])
    assert first(text, context=3).context == "\n\n".join(parts[:5])
    assert "Part 2" in hub.kh("search", text, "-k", 1, "--context", 1).out
    cosine = vector(text, "test-model") @ vector(f"Page long\n\n{parts[1]}", "test-model")
    assert first(text).similarity == pytest.approx(cosine, abs=0.002)
    assert first(text, mode="keyword").similarity is None

    def near(text, mode):
        return [hit.key for hit in library.search(Query(text, mode=mode, min_similarity=0.6)).hits]

    for mode in ("hybrid", "vector"):
        assert near(f"{text} zebra", mode) == ["long.md"]
    for mode in ("hybrid", "vector", "keyword"):
        assert (near("the walruses", mode), near("walrus zebra", mode)) == (["other.md"], [])

    for wrong in ({"offset": -1}, {"offset": 991}, {"per_document": 0}, {"context": 11}, {"min_similarity": 70}):
        with pytest.raises(UsageError, match=next(iter(wrong))):
            library.search(Query(text, **wrong))


def test_by_default_a_page_fills_from_few_documents_and_prefers_different_sections(hub, library):
    repeated = "\n\n".join(f"walrus walrus {prose(('one', number), 110)}" for number in range(4))
    others = "".join(f"## Part {number}\n\nwalrus walrus {prose(number, 125)}\n\n" for number in range(11))
    hub.write("long.md", f"{prose('opening', 150)}\n\n## One\n\n{repeated}\n\n{others}")
    hub.write("short.md", f"walrus {prose('short', 100)}")
    hub.write_pages(6)
    hub.synchronise()

    for mode in ("hybrid", "keyword"):
        hits = library.search(Query("walrus", mode=mode)).hits
        assert Counter(hit.key for hit in hits) == {"long.md": 9, "short.md": 1}
        assert len({tuple(hit.headings) for hit in hits}) == 10
        assert all(one.score >= other.score for one, other in pairwise(hits))
        assert [
            hit for start in (0, 5) for hit in library.search(Query("walrus", mode=mode, k=5, offset=start)).hits
        ] == hits
    assert len(library.search(Query("walrus", path="long")).hits) == 10
    assert len(library.search(Query("walrus", path="long", per_document=3)).hits) == 3
