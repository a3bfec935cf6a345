"""An embedding model that is a function of the user's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import BoundedSemaphore
from typing import TYPE_CHECKING, Any

from kh_core.base.user_code import USER_ERRORS, load_function
from kh_core.catalog.recipe import Embedding
from kh_core.embed.model import Embedded, EmbeddingError, EvenBatches

if TYPE_CHECKING:
    from kh_core.embed.model import Vectors

_BYTES_PER_TOKEN = 4
_UNLIMITED = 2**31


class FunctionModel(EvenBatches):
    """Its tokenizer is unknown, so a text is measured in bytes, of which no token has fewer than one."""

    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings, self._root = settings, root
        self._window = settings.max_tokens or _UNLIMITED
        self.max_tokens = self._window - len(settings.document_prefix.encode())
        self.batch_size = settings.batch_size or 64
        self.concurrency = settings.concurrency or 1
        self._calls = BoundedSemaphore(self.concurrency)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(text.encode()) for text in texts]

    def estimate_tokens(self, texts: Sequence[str]) -> int:
        return sum(-(-size // _BYTES_PER_TOKEN) for size in self.count_tokens(texts))

    def embed(self, texts: Sequence[str]) -> Embedded:
        prefixed = [self._settings.document_prefix + text for text in texts]
        return Embedded(self._vectors(prefixed), self.estimate_tokens(prefixed))

    def embed_query(self, text: str) -> Vectors:
        fitting = (self._settings.query_prefix + text).encode(errors="replace")[: self._window]
        vector: Vectors = self._vectors([fitting.decode(errors="ignore")])[0]
        return vector

    @cached_property
    def _function(self) -> Callable[[list[str]], Any]:
        return load_function(self._settings.model, self._root)

    def _vectors(self, texts: list[str]) -> Vectors:
        import numpy as np

        from kh_core.embed.vectors import unit_vectors

        name, function = self._settings.model, self._function
        try:
            with self._calls:
                rows = list(function(texts))
        except USER_ERRORS as error:  # its text may quote a document, so it is kept from the logs
            raise EmbeddingError(f"The embedder {name} raised {type(error).__name__}.", str(error)[:1000]) from None
        with suppress(ValueError, TypeError):
            vectors = np.array(rows, np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts):
                return unit_vectors(vectors, self._settings.dimensions)
        raise EmbeddingError(f"The embedder {name} must give one list of numbers for each text, all of one length.")
