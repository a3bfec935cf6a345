"""The vectors of texts that are no chunks: interests, teasers and some fixed sentences. Each is paid for once."""

import struct
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from kh_core.base.marks import vector_key
from kh_core.db.knowledge import embedding as embedding_sql
from kh_core.db.knowledge import relevance as sql
from kh_core.embed.model import InputRefused, Model
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.runs import queue

Matrix = NDArray[np.float32]
# What a model makes of these shows where it puts unrelated texts: near 0 for some models, and above 0.7 for others.
_UNRELATED = (
    "The orchestra tuned up while latecomers found their seats.",
    "Glaciers leave long ridges of gravel behind as they melt.",
    "Whisk the eggs with sugar until the mixture turns pale.",
    "The goalkeeper was sent off early in the second half.",
    "Interest on the loan is added at the end of each quarter.",
    "Restart the router if the light keeps blinking.",
    "The patient recovered within a week of the operation.",
    "Her grandfather kept a diary throughout the voyage.",
    "The committee adjourned without holding a vote.",
)


def matrix(halfvecs: Sequence[bytes]) -> Matrix:
    """One row for each. A halfvec's header is as long as two of its values."""
    return np.frombuffer(b"".join(halfvecs), ">f2").reshape(len(halfvecs), -1)[:, 2:].astype(np.float32)


class Embedder:
    def __init__(self, hub: Hub, generation: Generation) -> None:
        self._hub, self._generation = hub, generation
        self.where = {"dataset": generation.dataset, "space": generation.space}

    def of_interests(self, texts: Sequence[str]) -> Matrix:
        """They are embedded as queries are."""
        prefix = self._generation.recipe.embedding.query_prefix

        def as_queries(model: Model, texts: Sequence[str]) -> Matrix:
            with ThreadPoolExecutor(model.concurrency) as pool:
                vectors = np.array(list(pool.map(model.embed_query, texts)))
            self._count(len(texts), model.estimate_tokens(texts))
            return vectors

        return self._kept({vector_key(f"query\0{prefix}{text}"): text for text in texts}, texts, as_queries)

    def of_unrelated(self) -> Matrix:
        return self._kept({vector_key(text): text for text in _UNRELATED}, _UNRELATED, self._as_documents)

    def known(self, hashes: Sequence[bytes]) -> dict[bytes, bytes]:
        return dict(sql.known_vectors.stream(self._hub.knowledge, hashes=list(hashes), **self.where))

    def of_documents(self, texts: dict[bytes, str]) -> Iterator[dict[bytes, bytes]]:
        """Embeds texts a batch at a time, for the caller to store."""
        return self._embed(texts, self._as_documents)

    def _kept(
        self, by_hash: dict[bytes, str], texts: Sequence[str], embed: Callable[[Model, Sequence[str]], Matrix]
    ) -> Matrix:
        known = self.known(list(by_hash))
        for made in self._embed({key: text for key, text in by_hash.items() if key not in known}, embed):
            sql.keep_vectors.run(self._hub.knowledge, hashes=list(made), embeddings=list(made.values()), **self.where)
            known |= made
        by_text = {text: known[key] for key, text in by_hash.items()}
        return matrix([by_text[text] for text in texts])

    def _embed(
        self, texts: dict[bytes, str], embed: Callable[[Model, Sequence[str]], Matrix]
    ) -> Iterator[dict[bytes, bytes]]:
        if not texts:
            return
        model, hashes, values = self._hub.model(self._generation.recipe.embedding), list(texts), list(texts.values())
        for part in model.batches(values):
            vectors = embed(model, values[part]).astype(">f2")
            header = struct.pack(">2H", vectors.shape[1], 0)
            yield {key: header + vector.tobytes() for key, vector in zip(hashes[part], vectors, strict=True)}

    def _as_documents(self, model: Model, texts: Sequence[str]) -> Matrix:
        try:
            vectors, tokens = model.embed(texts)
        except InputRefused:  # one is longer than the model's window, to which a query is cut
            vectors, tokens = np.array([model.embed_query(text) for text in texts]), model.estimate_tokens(texts)
        self._count(len(texts), tokens)
        return vectors

    def _count(self, texts: int, tokens: int) -> None:
        embedding_sql.count_tokens.run(
            self._hub.knowledge, lane=queue.INTERESTS, texts=texts, tokens=tokens, **self.where
        )
