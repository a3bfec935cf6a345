"""Finds the questions and answers that an author wrote as such. It needs no model, and finds none in prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kh_core.answers.questions import (
    ANSWER_LABEL,
    LONGEST_QUESTION,
    QUESTION_LABEL,
    QUESTION_WORDS,
    QuestionAndAnswer,
    is_question,
    names_an_faq,
    plain,
)
from kh_core.answers.tables import pairs_in_table
from kh_core.chunk.outline import Heading, Outline, Section
from kh_core.convert.quality import has_words

_LINE_START = r"[ ]{0,3}(?:>[ ]?)?(?:(?:[-*+]|\d{1,4}[.)])[ ]+)?"
# A label opens a line, or a sentence where a converter has joined the lines.
_LABEL = re.compile(
    rf"""[\n.?!？。](?:(?<=\n)[ \t]*+{_LINE_START}|(?<!\n)(?P<inline>[*_]*[ ]+))
        (?P<label>[*_]{{0,2}}(?:(?P<question>{QUESTION_LABEL}|q(?=:))|{ANSWER_LABEL}|a(?=:))[ ]?\d{{0,4}}[*_]{{0,2}}
                  (?:[ ]?[:：]|(?(inline)(?!)|(?P<stop>[.)])(?=[\s*_])))(?:[*_]{{1,2}}(?=\s))?)""",
    re.VERBOSE,
)
_JOINED_LABEL = re.compile(r"\w(?P<inline> )(?P<label>(?P<question>Q):)(?P<stop>)")  # after an answer with no full stop
_ANSWER_LABEL = re.compile(rf"[*_]{{0,2}}{ANSWER_LABEL} ?\d{{0,4}}[*_]{{0,2}} ?[:：][*_]{{0,2}}\s*")
_LABELLED_HEADING = re.compile(rf"\W*{QUESTION_LABEL}\d*:")
_IN_BOLD = re.compile(rf"\n{_LINE_START}(?P<question>(?:\*\*|<summary>)[^\n]{{3,500}}?(?:\*\*\??|</summary>))")
_OPENING_LINE = re.compile(
    rf"\n{_LINE_START}(?P<question>[^\n]{{3,300}}[?？]$|[^\n.?]{{3,300}}[?？](?= ))", re.MULTILINE
)
_STARTS_AFRESH = re.compile(r"(?:\n|[.!?:>。？*])\n")
_RULE = re.compile(r"\n\n(?:[-*_] ?){3,}(?:\n|$)|</details>")
_FOOT = re.compile(r"\n\n(?:(?:©|Copyright) (?:© |Copyright )?\d{4}|---\n\n\[\^?\d+\])")  # a page's notice or footnotes
# A section's text asks nothing without one of these, which are far quicker to look for than the patterns.
_SIGNS_OF_A_QUESTION = ("?", "？", "q:", *QUESTION_WORDS)
_SHORTEST_STATEMENT = 4  # words; "See also" and "Other topics" are no questions even among questions


class _Opening(NamedTuple):
    """A question within a section's text. Its answer runs to the next one."""

    start: int
    question: str
    answer_start: int


def authored_pairs(markdown: str, title: str | None = None) -> list[QuestionAndAnswer]:
    """Gives a document's pairs in the order of its text."""
    outline = Outline(markdown)
    is_faq = names_an_faq(f"{title or ''}\n{markdown[:100].partition(chr(10))[0]}")
    sections = outline.sections([])
    pairs = list(_headed(outline, is_faq))
    asks_in_headings = len(pairs) > 2  # so its lines that ask are a table of contents, or parts of answers
    for section in sections:
        if any(map(markdown[section.body : section.end].__contains__, _SIGNS_OF_A_QUESTION)):
            in_faq = not asks_in_headings and (is_faq or any(map(names_an_faq, section.headings[-2:])))
            pairs += _in_text(outline, section, in_faq)
    starts = [section.start for section in sections]
    for table in outline.tables:
        pairs += pairs_in_table(markdown, table, _name_of(sections[bisect_right(starts, table.start) - 1]))
    whole = (pair for pair in pairs if has_words(pair.question) and has_words(pair.answer))
    return sorted((pair for pair in whole if len(pair.question) <= LONGEST_QUESTION), key=lambda pair: pair.start)


def _name_of(section: Section) -> str | None:
    return plain(section.headings[-1]) if section.headings else None


