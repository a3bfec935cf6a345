"""Spares a scan most of its comparisons. It lasts for one scan, and its threads share it."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from kh_core.db.queries import Connection
from kh_core.duplicates import version
from kh_core.duplicates.likeness import LEAST_WORD_OVERLAP
from kh_core.duplicates.version import Version

if TYPE_CHECKING:
    from numpy.typing import NDArray

Pair = tuple[int, int]
Texts = Mapping[int, int | None]
"""Each record's conversion."""
_BUCKETS = 512
_MOST_SKETCHES = 200_000  # of about a kilobyte each


class Sieve:
    def __init__(self) -> None:
        self._sketches: dict[int | None, NDArray[Any]] = {}
        self._settled: set[object] = set()

    def unsettled(self, pairs: Iterable[Pair], texts: Texts) -> set[Pair]:
        """Leaves out those that were compared when the other record was looked up."""
        return {pair for pair in pairs if _with_texts(pair, texts) not in self._settled}

    def settle(self, pairs: Iterable[Pair], texts: Texts) -> None:
        self._settled.update([_with_texts(pair, texts) for pair in pairs])

    def sift(self, knowledge: Connection, pairs: set[Pair], texts: Texts) -> tuple[list[Pair], dict[int, Version]]:
        """The pairs that may be versions, with their records. No text is read twice only to be found unlike."""
        if len(self._sketches) > _MOST_SKETCHES:
            self._sketches = {}
        sketches, records = self._sketches, {record for pair in pairs for record in pair}
        versions = version.load(knowledge, [record for record in records if texts.get(record) not in sketches])
        sketches |= {each.conversion_id: _sketch(each) for each in versions.values()}
        likely = [
            (one, other)
            for one, other in sorted(pairs)
            if _may_be_versions(sketches.get(texts.get(one)), sketches.get(texts.get(other)))
        ]
        versions |= version.load(knowledge, {record for pair in likely for record in pair} - versions.keys())
        return [pair for pair in likely if versions.keys() >= set(pair)], versions


def _with_texts(pair: Pair, texts: Texts) -> object:
    return pair, texts.get(pair[0]), texts.get(pair[1])


def _sketch(text: Version) -> "NDArray[Any]":
    """How many of its words fall into each bucket."""
    import numpy as np

    buckets = np.fromiter(map(hash, text.words), np.int64, len(text.words)) & (_BUCKETS - 1)
    counts = np.bincount(buckets, minlength=_BUCKETS)
    return counts.astype(np.min_scalar_type(counts.max()))


def _may_be_versions(one: "NDArray[Any] | None", other: "NDArray[Any] | None") -> bool:
    """Words that share a bucket can only add to the overlap, so no two versions fail this."""
    import numpy as np

    if one is None or other is None:
        return False
    return 2 * int(np.minimum(one, other).sum()) / (int(one.sum() + other.sum()) or 1) >= LEAST_WORD_OVERLAP
