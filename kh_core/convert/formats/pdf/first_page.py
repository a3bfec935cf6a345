"""A document's title and date from its first page, for files whose properties are empty or a printer's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from kh_core.convert.formats.pdf.blocks import Sheet
from kh_core.convert.formats.pdf.lines import letters
from kh_core.convert.metadata import chosen_title

_LONGEST_TITLE = 200
_WORKING_NAME = re.compile(r"\w_\w|\d{4}(?:-\d\d){4}|\\|^(?:[a-z]+://|/)")
_NAME_CAPTION = re.compile(r"\((?:exact )?name of ", re.IGNORECASE)
_FORM = re.compile(r"\bform\s(\d[\w/-]*)", re.IGNORECASE)

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan(?:uary?|vier|eiro|uari)?|enero|gennaio",
    "feb(?:ruary?|rero|braio|ruari)?|février|fevereiro",
    "mar(?:ch|s|zo|ço)?|märz|maart",
    "apr(?:ile?)?|avril|abril",
    "ma[iy]o?|maggio|mei",
    "jun(?:e|io?|ho)?|juin|giugno",
    "jul(?:y|io?|ho)?|juillet|luglio",
    "aug(?:ust(?:us)?)?|août|agosto",
    "sep(?:t|tember|tembre|tiembre)?|settembre|setembro",
    "o[ck]t(?:ober|obre|ubre)?|ottobre|outubro",
    "nov(?:ember|embre|iembre|embro)?",
    "de[cz](?:ember|embro)?|décembre|dici?embre",
)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_DATES = [
    re.compile(rf"(?<![a-z\d./-]){form}(?![\d/-])", re.IGNORECASE)
    for form in (
        rf"{_MONTH} {_DAY} ?,? {_YEAR}",
        rf"{_DAY} (?:de |of )?{_MONTH},? (?:de )?{_YEAR}",
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월](?: ?(?P<day>\d\d?) ?[日일])?",
        rf"{_MONTH},? (?:de )?{_YEAR}",
    )
]
_REPORT_YEAR = re.compile(
    rf"(?=.*(?:report|accounts|bericht|rapport|informe|报告)).*?(?<!\d){_YEAR}(?!\d)", re.IGNORECASE
)
_OWN_DATE = re.compile(r"\b(?:date[d:]|date of (?:report|issue|publication)|ended|published|issued)", re.IGNORECASE)
_OTHER_DATE = re.compile(r"\b(?:birth|born|dob|due|expir\w+|until|by|from|since|before|deadline)\b", re.IGNORECASE)
_LONGEST_DATELINE = 200
_OPENING = 8000  # characters, which are more than a page holds
_PRINTING_DELAY = timedelta(days=366)


def title_on(sheet: Sheet) -> str | None:
    """The headings in the largest type. A form's cover is titled by whose form it is, and its number."""
    texts = (text for block in sheet.blocks for text in (block.text, *(cell for row in block.rows for cell in row)))
    lines = [line for text in texts for line in text.splitlines() if line.strip("_ ")]
    named = (above for above, line in pairwise(lines) if _NAME_CAPTION.match(line))
    if (form := _FORM.search("\n".join(lines))) and (name := next(named, None)):
        return f"{name} Form {form[1]}"
    headings = [block for block in sheet.blocks if block.level]
    if not headings:
        return None
    largest = max(headings, key=lambda block: block.box.style.size)
    if headings[0] is sheet.blocks[0] and largest.box.style.size < 1.2 * headings[0].box.style.size:
        largest = headings[0]
    parts = [largest.text]
    for block in sheet.blocks[sheet.blocks.index(largest) + 1 :][:2]:
        if block.box.style != largest.box.style or not block.level:
            break
        parts.append(block.text)
    return " ".join(" ".join(parts).split())[:_LONGEST_TITLE]


def own_title(title: str, first_page: str) -> str | None:
    """The title in the properties, unless it is a file's name, or a code that the page does not show."""
    if not chosen_title(title):
        return None
    has_word = any(len(word) > 2 and not word.isupper() for word in re.findall(r"[^\W\d_]+", title))
    is_shown = any(map(str.isalpha, title)) and letters(title) in letters(first_page)
    return title if is_shown or (has_word and not _WORKING_NAME.search(title)) else None


def date_of(first_page: str, saved: datetime | None, is_described: bool) -> datetime | None:
    """The date that the page gives itself, unless a person described the file and saved it soon after that."""
    for stated, is_exact in _stated_dates(first_page):
        if saved is None or saved - stated > _PRINTING_DELAY * (1 if is_exact else 2):
            return stated
        if stated <= saved + timedelta(days=1):  # a later date is that of something which the page announces
            return stated if is_exact and not is_described else saved
    return saved


def _stated_dates(markdown: str) -> Iterator[tuple[datetime, bool]]:
    """The dates that stand alone, under a label or at the head of a news item, and then the year of a report."""
    lines = [" ".join(line.replace("|", " ").strip("# ").split()) for line in markdown[:_OPENING].split("\n")]
    for line in lines:
        found = next(filter(None, (form.search(line, 0, _LONGEST_DATELINE) for form in _DATES)), None)
        if found and _is_dateline(line[: found.start()], line[found.end() :]):
            month, day = found["month"], found.groupdict().get("day")
            numbers = (number for number, name in enumerate(_MONTHS, 1) if re.fullmatch(name, month, re.IGNORECASE))
            with suppress(ValueError):
                yield datetime(int(found["year"]), next(numbers, 0) or int(month), int(day or 1), tzinfo=UTC), bool(day)
    for line in lines:
        if len(line.split()) < 9 and not line.endswith(".") and (found := _REPORT_YEAR.match(line)):
            yield datetime(int(found["year"]), 1, 1, tzinfo=UTC), False


def _is_dateline(before: str, after: str) -> bool:
    if _OTHER_DATE.search(before):
        return False
    is_alone = len(f"{before} {after}".split()) < 4 and not after.endswith(".")
    heads_news = (
        len(before) < 50 and before.rstrip().endswith((",", "-", "(")) and after.lstrip(") ")[:1] in ("-", "/", ":")
    )
    return is_alone or heads_news or (len(after) < 60 and bool(_OWN_DATE.search(before)))
