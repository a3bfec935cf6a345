import pytest

from kh_core.convert.language import detect_language

NORWEGIAN = "Avtalene skal signeres av begge parter før arbeidet kan begynne, og de gjelder i to år. "
ENGLISH = "The agreements must be signed by both parties before the work can begin. "


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (NORWEGIAN, "norwegian"),
        (ENGLISH, "english"),
        ("Die Verträge müssen vor Beginn der Arbeit von beiden Seiten unterschrieben werden.", "german"),
        ("作業を始める前に、両者が契約書に署名する必要があります。", "japanese"),
        ("12 34 | 56", None),
    ],
)
def test_a_language_is_named_as_postgres_names_it(text, language):
    assert detect_language(text) == language


def test_the_answer_is_one_of_the_languages_given():
    danish = "Aftalerne skal underskrives af begge parter, før arbejdet kan begynde."
    assert detect_language(danish, among=["english", "norwegian"]) == "norwegian"
    assert detect_language(danish, among=["simple"]) is None


def test_a_summary_in_another_language_does_not_decide():
    assert detect_language(ENGLISH * 10 + NORWEGIAN * 200) == "norwegian"
