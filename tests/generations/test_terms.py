"""Terms are counted in Python from words that Postgres has parsed one at a time, and must equal those of the whole."""

import random

import pytest

from kh_core.generations.terms import Vocabulary

PIECES = [
    *["the", "Running", "runs", "IT", "WHO", "max_wal_size", "self.fetch_rows", "HTTPServer", "v2.31", "1,000", "1e5"],
    *[
        "café",
        "Straße",
        "ﬁnal",
        "ёлка",
        "東京都",
        "ａｂ．ｃ",
        "e\u0301",
        "&amp;",
        "&#39;",
        "a\\_b",
        "http://x.org/a",
        "me@x.org",
    ],
    *["48", "750", "48 750", "19/063", "FY18", "2018Q3", "QRT0816", "C#", "c++", "מִגְדָּל", "за\u0301мок", "1’000"],
    *["x४८,७५०x", "x٦١ ٣٢٠x", "用C#写", "A\u2011B"],
    *"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n\t\u00a0",
    *[" "] * 12,
]
COUNTED = "select lexeme, term(lexeme), cardinality(positions) from unnest(chunk_lexemes(%s, %s::regconfig, %s))"


def loaded(knowledge, terms):
    knowledge.execute("create temporary table loaded (lexemes tsvector, weights sparsevec)")
    with knowledge.cursor().copy("copy loaded from stdin (format binary)") as copy:
        copy.set_types(["bytea", "bytea"])
        for row in terms:
            copy.write_row(row)
    for lexemes, weights in knowledge.execute("select tsvector_to_array(lexemes), weights::text from loaded"):
        entries = filter(None, weights[1:].partition("}")[0].split(","))
        yield set(lexemes), dict(map(int, entry.split(":")) for entry in entries)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_terms_of_a_text_are_those_that_postgres_finds_in_it_whole(hub, version):
    generator, vocabulary = random.Random(version), Vocabulary(version)
    texts = [
        (
            " " + "".join(generator.choices(PIECES, k=generator.randrange(60))),
            (),
            generator.choice(["english", "german"]),
        )
        for _ in range(600)
    ]
    with hub.core() as core:
        terms = [each for half in (texts[:300], texts[300:]) for each in vocabulary.weigh(core.knowledge, half, 25)]
        for (body, _, language), (lexemes, weights) in zip(texts, list(loaded(core.knowledge, terms)), strict=True):
            counted = core.knowledge.execute(COUNTED, (version, language, body)).fetchall()
            length = sum(n for *_, n in counted) / 25
            expected = {term: 2200 * n / (n + 0.3 + 0.9 * length) for _, term, n in counted}
            assert weights == pytest.approx(expected, abs=0.51), body
            prominent = {f"{lexeme}!" for lexeme, term, _ in counted if weights[term] >= 1750 and version > 1}
            assert lexemes == {lexeme for lexeme, *_ in counted} | prominent


def test_a_heading_counts_twice(hub):
    with hub.core() as core:
        texts = [(" Walrus seal", ["Walrus"], "english"), (" Walrus walrus seal", [], "english")]
        headed, repeated = Vocabulary(2).weigh(core.knowledge, texts, 25)
    assert headed == repeated


def test_an_edit_weighs_only_its_new_chunks_and_a_fork_gets_the_terms_of_the_others(hub, monkeypatch):
    text = "".join(f"# {name}\n\nThe {name} sleeps on the ice.\n\n" for name in ("Walrus", "Seal", "Bear"))
    hub.write("a.md", text)
    hub.write("b.md", text)
    hub.synchronise()
    weighed, weigh = [], Vocabulary.weigh
    monkeypatch.setattr(Vocabulary, "weigh", lambda *given: weighed.extend(given[2]) or weigh(*given))
    hub.write("b.md", text.replace("Bear sleeps", "Bear hunts"))
    hub.synchronise()
    assert ["hunts" in body for body, *_ in weighed] == [True]
    copies = hub.sql("select count(*) from chunk_terms group by chunk_key, lexemes::text, weights::text order by 1")
    assert copies == [(1,), (1,), (2,), (2,)]
