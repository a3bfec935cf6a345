"""Seeded search queries drawn from a corpus, and the summary of how long they took."""

import random
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpus import markdown_files, split_front_matter

_CODE = re.compile(r"^ *(```|~~~).*?^ *\1", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#{1,6} +([A-Za-z][\w ,'-]{8,80})$", re.MULTILINE)
_SENTENCE = re.compile(r"(?:^|(?<=\. ))([A-Z][\w ,'-]{30,200})\.(?= |$)", re.MULTILINE)


def sample_queries(folder: Path, count: int = 200, seed: int = 0) -> list[str]:
    """Headings and sentences by turns, as short and long queries. A small corpus may give fewer than `count`.

    Pass the original corpus, not a working copy: its queries then stay the same at every size.
    """
    texts = [
        _CODE.sub("", split_front_matter(path.read_text(encoding="utf-8-sig"))[1]) for path in markdown_files(folder)
    ]
    generator = random.Random(seed)
    kinds = []
    for pattern in (_HEADING, _SENTENCE):
        found = sorted({match for text in texts for match in pattern.findall(text)})
        generator.shuffle(found)
        kinds.append(found)
    return [query for pair in zip(*kinds, strict=False) for query in pair][:count]


def latency(seconds: Sequence[float]) -> dict[str, float]:
    percentiles = statistics.quantiles(seconds, n=100, method="inclusive")
    return {"p50_ms": percentiles[49] * 1000, "p95_ms": percentiles[94] * 1000}
