"""The embedding stage: fills the vector cache for whatever a lane has staged."""

import struct
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from kh_core.base import progress
from kh_core.base.batches import batches_of
from kh_core.base.errors import DocumentError, HubError
from kh_core.db.knowledge import embedding as sql
from kh_core.db.knowledge.embedding import Bucket, PendingText
from kh_core.db.locks import claim, corpus_lock, vector_lock
from kh_core.generations.generations import Generation
from kh_core.pipeline import failures
from kh_core.runs.run import Run

if TYPE_CHECKING:
    from kh_core.embed.model import Model

Range = tuple[int, int]
"""The first and the last of some conversions."""
EVERY_CONVERSION = (0, 2**63 - 1)

_PROBE = "Orchards, invoices and tide tables: this fixed sentence shows whether the model is still the same."
_SAME_MODEL = 0.97  # cosine; other hardware moves a quantised model's vectors a little, another model wholly


class Embedder:
    """Workers claim buckets of text hashes, so no two pay for the same text, even for different sources."""

    def __init__(self, run: Run, generation: Generation, records_refusals: bool = True) -> None:
        """A text that the model refuses fails its documents. Without `records_refusals`, the refusal is raised."""
        self._run, self._generation = run, generation
        self._embed_batch = _embed_or_refuse if records_refusals else _embed_batch

    @cached_property
    def _model(self) -> "Model":
        return self._run.hub.model(self._generation.recipe.embedding)

    def pending(self, conversions: Range = EVERY_CONVERSION) -> list[Bucket]:
        return sql.pending_buckets.all(self._run.hub.knowledge, **_where(self._run, self._generation, conversions))

    def lacks_more_than(self, texts: int) -> bool:
        return sql.lacks_more_than.one(self._run.hub.knowledge, texts=texts, **_where(self._run, self._generation))

    def embed(self, advance: Callable[[int], None], conversions: Range = EVERY_CONVERSION) -> Counter[str]:
        run, counts, where = self._run, Counter[str](), _where(self._run, self._generation, conversions)
        while pending := self.pending(conversions):
            model, work = self._model, partial(self._embed_buckets, where, self._dimensions, advance)
            size = min(model.batch_size, max(32, sum(bucket.texts for bucket in pending) // model.concurrency + 1))
            groups = batches_of(pending, lambda bucket: bucket.texts, size)
            counts += (done := sum(run.in_threads(work, groups, model.concurrency), Counter[str]()))
            time.sleep(0 if done else 0.2)  # what is left is another worker's, unless that one dies
        return counts

    @cached_property
    def _dimensions(self) -> int:
        return _prove_model(self._run, self._generation, self._model)

    def _embed_buckets(
        self, where: dict[str, object], dimensions: int, advance: Callable[[int], None], group: list[Bucket]
    ) -> Counter[str]:
        run, generation, model, done = self._run, self._generation, self._model, Counter[str]()
        scope = f"embed/{run.dataset}/{generation.space}"
        with claim(run.hub.knowledge, scope, [bucket.bucket for bucket in group]) as claimed:
            more = bool(claimed)
            while more:
                withdrawals = sql.last_withdrawal.one(run.hub.knowledge)
                rows = sql.pending_texts.all(run.hub.knowledge, buckets=claimed, limit=4096, **where)
                for part in model.batches([row.text for row in rows]):
                    run.checkpoint()
                    done += self._embed_batch(run, generation, model, rows[part], dimensions, withdrawals)
                    advance(len(rows[part]))
                more = len(rows) == 4096
        return done


def embed(run: Run, generation: Generation, conversions: Range = EVERY_CONVERSION) -> Counter[str]:
    """Embeds what the lane has staged of these conversions."""
    embedder = Embedder(run, generation)
    with progress.task("Embedding", sum(bucket.texts for bucket in embedder.pending(conversions))) as advance:
        return embedder.embed(advance, conversions)


def _where(run: Run, generation: Generation, conversions: Range = EVERY_CONVERSION) -> dict[str, object]:
    place = {"generation": generation.number, "lane": run.lane, "dataset": run.dataset, "space": generation.space}
    return place | {"first": conversions[0], "last": conversions[1]}


def _prove_model(run: Run, generation: Generation, model: "Model") -> int:
    """The space's dimensions, once the model has shown that it is the one that filled it."""
    probe = model.embed([_PROBE]).vectors[0]
    where = _where(run, generation)
    sql.remember_probe.run(run.hub.knowledge, probe=probe.tolist(), **where)
    known = sql.probe.one(run.hub.knowledge, **where)
    if len(known) != len(probe) or float(probe @ known) < _SAME_MODEL:
        raise HubError(
            "The embedding model is no longer the one that made this dataset's vectors, so nothing was embedded: "
            "bring that model back, or set a new `revision` under `embedding` to build a generation with this one."
        )
    return len(probe)


def _embed_or_refuse(
    run: Run, generation: Generation, model: "Model", rows: Sequence[PendingText], dimensions: int, withdrawals: int
) -> Counter[str]:
    from kh_core.embed.model import InputRefused

    knowledge, where = run.hub.knowledge, _where(run, generation)
    try:
        return _embed_batch(run, generation, model, rows, dimensions, withdrawals)
    except InputRefused as refusal:
        if len(rows) > 1:
            halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
            done = (_embed_or_refuse(run, generation, model, half, dimensions, withdrawals) for half in halves)
            return sum(done, Counter())
        with corpus_lock(knowledge, run.dataset):
            documents = sql.unstage_refused.all(knowledge, text_hash=rows[0].text_hash, **where)
            failures.record(knowledge, "embed", [(document, DocumentError(str(refusal))) for document in documents])
        return Counter(refused=1)


def _embed_batch(
    run: Run, generation: Generation, model: "Model", rows: Sequence[PendingText], dimensions: int, withdrawals: int
) -> Counter[str]:
    knowledge, where = run.hub.knowledge, _where(run, generation)
    embedded = model.embed([row.text for row in rows])
    if embedded.vectors.shape[1] != dimensions:
        raise HubError("The embedding model changed its dimensions during the run: bring the first model back.")

    header = struct.pack(">2H", dimensions, 0)  # of a halfvec; the pgvector package would convert row by row
    vectors = [
        (row.text_hash, generation.space, run.dataset, header + vector.tobytes())
        for row, vector in zip(rows, embedded.vectors.astype(">f2"), strict=True)
    ]
    with vector_lock(knowledge, run.dataset):
        sql.copy_vectors.load(knowledge, vectors)
        if sql.last_withdrawal.one(knowledge) != withdrawals:
            sql.drop_unstaged.run(knowledge, hashes=[row.text_hash for row in rows], **where)
        sql.count_tokens.run(knowledge, texts=len(rows), tokens=embedded.tokens, **where)
    paid = Counter(embedded=len(rows), tokens=embedded.tokens)
    run.count(paid)
    return paid


def estimate_tokens(run: Run, generation: Generation) -> int:
    """What embedding the lane's stage would cost, leaving out what has been approved."""
    model, where = run.hub.model(generation.recipe.embedding), _where(run, generation)
    pending = sql.pending_buckets.all(run.hub.knowledge, **where)
    return sum(
        model.estimate_tokens(
            sql.unapproved_texts.all(run.hub.knowledge, buckets=[bucket.bucket for bucket in group], **where)
        )
        for group in batches_of(pending, lambda bucket: bucket.texts, 5000)
    )
