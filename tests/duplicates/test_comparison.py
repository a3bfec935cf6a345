import random
from datetime import UTC, datetime

import pytest

from kh_core.duplicates.decisions import weigh
from kh_core.duplicates.likeness import are_versions, is_evident
from kh_core.duplicates.recency import order
from kh_core.duplicates.report import differences
from kh_core.duplicates.version import Version
from tests.support.hub import prose

BODY = prose("body", 200)


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def version(text=BODY, key="a.md", title=None, dated=None, modified=2020, number=1, **metadata):
    return Version(number, number, text, title, key, "docs", dated and year(dated), metadata, year(modified))


def contract(party):
    return f"This agreement is made with {party}. {BODY} Fees are owed by {party}. Signed for {party}."


@pytest.mark.parametrize("seed", range(10))
def test_a_text_with_a_fifth_of_its_words_changed_is_a_version_either_way_round(seed):
    words, chance = BODY.split(), random.Random(seed)
    for index in chance.sample(range(len(words)), len(words) // 5):
        words[index] = prose((seed, index), 1)
    edited = version(" ".join(words), "b.md")
    assert are_versions(version(), edited)
    assert are_versions(edited, version())


def test_the_same_words_in_another_order_are_another_text():
    assert not are_versions(version(), version(" ".join(sorted(BODY.split()))))


def test_two_contracts_from_one_template_are_not_versions():
    assert not are_versions(
        version(contract("Acme Ltd"), "a/contract.md"), version(contract("Globex"), "b/contract.md")
    )
    assert not are_versions(version(f"For Acme. {BODY}", "acme.md"), version(f"For Globex. {BODY}", "globex.md"))
    assert not are_versions(version(title="Invoice 1041"), version(title="Invoice 1042"))


def test_a_renaming_is_a_version_when_the_file_names_say_so():
    assert are_versions(version(contract("Acme"), "Contract.docx"), version(contract("Globex"), "Contract_v2.pdf"))


def test_a_new_headline_over_the_same_article_is_a_version():
    ours = version(f"# Rates rise again\n\n{BODY}", title="Rates rise again")
    assert are_versions(ours, version(f"# Bank surprises markets\n\n{BODY}", title="Bank surprises markets"))


def test_text_without_spaces_is_compared_by_character():
    text = "".join(map(chr, range(0x4E00, 0x4E80)))
    assert are_versions(version(text), version(text[:60] + "の" + text[60:]))


@pytest.mark.parametrize(
    ("older", "newer", "evidence"),
    [
        ({"dated": 2021, "key": "p v9.md"}, {"dated": 2022, "key": "p v1.md"}, "own date: 2022-01-01 against 2021"),
        ({"dated": 2021}, {"dated": 2021, "updated": "2023-02-01"}, "own date: 2023-02-01"),
        (
            {"text": "Effective 1st May 2021", "dated": 2025},
            {"text": "**Updated:** June 2022", "dated": 2023},
            "stated",
        ),
        ({"text": "EFFECTIVE 1ST MAY 2021"}, {"text": "EFFECTIVE 2ND MAY 2021"}, "stated"),
        ({"text": "Date: March 3, 2021"}, {"dated": 2022}, "own date"),
        ({"key": "Policy_v9.md"}, {"key": "Policy_v10.md"}, "version number in the name: 10 against 9"),
        ({"title": "Prices 2024"}, {"title": "Prices March 2025"}, "date in the title"),
        ({"key": "Policy v2.docx"}, {"key": "Policy FINAL.pdf"}, "final"),
        ({"key": "Policy (draft).md"}, {"key": "Policy.md"}, "draft"),
        ({"key": "Policy.md"}, {"key": "Policy v2.md"}, "version number"),
        ({"modified": 2018}, {}, "the file's date"),
    ],
)
def test_the_documents_own_date_beats_version_marks_which_beat_the_files_date(older, newer, evidence):
    older, newer = version(**{"modified": 2024, "number": 2} | older), version(**newer)
    assert order(older, newer) == order(newer, older)
    assert order(older, newer).newer is newer
    assert evidence in order(older, newer).evidence


def test_what_differs_ignores_order_and_markup_and_finds_a_change_deep_in_a_sentence():
    assert differences("One **here**. Two.", "Two.\n\nOne here.")["added"] == []
    assert "28 days" in differences(f"{BODY[:-1]} 25 days.", f"{BODY[:-1]} 28 days.")["added"][0]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("-5 °C", "+5 °C"), ("-5", "5"), ("< 40", "> 40"), ("\n\n> 40", "\n\n40"), ("£500", "$500"), ("40%", "40"),
        ("1.500", "1,500"), ("1.5", "1 5"), (".5", "5"), ("(500)", "500"), ("a ≤ b", "a ≥ b"), ("a != b", "a = b"),
        ("✓", "✗"), ("1e-5", "1e5"), ("-£5", "£5"), ("~~due~~", "due"), ("दिन", "दान"),
        ("3 to A, 4 to B", "4 to A, 3 to B"), ("\n| Staff | x | |\n", "\n| Staff | | x |\n"),
        ("\n| Fee | 5 | - | 7 |\n", "\n| Fee | - | 5 | 7 |\n"), ("5 mW", "5 MW"), ("100 Mb", "100 MB"),
    ],
)  # fmt: skip
def test_signs_and_the_places_of_figures_count_as_text(ours, theirs):
    one, other = (version(f"{BODY} Keep {text} here.", f"{n}.md", number=n) for n, text in enumerate((ours, theirs)))
    assert differences(one.markdown, other.markdown)["added"]
    assert weigh(one, other)["similarity"] < 1
    assert not is_evident(one, other)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("−5 &lt; 4", "\\-5 < 4"), ("\n\n- 5 a\n- b", "\n\n+ 5 a\n+ b"), ("\n\n> **a** b", "\n\na `b`"),
        ("\n\n| a<br>b | 5 |\n|---|---|\n\n", "\n\n| a b | 5 |\n\n"), ("well-known “a”", 'well known "a"'),
        ("\n\n| | |\n|:--|--:|\n| a | 5 | |\n\n", "\n\na 5\n\n"), ("5 DAYS, 2 Min", "5 days, 2 min"),
    ],
)  # fmt: skip
def test_markup_and_typography_do_not_count_as_text(ours, theirs):
    one, other = (version(f"{BODY} Keep {text} here.", f"{n}.md", number=n) for n, text in enumerate((ours, theirs)))
    assert differences(one.markdown, other.markdown)["added"] == []
    assert (weigh(one, other)["similarity"], is_evident(one, other)) == (1, True)
