import pytest
from pydantic import ValidationError

from kh_core.catalog.sources.web import Keep
from kh_core.web.feeds.gate import Gate


@pytest.mark.parametrize(
    ("term", "text", "is_found"),
    [
        ("tender", "New TENDER, closing soon", True),
        ("tender", "Three tenders", True),
        ("tender", "A bartender's tenderness", False),
        ("us", "It uses", False),
        ("procure*", "Procurement", True),
        ("call for bids", "Call-for-\nbids", True),
        ("C++", "Modern C++20", True),
        ("C++", "Vitamin C", False),
        (".net", "ASP.NET", True),
        ("Straße", "STRASSE", True),
        ("café", "cafe\u0301", True),
        ("入札", "公開入札のお知らせ", True),
        ("AI", "生成AIの話", True),
    ],
)
def test_a_term_matches_whole_words_however_they_are_typed(term, text, is_found):
    assert (Gate(Keep(any=term)).why_left_out([text]) is None) == is_found
    assert (Gate(Keep(none=term)).why_left_out([text]) is not None) == is_found


def test_none_wins_over_any_and_no_phrase_runs_from_one_field_into_the_next():
    gate = Gate(Keep(any=["open tender"], none=["sponsored"]))
    assert "sponsored" in gate.why_left_out(["An open tender", "Sponsored"])
    assert "keep.any" in gate.why_left_out(["Doors open", "Tender lamb"])


@pytest.mark.parametrize("term", ["", " * ", "*ware"])
def test_a_term_that_could_never_match_as_meant_is_refused(term):
    with pytest.raises(ValidationError, match="word or a phrase"):
        Keep(any=[term])
