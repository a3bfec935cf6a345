"""Which version of a record is asked for, and how two of them differ."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from difflib import SequenceMatcher
from typing import NamedTuple

from kh_core.base.errors import UsageError

_MOST_LINES = 200_000
_CONTEXT_LINES = 3


class Difference(NamedTuple):
    id: int
    old: int
    new: int
    diff: str
    """A unified diff of the two versions' Markdown, which is empty if they are equal."""


def moment(at: str | date | None) -> datetime | None:
    """A day stands for its end, and a time with no zone is in UTC."""
    if isinstance(at, str):
        for kind in (date, datetime):
            with suppress(ValueError):
                return moment(kind.fromisoformat(at.strip()))
        raise UsageError("Give a day or a time in ISO 8601, such as 2026-03-05 or 2026-03-05T14:30:00Z.")
    if isinstance(at, datetime):
        return at if at.tzinfo else at.replace(tzinfo=UTC)
    return datetime.combine(at, time.max, UTC) if at else None


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    lines = list(_hunks(old.removesuffix("\n").split("\n"), new.removesuffix("\n").split("\n")))
    return "\n".join([f"--- {old_name}", f"+++ {new_name}", *lines, ""]) if lines else ""


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    if max(len(old), len(new)) > _MOST_LINES:
        raise UsageError(f"A text of over {_MOST_LINES:,} lines is not compared: read the two versions instead.")
    for hunk in _Matcher(old, new).get_grouped_opcodes(_CONTEXT_LINES):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = hunk[0], hunk[-1]
        yield f"@@ -{old_first + 1},{old_last - old_first} +{new_first + 1},{new_last - new_first} @@"
        for change, old_start, old_end, new_start, new_end in hunk:
            yield from ((" " if change == "equal" else "-") + line for line in old[old_start:old_end])
            yield from ("+" + line for line in new[new_start:new_end] if change != "equal")


class _Matcher(SequenceMatcher[str]):
    """difflib's own matching takes minutes over a long table in which every other row has changed."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        from rapidfuzz.distance import Levenshtein

        super().__init__()
        numbers: dict[str, int] = {}
        numbered = ([numbers.setdefault(line, len(numbers)) for line in lines] for lines in (old, new))
        self.opcodes = Levenshtein.opcodes(*numbered, score_hint=0).as_list()
