"""Small pieces of sentences."""

from collections.abc import Iterable


def counted(count: int, one: str, several: str | None = None) -> str:
    """Such as "1 file" or "2,000 files"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def place_of(page: int | str) -> str:
    """Where a passage lies. A name may be a sheet's, or the path of a file inside an archive or a message."""
    return f"page {page}" if isinstance(page, int) else f"in {page}"


def one_line(text: str) -> str:
    """So that a text can pass for no other line, and holds nothing that XML or a terminal would refuse or obey."""
    return " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text).split())
