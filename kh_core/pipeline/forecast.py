"""The disk, memory, time and money that ingesting some chunks would take, by the figures in docs/sizing.md."""

from dataclasses import dataclass

from kh_core.base.machine import CORES
from kh_core.catalog.recipe import ENGLISH_MODEL, MULTILINGUAL_MODEL, Embedding
from kh_core.pipeline.costing import Cost

_CHUNK_BYTES = 3000  # all but the vector, and its code in the table and in the graph
_INDEX_BYTES = 900  # the graph, GIN, the keys and the table of codes, again without the code itself
_PAGE_BYTES, _ROW_OVERHEAD, _KEY_BYTES = 8192, 100, 92  # of the vector cache, whose pages hold whole rows
_CHUNKS_A_SECOND = 2800  # without the model
_KNOWN_DIMENSIONS = {ENGLISH_MODEL: 384, MULTILINGUAL_MODEL: 384, "text-embedding-3-large": 3072}
_TEXTS_A_CORE_SECOND = {ENGLISH_MODEL: 25, MULTILINGUAL_MODEL: 9}


@dataclass(frozen=True)
class Forecast:
    dimensions: int
    disk_mb: int
    memory_mb: int
    """What the indexes take, which a quick search needs in memory."""
    seconds: int
    """With `embedding_seconds`, if that is known."""
    embedding_seconds: int | None
    cost: float | None

    def __str__(self) -> str:
        time = _duration(self.seconds) + (" besides the model's time" if self.embedding_seconds is None else "")
        cost = "" if self.cost is None else f" The tokens cost about {self.cost:,.2f}."
        sizes = f"{_size(self.disk_mb)} of disk, {_size(self.memory_mb)} of memory for the indexes"
        return f"At {self.dimensions:,} dimensions, expect about {sizes}, and {time}.{cost}"


def forecast(embedding: Embedding, work: Cost, stored_dimensions: int | None = None) -> Forecast:
    """Where nothing says how long the model's vectors are, it takes the commonest length for such a provider."""
    usual = 768 if embedding.provider == "local" else 1536
    dimensions = stored_dimensions or embedding.dimensions or _KNOWN_DIMENSIONS.get(embedding.model, usual)
    codes = 2 * max(dimensions, 768) // 8
    vector = _PAGE_BYTES // max(_PAGE_BYTES // (2 * dimensions + _ROW_OVERHEAD), 1) + _KEY_BYTES
    disk = work.chunks * (_CHUNK_BYTES + codes) + work.to_embed * vector
    waiting = _embedding_seconds(embedding, work)
    return Forecast(
        dimensions=dimensions,
        disk_mb=-(-disk // 10**6),
        memory_mb=-(-work.chunks * (_INDEX_BYTES + codes) // 10**6),
        seconds=-(-work.chunks // _CHUNKS_A_SECOND) + (waiting or 0),
        embedding_seconds=waiting,
        cost=None if embedding.price is None else work.tokens * embedding.price / 10**6,
    )


def _embedding_seconds(embedding: Embedding, work: Cost) -> int | None:
    if embedding.provider == "local" and (pace := _TEXTS_A_CORE_SECOND.get(embedding.model)):
        return round(work.to_embed / pace / min(embedding.concurrency or CORES, CORES))
    return round(60 * work.tokens / embedding.tokens_per_minute) if embedding.tokens_per_minute else None


def _size(megabytes: int) -> str:
    return f"{megabytes:,} MB" if megabytes < 1000 else f"{megabytes / 1000:,.1f} GB"


def _duration(seconds: int) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length):,} {unit}"
    return f"{max(seconds, 2)} seconds"
