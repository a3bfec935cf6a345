"""`language` and the local model default to `auto`, which the text decides."""

import json

import pytest
from pydantic import ValidationError

from kh_core.answers.alike import unrelated_cosine
from kh_core.base import progress
from kh_core.catalog.recipe import ENGLISH, ENGLISH_MODEL, MULTILINGUAL_MODEL, Choice, Embedding, Recipe
from kh_core.convert.language import stemmer_for
from kh_core.embed.model import open_model
from kh_core.generations.languages import choose
from tests.support.hub import page

TEXTS = {
    "english": "The supplier was negotiating the terms of this agreement with all of the other buyers.",
    "german": "Die Lieferanten haben die Bedingungen des Vertrags mit allen anderen Käufern verhandelt.",
    "polish": "Dostawca negocjował warunki tej umowy ze wszystkimi pozostałymi kupującymi w zeszłym roku.",
    "chinese": "供应商正在与所有其他买家就本协议的条款进行谈判。",
    "figures": "| 2023 | 2024 |\n| --- | --- |\n| 48,750 | 52,100 |",
    "nonsense": page("nonsense"),
}
STEMMED = ["english", "german", "simple"]
MIXED = Choice(("english", "german"), True)


@pytest.mark.parametrize(
    ("corpus", "before", "expected"),
    [
        ({"english": 1}, None, ENGLISH),
        ({"english": 19, "german": 2, "figures": 40}, None, ENGLISH),
        ({"german": 1, "figures": 9}, None, Choice(("german",), True)),
        ({"english": 7, "german": 3}, ENGLISH, MIXED),
        ({"english": 3, "german": 7}, MIXED, MIXED),
        ({"english": 19, "german": 2}, MIXED, MIXED),
        ({"english": 50, "german": 1}, MIXED, ENGLISH),
        ({"polish": 5, "chinese": 5, "english": 2}, None, Choice(("simple", "english"), True)),
        ({"figures": 3, "nonsense": 3}, None, None),
        ({"figures": 3}, MIXED, MIXED),
        ({}, None, None),
    ],
)
def test_the_choice_follows_the_text_but_not_its_every_swing(corpus, before, expected):
    texts = [TEXTS[language] for language, count in corpus.items() for _ in range(count)]
    assert choose(texts, STEMMED, before).choice == expected


def test_a_language_with_no_stemmer_is_not_given_anothers():
    stemmers = [stemmer_for(TEXTS[language], STEMMED) for language in ("german", "english", "polish", "chinese")]
    assert stemmers == ["german", "english", "simple", "simple"]


def test_what_the_user_named_is_never_changed():
    def chosen(choice=MIXED, **written):
        recipe = Recipe.model_validate(written).chosen(choice)
        return recipe.embedding.model, recipe.language

    assert chosen() == (MULTILINGUAL_MODEL, ["english", "german"])
    assert chosen(None) == (ENGLISH_MODEL, ["english"])
    assert chosen(None, language="german") == (MULTILINGUAL_MODEL, ["german"])
    assert chosen(language="simple", embedding={"model": ENGLISH_MODEL}) == (ENGLISH_MODEL, ["simple"])
    assert chosen(embedding={"file": "onnx/model.onnx"})[0] == ENGLISH_MODEL
    assert chosen(embedding={"provider": "openai", "model": "auto"})[0] == "auto"
    with pytest.raises(ValidationError, match="either auto"):
        chosen(language=["auto", "german"])


def test_an_english_hub_keeps_the_vector_space_that_release_2_gave_it():
    assert Recipe().chosen(ENGLISH).embedding.space == "b08867f54d85becf"


def write(hub, language, count, first=0):
    for number in range(first, first + count):
        hub.write(f"{language}{number}.md", f"{TEXTS[language]} {number}")


def generations(hub):
    return [(each["state"], each["recipe"]["language"]) for each in hub.json("generations")]


def test_a_first_ingest_is_stemmed_in_its_language_at_once(hub, monkeypatch):
    monkeypatch.setattr(progress, "_shown", True)
    hub.kh("up")
    write(hub, "german", 1)
    assert "is 100% German" in hub.kh("ingest").err
    assert generations(hub) == [("active", ["german"])]
    assert hub.found("Lieferant") == ["german0.md"]
    assert len([text for text in hub.embedder.embedded if "Lieferanten" in text]) == 1


@pytest.mark.longer
def test_a_change_of_language_waits_for_the_night_says_why_and_can_be_rolled_back(hub):
    write(hub, "english", 2)
    hub.synchronise()
    write(hub, "german", 6)
    hub.synchronise()
    assert generations(hub) == [("active", ["english"]), ("waiting", ["german", "english"])]
    assert "77% German and 23% English" in hub.json("generations")[1]["reason"]
    assert "77% German" in json.dumps(hub.json("status"))
    assert len(hub.found("Lieferanten")) == 6

    paid = len(hub.embedder.embedded)
    hub.kh("generations", "build", "--now")
    assert len(hub.embedder.embedded) == paid
    assert (len(hub.found("Bedingung")), len(hub.found("negotiations"))) == (6, 2)
    hub.kh("generations", "rollback")
    write(hub, "german", 2, first=6)
    hub.synchronise()
    assert generations(hub) == [("active", ["english"]), ("retired", ["german", "english"])]


def test_a_corpus_that_was_never_looked_at_is_judged_before_a_generation_is_built_for_it(hub):
    hub.dataset["recipe"]["language"] = "english"
    hub.save()
    write(hub, "german", 1)
    hub.synchronise()
    del hub.dataset["recipe"]["language"]
    hub.save()
    assert generations(hub) == [("active", ["english"]), ("waiting", ["german"])]


@pytest.mark.slow
def test_a_german_folder_with_no_settings_gets_the_multilingual_model(hub):
    del hub.dataset["recipe"]
    hub.save()
    hub.write("urlaub.md", "Alle Mitarbeiterinnen und Mitarbeiter haben Anspruch auf dreißig Tage Urlaub im Jahr.")
    hub.write("drucker.md", "Wenn der Drucker nicht mehr reagiert, muss er aus- und wieder eingeschaltet werden.")
    assert hub.json("check", hub.docs)["model"] == MULTILINGUAL_MODEL
    assert hub.ingest()["embedded"] == 2
    (generation,) = hub.json("generations")
    assert generation["recipe"]["embedding"]["model"] == MULTILINGUAL_MODEL
    assert hub.search("Wie viele freie Wochen bekomme ich?", "--mode", "vector")[0]["key"] == "urlaub.md"
    assert hub.search("the printer is stuck", "--mode", "vector")[0]["key"] == "drucker.md"


@pytest.mark.slow
def test_nearness_is_measured_from_unrelated_questions_for_a_model_whose_cosines_are_all_high(tmp_path):
    model = open_model(Embedding(model=MULTILINGUAL_MODEL), tmp_path)
    asked = [
        "Wo werden Kundendaten gespeichert?",
        "In welchem Land liegen die Daten der Kunden?",
        "Sind Sie zertifiziert?",
    ]
    field, same, other = map(model.embed_query, asked)
    assert 0.55 < field @ other < (1 + unrelated_cosine(model)) / 2 < field @ same
