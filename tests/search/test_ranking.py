import math
import random
from collections import Counter

import pytest

from tests.support.hub import page, prose


def test_keyword_scores_are_bm25(hub):
    generator, vocabulary = random.Random(1), prose("vocabulary", 30).rstrip(".").split()
    texts = {
        f"{n}.txt": generator.choices(vocabulary, range(30, 0, -1), k=generator.randrange(5, 90)) for n in range(40)
    }
    for key, words in texts.items():
        hub.write(key, " ".join(words))
    hub.dataset["recipe"]["language"] = "simple"
    hub.save()
    hub.ingest()
    ((average,),) = hub.sql("select average_terms from generations")
    holding = Counter(word for words in texts.values() for word in set(words))

    def bm25(query, words):
        return sum(
            math.log(1 + (len(texts) - holding[term] + 0.5) / (holding[term] + 0.5))
            * words.count(term) * 2.2 / (words.count(term) + 1.2 * (0.25 + 0.75 * len(words) / average))
            for term in query
        )  # fmt: skip

    for _ in range(8):
        query = generator.choices(vocabulary[:12], k=generator.randrange(1, 7))  # a repeated word counts each time
        scores = {hit["key"]: hit["score"] for hit in hub.search(" ".join(query), "--mode", "keyword", "-k", 40)}
        expected = {key: bm25(query, words) for key, words in texts.items() if set(query) & set(words)}
        assert scores == pytest.approx(expected, rel=0.005)


def test_words_are_found_as_people_type_them(hub):
    hub.write(
        "settings.md", "# Settings\n\nSet `index.refresh_interval` in <b>conf/main.yml</b> for invoice INV-20417.\n"
    )
    hub.write("leave.md", "# Leave\n\nEmployees are granted holidays, and an ﬁnal ＡＢＣ review.\n")
    hub.write("tokyo.md", "# 案内\n\n東京都の会議室を予約します。猫もいます。\n")
    hub.write("beijing.md", "# 通知\n\n我们在北京召开年度会议。\n")
    hub.ingest()
    queries = {
        "refresh": ["settings.md"],
        "main.yml": ["settings.md"],
        "20417": ["settings.md"],
        "How is a holiday granted?": ["leave.md"],
        "final": ["leave.md"],
        "abc": ["leave.md"],
        "予約": ["tokyo.md"],
        "猫": ["tokyo.md"],
        "召开": ["beijing.md"],
        "the of": [],
        "'); drop table conversions; -- \\ & | ! :*": [],
    }
    assert {query: hub.found(query) for query in queries} == queries
    assert hub.found("北京") == ["beijing.md"]


@pytest.mark.longer
def test_a_workspace_filter_is_exact_however_small_the_workspace(hub):
    hub.sources["docs"]["mappings"] = [{"path_prefix": "few", "workspace_ids": ["few"]}]
    hub.save()
    hub.write_pages(30, sections=80)
    hub.write("few/a.md", page("few", sections=3))
    hub.ingest()
    query = prose(("docs7", 5))
    assert hub.search(query)[0]["headings"] == ["Page docs7", "Part 5"]
    assert [hit["key"] for hit in hub.search(query, "--workspace", "few")] == ["few/a.md"] * 3
    assert hub.search(query, "--workspace", "unheard of") == []
    assert len(hub.search(query, "-k", 200, "--per-document", 80)) == 200


def test_every_plan_of_a_search_keeps_to_its_scope_and_scores_alike(hub):
    generator, vocabulary = random.Random(2), prose("vocabulary", 30).rstrip(".").split()
    for number in range(120):
        hub.write(f"{number}.txt", " ".join(generator.choices(vocabulary, range(30, 0, -1), k=12)))
    hub.synchronise()
    records = sorted(hub.ids().values())
    scope, hidden = records[::2], records[:20]

    def candidates(side, query, wanted, scope=None, scope_chunks=120, hidden=()):
        asked = "%s::halfvec" if side == "vector" else f"keywords_of(g, %s, {3000 * 120 / scope_chunks})"
        call = f"{side}_candidates(g, {asked}, %s, %s::int8[], %s, %s::int8[])"
        statement = f"select record_id, score from generations g, unnest({call})"
        return dict(hub.sql(statement, query, wanted, scope, scope_chunks, list(hidden)))

    ((vector,),) = hub.sql("select embedding::text from chunk_embeddings limit 1")
    queries = [("keyword", " ".join(generator.sample(vocabulary, size))) for size in (1, 2, 3, 5, 8)]
    for side, query in [("vector", vector), *queries]:
        everything = candidates(side, query, 120)
        allowed = {record: score for record, score in everything.items() if record in scope and record not in hidden}
        for claimed_size in (1, 60, 40_000):  # which chooses the plan
            found = candidates(side, query, 5, scope, claimed_size, hidden)
            assert len(found) == min(5, len(allowed))
            assert found == pytest.approx({record: allowed[record] for record in found}, abs=1e-3)

    # One common word is looked for first where it is prominent, which must give the very best.
    assert hub.sql("select count(*) from chunk_terms, unnest(lexemes) where lexeme like '%!'")[0][0] > 5
    for word in vocabulary[:6]:
        best = sorted(candidates("keyword", word, 120).values(), reverse=True)[:2]
        assert list(candidates("keyword", word, 2, scope_chunks=10**6).values()) == best


def test_keyword_search_widens_by_steps_until_it_has_enough(hub):
    texts = {"rare": ["quokka"], "pair": ["walrus tusk"] * 3, "strong": ["walrus " * 9 + "tusk"]}
    texts |= {"walrus": ["walrus"] * 20, "tusk": ["tusk"] * 40}
    for kind, starts in texts.items():
        for number, start in enumerate(starts):
            hub.write(f"{kind}-{number}.txt", f"{start} {prose((kind, number), 12)}")
    hub.synchronise()
    kinds = {record: key.split("-")[0] for key, record in hub.ids().items()}

    def found(query, wanted):
        """With a budget of one chunk, only quokka is rare."""
        call = "keyword_candidates(g, keywords_of(g, %s, 1), %s, null, 65, '{}')"
        rows = hub.sql(f"select record_id from generations g, unnest({call})", query, wanted)
        assert len(set(rows)) == len(rows)
        return Counter(kinds[record] for (record,) in rows)

    assert found("walrus tusk", 1) == {"strong": 1}
    assert found("walrus tusk", 10) == {"strong": 1, "pair": 3, "walrus": 6}
    assert found("walrus tusk", 30) == {"strong": 1, "pair": 3, "walrus": 20, "tusk": 6}
    assert found("quokka walrus", 2) == {"rare": 1, "strong": 1}
    assert found("quokka walrus", 40) == {"rare": 1, "strong": 1, "pair": 3, "walrus": 20}
    assert found("quokka", 5) == {"rare": 1}


def test_an_index_that_marks_no_prominent_words_still_gives_the_best_for_a_common_word(hub):
    for number in range(12):
        hub.write(f"{number:02}.txt", f"walrus {prose(number, 40 - 3 * number)}")
    hub.synchronise()
    hub.sql("update generations set fingerprint = split_part(fingerprint, '.', 1)")
    hub.sql("update chunk_terms set lexemes = ts_delete(lexemes, prominent('walrus'))")
    hub.sql("create or replace function kh.most_scored() returns integer language sql immutable as 'select 3'")
    call = "keyword_candidates(g, keywords_of(g, 'walrus', 1), 1, null, 12, '{}')"
    assert hub.sql(f"select record_id from generations g, unnest({call})") == [(hub.ids()["11.txt"],)]
