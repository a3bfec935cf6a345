"""A model behind an OpenAI-compatible endpoint: its limits, and patience with a busy one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from kh_core.catalog.recipe import Embedding
from kh_core.embed.failures import AboveRateLimit, BatchRefused, Unavailable
from kh_core.embed.model import Embedded, InputRefused
from kh_core.embed.patience import patiently
from kh_core.embed.rate_limit import RateLimit
from kh_core.embed.window import find_window

if TYPE_CHECKING:
    from kh_core.embed.connection import Connection
    from kh_core.embed.model import Vectors

_WINDOW = 8192
_TOKENS_PER_REQUEST = 300_000
_SPECIAL_TOKENS = 3
_BYTES_PER_TOKEN = 4
_BATCH_SECONDS = 300
_QUERY_SECONDS = 3
_PROBE_SECONDS = 60
_TOKENS_PER_CHARACTER = 3  # in the scripts that tokenizers know least, with room for the headings


class EndpointModel:
    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings, self._root = settings, root
        self._rate = RateLimit(settings.tokens_per_minute)
        self._window = settings.max_tokens or _WINDOW
        self._batch_tokens = min(_TOKENS_PER_REQUEST, settings.tokens_per_minute or _TOKENS_PER_REQUEST)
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
        start = total = 0
        for index, tokens in enumerate(self.count_tokens(texts)):
            tokens += self._prefix_bytes
            if index > start and (index - start >= self.batch_size or total + tokens > self._batch_tokens):
                yield slice(start, index)
                start, total = index, 0
            total += tokens
        if texts:
            yield slice(start, len(texts))

    def embed(self, texts: Sequence[str]) -> Embedded:
        if len(list(self.batches(texts))) <= 1:
            try:
                return self._embed_at_pace(texts)
            except (BatchRefused, AboveRateLimit) as refusal:
                if len(texts) == 1:
                    raise
                if isinstance(refusal, BatchRefused):
                    self.batch_size = min(self.batch_size, _less_than(len(texts), refusal.limit))
                else:
                    tokens = sum(self.count_tokens(texts))
                    self._batch_tokens = min(self._batch_tokens, _less_than(tokens, refusal.limit))
        import numpy as np

        parts = [self.embed(texts[batch]) for batch in self.batches(texts)]
        return Embedded(np.concatenate([part.vectors for part in parts]), sum(part.tokens for part in parts))

    def embed_query(self, text: str) -> Vectors:
        query = (self._settings.query_prefix + text).encode(errors="replace")[: self._window - _SPECIAL_TOKENS]
        vector: Vectors = self._connection().request([query.decode(errors="ignore") or " "], _QUERY_SECONDS).vectors[0]
        return vector

    def true_window(self, chunk_size: int) -> int | None:
        """The most tokens that the server reads, if it would cut a chunk of so many characters without saying so."""
        import numpy as np

        request = self._connection().request
        # No words wait for a server that is away, but once it has answered it may be busy between the requests.
        attempts: Iterator[Callable[[Sequence[str], float], Embedded]] = chain([request], repeat(patiently(request)))

        def embed(texts: Sequence[str]) -> Vectors:
            return np.concatenate([next(attempts)([text], _PROBE_SECONDS).vectors for text in texts])

        try:
            return find_window(embed, min(_TOKENS_PER_CHARACTER * chunk_size, _WINDOW - 100))
        except InputRefused:  # a server that refuses a long text cuts none
            return None

    def _embed_at_pace(self, texts: Sequence[str]) -> Embedded:
        estimate = self.estimate_tokens(texts)
        time.sleep(self._rate.reserve(estimate))
        vectors, counted = self._request([self._settings.document_prefix + text for text in texts])
        tokens = counted or estimate
        self._rate.correct(tokens - estimate)
        return Embedded(vectors, tokens)

    @patiently
    def _request(self, inputs: Sequence[str]) -> Embedded:
        try:
            return self._connection().request(inputs, _BATCH_SECONDS)
        except Unavailable as problem:
            if problem.tokens_per_minute:
                self._rate.slow_to(problem.tokens_per_minute)
            raise

    def _connection(self) -> Connection:
        with self._connecting:
            if self._open_connection is None:
                from kh_core.embed.connection import Connection

                self._open_connection = Connection(self._settings, self._root)
            return self._open_connection


def _less_than(refused: int, stated_limit: int | None) -> int:
    """The limit that the service states, unless that would allow the same request again."""
    return stated_limit if stated_limit and stated_limit < refused else refused // 2


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
