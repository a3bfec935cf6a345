"""Version marks in a title or a file's name: v2, rev 1.3, 2024-05, March 2024, draft, FINAL."""

import re
from dataclasses import dataclass

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NUMBER = re.compile(
    r"\b(?:v|ver|version|rev|revision|edition)[ .]?(\d{1,4}(?:\.\d{1,4})*)\b|\b(\d{1,2}(?:\.\d{1,2})+)\b"
)
_DATE = re.compile(
    rf"\b(?:(?:(\d\d?) )?({'|'.join(_MONTHS)}) )?((?:19|20)\d\d)(?:[-. ]?(0[1-9]|1[0-2])(?:[-. ]?([0-3]\d))?)?\b"
)
_STATUS_WORDS = {
    **dict.fromkeys(("draft", "old", "previous", "archived", "superseded", "obsolete"), -1),
    **dict.fromkeys(("final", "new", "latest", "current", "revised", "updated", "approved", "signed"), 1),
}
_STATUS = re.compile(rf"\b({'|'.join(_STATUS_WORDS)})\b")
_COPY = re.compile(r"\bcopy(?: of| \d+)?\b|\(\d{1,2}\)")


@dataclass(frozen=True)
class Label:
    subject: frozenset[str]
    """The words that are left without the marks."""
    number: tuple[int, ...]
    date: tuple[int, ...]
    status: int
    """Below zero for a draft or an old copy, and above it for a final or revised one."""
    says_version: bool
    """Its number is called a version, as in v2, and is not a bare 2.1."""

    @property
    def marks(self) -> tuple[object, ...]:
        return self.number, self.date, self.status


def read_label(text: str) -> Label:
    text = text.casefold().replace("_", " ")
    date: tuple[int, ...] = ()
    if found := _DATE.search(text):
        month = _MONTHS.index(found[2]) + 1 if found[2] else found[4]
        date = tuple(int(part) for part in (found[3], month, month and (found[1] or found[5])) if part)
    text = _DATE.sub(" ", text)
    found = _NUMBER.search(text)
    number = tuple(map(int, (found[1] or found[2]).split("."))) if found else ()
    status = sum(_STATUS_WORDS[word] for word in _STATUS.findall(text))
    rest = _COPY.sub(" ", _STATUS.sub(" ", _NUMBER.sub(" ", text)))
    return Label(frozenset(re.findall(r"\w+", rest)), number, date, status, bool(found and found[1]))
