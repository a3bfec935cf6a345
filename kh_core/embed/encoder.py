"""Runs a local model's tokenizer and graph, for embedding and for reranking alike."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from kh_core.base.marks import stand_in
from kh_core.embed.model import EmbeddingError
from kh_core.embed.model_files import ModelFiles, cache_folder

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

_GRAPH_VERSION = 1
"""Raised when the same files come to give another graph, so that the kept ones are built again."""


class Encoder:
    """Runs one text at a time on one thread, which is as fast as any batch and keeps int8 vectors repeatable.

    `pooling` is for an embedding model, and None for a classifier. Safe to share between threads.
    """

    def __init__(self, files: ModelFiles, pooling: str | None) -> None:
        self.files, self.pooling = files, pooling
        self._loading = Lock()
        self._loaded_session: Any = None

    @cached_property
    def tokenizer(self) -> CompiledTokenizer:
        tokenizer: CompiledTokenizer = _load_tokenizer(self.files.tokenizer)
        return tokenizer

    def run(self, tokens: list[int], types: list[int] | None = None) -> Any:
        """Gives a state for each token, or one row if the graph pools them itself."""
        import numpy as np

        session = self._session()
        ids = np.array([tokens], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.array([types], np.int64) if types else np.zeros_like(ids),
            "position_ids": np.arange(ids.size, dtype=np.int64)[None],
        }
        outputs = [output.name for output in session.get_outputs()]
        # An export with this output holds the model's own pooling and any layers after it.
        output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        try:
            return session.run([output], {wanted.name: known[wanted.name] for wanted in session.get_inputs()})[0][0]
        except Exception as error:  # onnxruntime's errors share no base class
            raise EmbeddingError(
                f"The model {self.files.name} failed to run ({type(error).__name__}): "
                "check that it is a model of text, and its `max_tokens`."
            ) from None

    def _session(self) -> Any:
        with self._loading:
            if self._loaded_session is None:
                graph = self.files.weights if self.files.is_exported else _built(self.files, self.pooling)
                self._loaded_session = _load_session(graph)
        return self._loaded_session


def _built(files: ModelFiles, pooling: str | None) -> Path | bytes:
    """Builds the graph once for these files, and keeps it in the cache if that can be written."""
    weights = files.weights.stat()
    state = [_GRAPH_VERSION, weights.st_size, weights.st_mtime_ns, files.settings("config.json"), files.modules()]
    folder = cache_folder("HF_ASSETS_CACHE", "assets") / "knowledge-hub" / stand_in([files.weights.absolute(), pooling])
    kept = folder / f"{stand_in(state)}.onnx"
    if os.access(kept, os.R_OK):
        return kept
    from filelock import FileLock

    from kh_core.embed.graphs.building import build

    graph = build(files, pooling)
    with suppress(OSError), FileLock(folder / "lock"):
        with (folder / "draft").open("wb") as draft:
            draft.write(graph)
            draft.flush()
            os.fsync(draft.fileno())
        (folder / "draft").replace(kept)
        for outdated in set(folder.glob("*.onnx")) - {kept}:
            outdated.unlink()
    return graph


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


def _load_session(graph: Path | bytes) -> Any:
    # Only the variable, set before the import, stops the first event; only the call works on Windows.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        remedy = f"delete {graph}, and fetch the model again" if isinstance(graph, Path) else "choose an ONNX export"
        raise EmbeddingError(f"The model cannot be loaded ({type(error).__name__}): {remedy}.") from None
