import random

import pytest

from kh_core.answers.authored import authored_pairs
from kh_core.answers.questions import key_of
from tests.support.hub import prose

TWO = [("Can I park?", "Yes, at the back."), ("Is it free?", "No.")]


def found(markdown, title=None):
    return [(pair.question, pair.answer) for pair in authored_pairs(markdown, title)]


@pytest.mark.parametrize(
    "markdown",
    [
        "# Visits\n\n## 1.1. Can I **park**?\n\nYes, at the back.\n\n---\n\n## Is it free? {#free}\n\nNo."
        "\n\n## Map\n\nNone.",
        "Can I park?\n---\n\nYes, at the back.\n\nIs it free?\n---\nNo.",
        "### Q: Can I park?\nA: Yes, at the back.\n### Q2: Is it free?\n**Answer:** No.",
        "Q: Can I park?\nA: Yes, at the back.\nQ: Is it free?\nA: No.\n\n# Other\n\nProse.",
        "Hi.\n\n**Q:** Can I\npark?\n\n**A:** Yes, at the back.\n\n**Q: Is it free?**\n\n**A**: No.\n\n---\n\nProse.",
        "Q1. Can I park?\nA1. Yes, at the back.\n\nQuestion 2: Is it free?\nAnswer: No.",
        "Q: Can I park? A: Yes, at the back. Q: Is it free? A: No.",
        "- Q: Can I park?\n  A: Yes, at the back.\n- Q: Is it free?\n  A: No.",
        "> Q: Can I park?\n> A: Yes, at the back.\n>\n> Q: Is it free?\n> A: No.",
        "    q: Can I park?\n    a: Yes, at the back.\n\n    q: Is it free?\n    a: No.",
        "Q: Can I park?\nYes, at the back.\n\nQ: Is it free?\nNo.",
        "**Can I park?**\n\nYes, at the back.\n\n**Is it free?** No.",
        "<details>\n<summary>Can I park?</summary>\nYes, at the back.\n</details>\n<details>\n"
        "<summary>Is it free?</summary>\n\nNo.\n</details>",
        "Visitors' FAQ\n\nCan I park?\nYes, at the back.\n\nIs it free? No.",
        "# Us\n\n## Frequently asked questions\n\n1. Can I park?\n\n   Yes, at the back.\n\n2. Is it free?\n\n   No.",
        "| No | Question | Our answer |\n| --- | --- | --- |\n| 1 | Can I park? | Yes, at the back. |\n"
        "| 2 | Is it free? | No. |\n| 3 | Left blank? |  |",
        "| Bid | 2026 |\n|-|-|\n| ANSWER | QUESTION |\n| Yes, at the back. | Can I park? |\n| No. | Is it free? |",
        "| Can I park? | Yes, at the back. |\n| --- | --- |\n| Is it free? | No. |",
    ],
)
def test_pairs_are_the_same_however_they_are_written(markdown):
    assert found(markdown) == TWO
    for pair in authored_pairs(markdown):
        assert pair.answer in markdown[pair.start : pair.end]


def test_a_question_heading_takes_all_of_its_section():
    inner = "Press it.\n\n```sh\n# Is this a heading?\nreset\n```\n\n### Older models\n\nUnplug it."
    (pair,) = authored_pairs(f"# Router\n\n## How do I reset it\n\n{inner}\n\n## Warranty\n\nA year.")
    assert (pair.question, pair.answer, pair.section) == ("How do I reset it", inner, "Router")


def test_a_statement_is_a_question_only_among_those_of_an_faq():
    body = "## Can I park?\n\nYes.\n\n## Is it free?\n\nNo.\n\n## Who pays?\n\nYou."
    body += "\n\n## My car was towed away\n\nRing us."
    assert found(body, "Parking FAQ")[-1] == ("My car was towed away", "Ring us.")
    assert len(found(body + "\n\n## See also\n\nMaps.", "Parking FAQ")) == 4
    assert len(found(body, "Parking")) == 3
    assert len(found(f"Can I park? 1 Is it free? 2 Who pays? 3\n\n{body}", "Parking FAQ")) == 4


@pytest.mark.parametrize(
    "markdown",
    [
        "# Why we walk\n\nWhy do people walk? Nobody knows.\n\nIs it habit?\n\nPerhaps. **Who cares?** We do.",
        "## How to install\nRun.\n## What's next?\n\nRead on.\n\n## Questions?\n\nWrite.\n\n## Need help?\n\nRing.",
        "## The `?` operator\n\nIt matches.\n\n## GET /a?b=c\n\nIt reads.\n\n## Is it empty?\n\n## Next\n\nText.",
        "```\nQ: Can I park?\nA: Yes.\n```\n\n<!--\nQ: Is it free?\nA: No.\n-->",
        "Q1: revenue rose.\nQ2: it fell.\n\nQ. Smith wrote it.\nA. Jones read it.",
        "| Name | Answer |\n| --- | --- |\n| Ann | Yes |",
        "Q: Can I park?\nA:\n\nQ: Is it free?\nA: ______",
    ],
)
def test_prose_code_and_blank_forms_give_none(markdown):
    assert found(markdown) == []


def test_questions_are_equal_whatever_their_case_and_punctuation():
    assert key_of("Do you support C++?") == key_of("do you  support c++") != key_of("Do you support C?")
    assert key_of("Is it_free ❤️?") == key_of("is it free")


def test_a_vowel_sign_is_part_of_its_word():
    assert key_of("दिन क्या है?") == key_of("दिन, क्या है") != key_of("दान क्या है?")
    assert len(found("## दिन क्या है?\n\nसमय।")) == 1


@pytest.mark.parametrize("seed", range(20))
def test_any_mixture_of_markup_gives_passages_that_hold_their_answers(seed):
    chance = random.Random(seed)
    pieces = [
        "\n",
        "\n\n",
        "Q: ",
        "A: ",
        "## ",
        "**",
        "?",
        " ",
        "```",
        "| Q | A |\n|-|-|\n",
        "|",
        "FAQ",
        prose(seed, 2),
    ]
    markdown = "".join(chance.choices(pieces, k=400))
    for pair in authored_pairs(markdown):
        assert 0 <= pair.start < pair.end <= len(markdown)
        assert pair.answer in markdown[pair.start : pair.end]


@pytest.mark.parametrize("foot", ["© Copyright 2001-2026, Acme.\nFound a bug?", "---\n\n[1] Said of something else."])
def test_the_foot_of_the_page_is_no_part_of_its_last_answer(foot):
    assert found(f"## Is it free?\n\nNo.\n\n{foot}") == [("Is it free?", "No.")]


def test_lines_that_a_converter_has_joined_are_parted_without_a_full_stop():
    assert found("Q: Can I park? A: Yes Q: Is it free? A: No") == [("Can I park?", "Yes"), ("Is it free?", "No")]
