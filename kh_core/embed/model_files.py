"""Finds a local model's files, in a folder or on the Hugging Face hub, and reads how it is meant to be run."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from kh_core.catalog.file import typed_path
from kh_core.catalog.recipe import ENGLISH_MODEL, MULTILINGUAL_MODEL
from kh_core.embed.model import EmbeddingError

SAFETENSORS = "model.safetensors"
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_int8.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    SAFETENSORS,
)
_DESCRIPTIONS = (
    "config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "1_Pooling/config.json",
    "tokenizer.json",
)
_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "lasttoken"}
# The English model was trained on 256 tokens, which its ONNX export does not record.
_TRAINED_WINDOWS = {ENGLISH_MODEL: 256}
# The multilingual model was measured as it is built here, whatever exports its repository may offer.
_PREFERRED_WEIGHTS = {MULTILINGUAL_MODEL: (SAFETENSORS, *_WEIGHTS[:-1])}
# Attention takes memory by the square of the window: 200 MB for a thread at this one.
_WIDEST_BUILT_WINDOW = 2048
# These count their positions from 2.
_OFFSET_FAMILIES = ("roberta", "xlm-roberta", "camembert", "mpnet")


class ModelFiles(NamedTuple):
    name: str
    folder: Path
    weights: Path

    @property
    def tokenizer(self) -> Path:
        return self.folder / "tokenizer.json"

    @property
    def is_exported(self) -> bool:
        """Whether the weights come as an ONNX graph. Otherwise one is built from them."""
        return self.weights.suffix != ".safetensors"

    def settings(self, name: str) -> dict[str, Any]:
        return dict(self._read(name, dict))

    def modules(self) -> list[dict[str, Any]]:
        return list(self._read("modules.json", list))

    def _read(self, name: str, kind: type[Any]) -> Any:
        try:
            return kind(json.loads((self.folder / name).read_bytes()))
        except FileNotFoundError:
            return kind()
        except (ValueError, TypeError):
            raise EmbeddingError(f"The model's {name} cannot be read: fetch the model again.") from None

    def window(self, asked: int | None = None) -> int:
        config = self.settings("config.json")
        positions = config.get("max_position_embeddings")
        limits = (
            positions - 2 if positions and config.get("model_type") in _OFFSET_FAMILIES else positions,
            self.settings("tokenizer_config.json").get("model_max_length"),
        )
        # Tokenizers write an enormous number to mean that they do not know.
        possible = min((int(limit) for limit in limits if limit and limit < 1e6), default=asked or 512)
        trained = self.settings("sentence_bert_config.json").get("max_seq_length") or _TRAINED_WINDOWS.get(self.name)
        usual = min(trained or possible, possible if self.is_exported else _WIDEST_BUILT_WINDOW)
        return min(asked or usual, possible)

    def pooling(self, asked: str | None) -> str:
        config = self.settings("1_Pooling/config.json")
        flags = [
            key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on
        ]
        stated = "+".join(_POOLING_FLAGS.get(flag, flag) for flag in flags) or config.get("pooling_mode")
        pooling = asked or stated or "mean"
        if pooling not in _POOLING_FLAGS.values():
            raise EmbeddingError(
                f"The model pools by {pooling}, which is not supported: set `pooling` or choose another."
            )
        return pooling

    def prefixes(self) -> tuple[str, str]:
        """Those that the model asks for, before a query and a document. An export's vectors never had them."""
        prompts = {} if self.is_exported else self.settings("config_sentence_transformers.json").get("prompts") or {}
        return prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""


def find_files(model: str, file: str | None, root: Path) -> ModelFiles:
    names = (file,) if file else _PREFERRED_WEIGHTS.get(model, _WEIGHTS)
    own = root / typed_path(model)
    folder = own if own.is_dir() else None
    if not folder:
        if model.startswith((".", "/", "~")):
            raise EmbeddingError(f"The model folder {model} does not exist: correct `model`.")
        folder = _cached(model, names) or _download(model, names, own)
    if not folder or not (weights := _weights(folder, names)):
        raise EmbeddingError(
            f"The model {model} needs a tokenizer.json and one of {', '.join(names)}: "
            "choose another, or name its weights in `file`."
        )
    return ModelFiles(model, folder, weights)


def _weights(folder: Path, names: tuple[str, ...]) -> Path | None:
    if not (folder / "tokenizer.json").is_file():
        return None
    return next((folder / name for name in names if (folder / name).is_file()), None)


def cache_folder(variable: str, name: str) -> Path:
    """One of the folders of the Hugging Face cache, and the variable that moves it."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return typed_path(os.environ.get(variable) or f"{home}/{name}")


def _cached(model: str, names: tuple[str, ...]) -> Path | None:
    """Read the hub's documented cache layout, since importing its client would slow every search."""
    repository = cache_folder("HF_HUB_CACHE", "hub") / f"models--{model.replace('/', '--')}"
    reference = repository / "refs" / "main"
    if not reference.is_file():
        return None
    folder = repository / "snapshots" / reference.read_text().strip()
    return folder if _weights(folder, names) else None


def _download(model: str, names: tuple[str, ...], folder_instead: Path) -> Path | None:
    """Gives None if the model lacks the files."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        offered = list_repo_files(model)
        weights = next((name for name in names if name in offered), None)
        if not weights or "tokenizer.json" not in offered:
            return None
        dense = [name for name in offered if "_Dense/" in name and name.endswith((".json", ".safetensors"))]
        # The tokenizer and then the weights come last, so an interrupted download never looks complete.
        wanted = [f"{weights}_data", *dense, *_DESCRIPTIONS, weights]
        cache = cache_folder("HF_HUB_CACHE", "hub")
        paths = {name: hf_hub_download(model, name, cache_dir=cache) for name in wanted if name in offered}
    except Exception as error:  # the client raises its own, its HTTP library's and the file system's
        raise EmbeddingError(
            f"The model {model} is not on this machine, and could not be downloaded ({type(error).__name__}): "
            f"check its name and the network. Or run `hf download {model} --local-dir FOLDER` on a machine that "
            f"has a network, and copy that folder to {folder_instead.absolute()}."
        ) from None
    return Path(paths["tokenizer.json"]).parent