def _headed(outline: Outline, is_faq: bool) -> Iterator[QuestionAndAnswer]:
    """Headings that are questions, each with all of its section."""
    markdown = outline.markdown
    foot = _FOOT.search(markdown, outline.headings[-1].end + 2) if outline.headings else None
    last = foot.start() if foot and _is_prose(outline, foot.start()) else len(markdown)
    for parent, siblings, end in _families(outline.headings, None, last):
        written = [markdown[heading.start : heading.end].strip("#=- \n") for heading in siblings]
        asked = list(map(_asks, written))
        # Among an FAQ's questions, "My program is too slow" is one too.
        takes_statements = 2 * sum(asked) > len(asked) and (is_faq or bool(parent and names_an_faq(parent.title)))
        stops = [*(heading.start for heading in siblings[1:]), end]
        for heading, title, is_asked, stop in zip(siblings, written, asked, stops, strict=True):
            if is_asked or (takes_statements and _is_statement(plain(title), markdown[heading.end : stop])):
                answer = _without_label(markdown[heading.end : stop]).removesuffix("\n---").rstrip()
                yield QuestionAndAnswer(plain(title), answer, parent and plain(parent.title), heading.start, stop)


def _asks(heading: str) -> bool:
    return is_question(plain(heading)) or bool(_LABELLED_HEADING.match(heading))


def _families(
    headings: Sequence[Heading], parent: Heading | None, end: int
) -> Iterator[tuple[Heading | None, list[Heading], int]]:
    """Each run of sibling headings, with their parent and the end of its section."""
    places: list[int] = []
    for place, heading in enumerate(headings):
        if not places or heading.level <= headings[places[-1]].level:
            places.append(place)
    if places:
        yield parent, [headings[place] for place in places], end
    for place, following in pairwise([*places, len(headings)]):
        stop = headings[following].start if following < len(headings) else end
        yield from _families(headings[place + 1 : following], headings[place], stop)


def _is_statement(title: str, body: str) -> bool:
    return len(title.split()) >= _SHORTEST_STATEMENT and not body.lstrip().startswith("#") and "?" not in title


def _without_label(answer: str) -> str:
    answer = answer.strip()
    return answer[label.end() :] if (label := _ANSWER_LABEL.match(answer)) else answer


def _in_text(outline: Outline, section: Section, is_faq: bool) -> Iterator[QuestionAndAnswer]:
    """Questions that are labelled, or in bold, or that open a paragraph of an FAQ. The surest of these is taken."""
    text, origin = "\n\n" + outline.markdown[section.body : section.end], section.body - 2

    def matches(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [found for found in pattern.finditer(text) if _is_prose(outline, origin + found.end() - 1)]

    if labels := matches(_LABEL):
        labels = sorted([*labels, *matches(_JOINED_LABEL)], key=re.Match.start)
    openings = list(_labelled(text, labels))
    if not openings and ("?" in text or "？" in text) and not is_question(_name_of(section) or ""):
        openings = _unlabelled(text, matches(_IN_BOLD))
        if is_faq:
            openings = openings or _unlabelled(text, matches(_OPENING_LINE))
        elif len(openings) == 1 and not text.startswith("\n", openings[0].answer_start):
            openings = []  # one question that is stressed in passing
    for opening, following in pairwise([*openings, _Opening(len(text), "", 0)]):
        rule = _RULE.search(text, opening.answer_start, following.start)
        end = rule.start() if rule and _is_prose(outline, origin + rule.start()) else following.start
        answer = _without_label(text[opening.answer_start : end]).removesuffix("<details>").rstrip("\n> ")
        yield QuestionAndAnswer(opening.question, answer, _name_of(section), origin + opening.start, origin + end)


def _is_prose(outline: Outline, offset: int) -> bool:
    opened, closed = outline.comment_around(offset)
    return outline.fence_at(offset) is None and opened == closed and outline.table_at(offset) is None


def _labelled(text: str, labels: Sequence[re.Match[str]]) -> Iterator[_Opening]:
    """A question's label needs an answer's label after it, or else a question mark."""
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        if not label["question"]:
            continue
        start = label.start() + 1 if label["inline"] is None else label.start("label")
        end = following.start() + 1 if following else len(text)
        written = text[label.end() : end]
        if following and not following["question"] and (not label["stop"] or is_question(plain(written))):
            yield _Opening(start, plain(written).strip("*_ >"), following.end())
        elif mark := re.search(r"[?？][*_]*$", written[:LONGEST_QUESTION], re.MULTILINE):
            yield _Opening(start, plain(written[: mark.end()]).strip("*_ "), label.end() + mark.end())


def _unlabelled(text: str, lines: Sequence[re.Match[str]]) -> list[_Opening]:
    openings = []
    for line in lines:
        question = plain(line["question"].removeprefix("<summary>").removesuffix("</summary>"))
        if _STARTS_AFRESH.match(text, line.start() - 1) and is_question(question) and question[-1] in "?？":
            openings.append(_Opening(line.start() + 1, question, line.end()))
    return openings
