"""What every embedding model offers, and the way to open the one that a recipe names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from kh_core.base.errors import HubError
from kh_core.chunk.splitter import Window

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from kh_core.catalog.recipe import Embedding

    Vectors = NDArray[np.float32]


class EmbeddingError(HubError):
    """The model cannot be used at present, whatever the text."""


class InputRefused(EmbeddingError):
    """The model refuses one of the texts. The others may pass without it."""


class Embedded(NamedTuple):
    vectors: Vectors
    """One row of unit length per text."""
    tokens: int


class Model(Window, Protocol):
    """Safe to share between threads."""

    @property
    def batch_size(self) -> int:
        """The most texts for one call of `embed`."""

    @property
    def concurrency(self) -> int:
        """How many calls of `embed` are worth running at once."""

    def estimate_tokens(self, texts: Sequence[str]) -> int:
        """A realistic total, for budgets and dry runs."""

    def batches(self, texts: Sequence[str]) -> Iterator[slice]:
        """Divide the texts into calls of `embed`."""

    def embed(self, texts: Sequence[str]) -> Embedded:
        """Embed one batch of documents' texts, waiting out a busy service."""

    def embed_query(self, text: str) -> Vectors:
        """Embed as much of a query as fits the window, or fail soon."""


class EvenBatches:
    """For a model that limits a batch only by its number of texts."""

    batch_size: int

    def batches(self, texts: Sequence[str]) -> Iterator[slice]:
        for start in range(0, len(texts), self.batch_size):
            yield slice(start, min(start + self.batch_size, len(texts)))


def open_model(settings: Embedding, root: Path) -> Model:
    """Nothing is loaded or contacted until it is needed. Relative paths start at `root`."""
    if settings.provider == "local":
        from kh_core.embed.local import LocalModel

        return LocalModel(settings, root)
    if settings.provider == "python":
        from kh_core.embed.function import FunctionModel

        return FunctionModel(settings, root)
    from kh_core.embed.endpoint import EndpointModel

    return EndpointModel(settings, root)
