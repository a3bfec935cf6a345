"""An ONNX model that runs in this process."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from kh_core.base.machine import CORES
from kh_core.catalog.recipe import Embedding
from kh_core.embed.model import Embedded, EmbeddingError, EvenBatches, InputRefused
from kh_core.embed.model_files import ModelFiles, find_files

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

    from kh_core.embed.model import Vectors


class LocalModel(EvenBatches):
    """Runs one text at a time on one thread, which is as fast as any batch and keeps int8 vectors repeatable."""

    def __init__(self, settings: Embedding, root: Path) -> None:
        self._settings = settings
        self._root = root
        self._loading = Lock()
        self._loaded_session: Any = None
        self.batch_size = settings.batch_size or 32
        self.concurrency = settings.concurrency or CORES

    @cached_property
    def max_tokens(self) -> int:
        prefix = self._settings.document_prefix
        # The prefix's last token can split differently once text follows it.
        return self._files.window - (len(self._tokenizer.encode(prefix, add_special_tokens=False)) + 1 if prefix else 0)

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        return [len(encoding) for encoding in self._tokenizer.encode_batch(texts)]

    def estimate_tokens(self, texts: Sequence[str]) -> int:
        return sum(self.count_tokens([self._settings.document_prefix + text for text in texts]))

    def embed(self, texts: Sequence[str]) -> Embedded:
        encoded = [self._tokenizer.encode(self._settings.document_prefix + text).ids for text in texts]
        if any(len(tokens) > self._files.window for tokens in encoded):
            raise InputRefused("A text is longer than the embedding model's window: lower `max_tokens`.")
        return Embedded(self._vectors(encoded), sum(map(len, encoded)))

    def embed_query(self, text: str) -> Vectors:
        tokens = self._tokenizer.encode((self._settings.query_prefix + text).encode(errors="replace").decode()).ids
        # The last token is kept, since it is the one that marks the end.
        vector: Vectors = self._vectors([tokens[:-1][: self._files.window - 1] + tokens[-1:]])[0]
        return vector

    def _vectors(self, encoded: Sequence[list[int]]) -> Vectors:
        import numpy as np

        from kh_core.embed.vectors import unit_vectors

        rows = np.array([self._pooled(tokens) for tokens in encoded], np.float32)
        return unit_vectors(rows[:, : self._settings.dimensions], self._settings.dimensions)

    def _pooled(self, tokens: list[int]) -> Any:
        import numpy as np

        session = self._session()
        ids = np.array([tokens], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        outputs = [output.name for output in session.get_outputs()]
        # An export with this output holds the model's own pooling and any layers after it.
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        try:
            states = session.run([output], {wanted.name: known[wanted.name] for wanted in session.get_inputs()})[0][0]
        except Exception as error:  # onnxruntime's errors share no base class
            raise EmbeddingError(
                f"The model {self._settings.model} failed to run ({type(error).__name__}): "
                "check that it is a text embedding model, and its `max_tokens`."
            ) from None
        if states.ndim == 1:
            return states
        if self._files.pooling in ("cls", "lasttoken"):
            return states[0 if self._files.pooling == "cls" else -1]
        return states.max(axis=0) if self._files.pooling == "max" else states.mean(axis=0)

    @cached_property
    def _files(self) -> ModelFiles:
        return find_files(self._settings, self._root)

    @cached_property
    def _tokenizer(self) -> CompiledTokenizer:
        tokenizer: CompiledTokenizer = _load_tokenizer(self._files.tokenizer)
        return tokenizer

    def _session(self) -> Any:
        with self._loading:
            if self._loaded_session is None:
                self._loaded_session = _load_session(self._files.onnx)
        return self._loaded_session


def _load_tokenizer(file: Path) -> Any:
    """The tokenizer, without the truncation and padding that its file may ask for."""
    from tokenizers import Tokenizer

    try:
        tokenizer: Any = Tokenizer.from_file(str(file))
        if hasattr(tokenizer, "compile"):
            tokenizer.truncation = tokenizer.padding = None
            return tokenizer.compile()
    except Exception:  # before 1.0, tokenizers raises the base class itself
        raise EmbeddingError("The model's tokenizer.json cannot be read: fetch the model again.") from None
    # The `layout` extra brings transformers, which holds tokenizers below 1.0.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _load_session(file: Path) -> Any:
    # Only the variable, set before the import, stops the first event; only the call works on Windows.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise EmbeddingError(
            f"The model's {file.name} cannot be loaded ({type(error).__name__}): fetch the model again."
        ) from None
