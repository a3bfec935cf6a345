"""A reranker that runs in this process: a model that reads a query and a text together, and gives a score."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

from kh_core.base.machine import CORES
from kh_core.embed.encoder import Encoder
from kh_core.embed.model import EmbeddingError
from kh_core.embed.model_files import find_files


class CrossEncoder:
    """Safe to share between threads. Nothing is loaded until it is needed."""

    def __init__(self, model: str, root: Path) -> None:
        self._model, self._root = model, root

    def scores(self, query: str, texts: list[str]) -> list[float]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(partial(self._score, self._encoder, query), texts))

    def _score(self, encoder: Encoder, query: str, text: str) -> float:
        # The longer of the two loses its end until the pair fits.
        while len(pair := encoder.tokenizer.encode((query, text))) > self._window and (query or text):
            longest = max(len(query), len(text)) * self._window // len(pair)
            query, text = query[:longest], text[:longest]
        logits = encoder.run(pair.ids, pair.type_ids)
        if logits.shape not in ((1,), (2,)):
            raise EmbeddingError(f"The model {self._model} gives no single score: choose a cross-encoder.")
        return float(logits[0] if len(logits) == 1 else logits[1] - logits[0])

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(find_files(self._model, None, self._root), None)

    @cached_property
    def _window(self) -> int:
        return self._encoder.files.window()
