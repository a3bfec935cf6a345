"""An embedding model that runs in this process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kh_core.base.machine import CORES
from kh_core.catalog.recipe import ENGLISH, Embedding
from kh_core.embed.encoder import Encoder
from kh_core.embed.model import Embedded, EvenBatches, InputRefused
from kh_core.embed.model_files import find_files

if TYPE_CHECKING:
    from kh_core.embed.model import Vectors


class LocalModel(EvenBatches):
    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings = settings.chosen(ENGLISH)  # where no corpus has decided what `auto` is
        self._root = root
        self.batch_size = settings.batch_size or 32
        self.concurrency = settings.concurrency or CORES

    @cached_property
    def max_tokens(self) -> int:
        if not (prefix := self._document_prefix):
            return self._window
        # The prefix's last token can split differently once text follows it.
        return self._window - len(self._encoder.tokenizer.encode(prefix, add_special_tokens=False)) - 1

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._encoder.tokenizer.encode_batch(texts)]

    def estimate_tokens(self, texts: Sequence[str]) -> int:
        return sum(self.count_tokens([self._document_prefix + text for text in texts]))

    def embed(self, texts: Sequence[str]) -> Embedded:
        encoded = [self._encoder.tokenizer.encode(self._document_prefix + text).ids for text in texts]
        if any(len(tokens) > self._window for tokens in encoded):
            raise InputRefused("A text is longer than the embedding model's window: lower `max_tokens`.")
        return Embedded(self._vectors(encoded), sum(map(len, encoded)))

    def embed_query(self, text: str) -> Vectors:
        tokens = self._encoder.tokenizer.encode((self._query_prefix + text).encode(errors="replace").decode()).ids
        # The last token is kept, since it is the one that marks the end.
        vector: Vectors = self._vectors([tokens[:-1][: self._window - 1] + tokens[-1:]])[0]
        return vector

    def _vectors(self, encoded: Sequence[list[int]]) -> Vectors:
        import numpy as np

        from kh_core.embed.vectors import unit_vectors

        rows = np.array([self._pooled(tokens) for tokens in encoded], np.float32)
        return unit_vectors(rows[:, : self._settings.dimensions], self._settings.dimensions)

    def _pooled(self, tokens: list[int]) -> Any:
        states, pooling = self._encoder.run(tokens), self._encoder.pooling
        if states.ndim == 1:
            return states
        if pooling in ("cls", "lasttoken"):
            return states[0 if pooling == "cls" else -1]
        return states.max(axis=0) if pooling == "max" else states.mean(axis=0)

    @cached_property
    def _encoder(self) -> Encoder:
        files = find_files(self._settings.model, self._settings.file, self._root)
        return Encoder(files, files.pooling(self._settings.pooling))

    @cached_property
    def _window(self) -> int:
        return self._encoder.files.window(self._settings.max_tokens)

    @cached_property
    def _query_prefix(self) -> str:
        return self._settings.query_prefix or self._encoder.files.prefixes()[0]

    @cached_property
    def _document_prefix(self) -> str:
        return self._settings.document_prefix or self._encoder.files.prefixes()[1]
