"""Finds how much of a text a server really reads. Some cut the rest and say nothing."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from string import ascii_lowercase
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kh_core.embed.model import Vectors

SMALLEST = 32
_ENDINGS = ("The harvest of apples was early this autumn.", "Nine submarines patrol beneath arctic ice.")
_ALIKE = 1 - 1e-6  # the same input may come back a little different from another place in a batch


def probe_texts(tokens: int) -> list[str]:
    """Two texts that differ only after so many tokens. A single letter is one token to every model."""
    start = " ".join(islice(cycle(ascii_lowercase), tokens))
    return [f"{start} {ending}" for ending in _ENDINGS]


def find_window(embed: Callable[[Sequence[str]], "Vectors"], needed: int) -> int | None:
    """The most tokens that are read, if that is fewer than those needed."""

    def reads_past(tokens: int) -> bool:
        one, other = embed(probe_texts(tokens)).astype("float64")
        return bool(one @ other < _ALIKE * ((one @ one) * (other @ other)) ** 0.5)

    if reads_past(needed) or not reads_past(SMALLEST):  # the second kind of server tells no texts apart at all
        return None
    read, cut = SMALLEST, needed
    while cut - read > read // 32:
        middle = (read + cut) // 2
        read, cut = (middle, cut) if reads_past(middle) else (read, middle)
    return read
