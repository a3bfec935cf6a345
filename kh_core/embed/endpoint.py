"""A model behind an OpenAI-compatible endpoint: its limits, and patience with a busy one."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from kh_core.catalog.recipe import Embedding
from kh_core.embed.api_key import ApiKey
from kh_core.embed.failures import BatchRefused, Unavailable
from kh_core.embed.model import Embedded
from kh_core.embed.rate_limit import RateLimit

if TYPE_CHECKING:
    from kh_core.embed.connection import Connection
    from kh_core.embed.model import Vectors

_WINDOW = 8192
_TOKENS_PER_REQUEST = 300_000
_SPECIAL_TOKENS = 3
_BYTES_PER_TOKEN = 4
_BATCH_SECONDS = 300
_QUERY_SECONDS = 3
_RETRIES_WHEN_DOWN = 4
_RETRIES_WHEN_BUSY = 12
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 120


class EndpointModel:
    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings = settings
        self._key = ApiKey(settings, root)
        self._rate = RateLimit(settings.tokens_per_minute)
        self._window = settings.max_tokens or _WINDOW
        self._prefix_bytes = _bytes(settings.document_prefix)
        self._connecting = Lock()
        self._open_connection: Connection | None = None
        self.max_tokens = self._window - self._prefix_bytes
        self.batch_size = settings.batch_size or 256
        self.concurrency = settings.concurrency or 4

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """The server's tokenizer is unknown, but no token is shorter than a byte."""
        return [_bytes(text) + _SPECIAL_TOKENS for text in texts]

    def estimate_tokens(self, texts: Sequence[str]) -> int:
        return sum(-(-(self._prefix_bytes + _bytes(text)) // _BYTES_PER_TOKEN) for text in texts)

    def batches(self, texts: Sequence[str]) -> Iterator[slice]:
        most = min(_TOKENS_PER_REQUEST, self._settings.tokens_per_minute or _TOKENS_PER_REQUEST)
        start = total = 0
        for index, tokens in enumerate(self.count_tokens(texts)):
            tokens += self._prefix_bytes
            if index > start and (index - start >= self.batch_size or total + tokens > most):
                yield slice(start, index)
                start, total = index, 0
            total += tokens
        if texts:
            yield slice(start, len(texts))

    def embed(self, texts: Sequence[str]) -> Embedded:
        if len(texts) <= self.batch_size:
            try:
                return self._embed_patiently(texts)
            except BatchRefused as refusal:
                if len(texts) == 1:
                    raise
                allowed = refusal.limit if refusal.limit and refusal.limit < len(texts) else len(texts) // 2
                self.batch_size = min(self.batch_size, allowed)
        import numpy as np

        parts = [self.embed(texts[batch]) for batch in self.batches(texts)]
        return Embedded(np.concatenate([part.vectors for part in parts]), sum(part.tokens for part in parts))

    def embed_query(self, text: str) -> Vectors:
        query = (self._settings.query_prefix + text).encode(errors="replace")[: self._window - _SPECIAL_TOKENS]
        vector: Vectors = self._connection().request([query.decode(errors="ignore") or " "], _QUERY_SECONDS).vectors[0]
        return vector

    def _embed_patiently(self, texts: Sequence[str]) -> Embedded:
        inputs = [self._settings.document_prefix + text for text in texts]
        estimate = self.estimate_tokens(texts)
        time.sleep(self._rate.reserve(estimate))
        retries = count()
        while True:
            try:
                vectors, tokens = self._connection().request(inputs, _BATCH_SECONDS)
            except Unavailable as problem:
                time.sleep(_pause(problem, next(retries)))
            else:
                tokens = tokens or estimate
                self._rate.correct(tokens - estimate)
                return Embedded(vectors, tokens)

    def _connection(self) -> Connection:
        with self._connecting:
            if self._open_connection is None:
                from kh_core.embed.connection import Connection

                self._open_connection = Connection(self._settings, self._key)
            return self._open_connection


def _pause(problem: Unavailable, retries: int) -> float:
    """The seconds before the next try. Raises the problem if it is time to give up."""
    asked = problem.retry_after
    if retries >= (_RETRIES_WHEN_BUSY if problem.busy else _RETRIES_WHEN_DOWN) or (asked or 0) > _LONGEST_PAUSE:
        raise problem
    pause = min(_FIRST_PAUSE * 2.0**retries, _LONGEST_PAUSE / 4) if asked is None else asked
    return pause * random.uniform(1, 1.25)


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
