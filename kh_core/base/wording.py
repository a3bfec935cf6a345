"""Small pieces of sentences."""

from collections.abc import Iterable


def counted(count: int, one: str, several: str | None = None) -> str:
    """Such as "1 file" or "2,000 files"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def listed(names: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last
