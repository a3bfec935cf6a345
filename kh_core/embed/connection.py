"""The request and the reply of an OpenAI-compatible embeddings endpoint."""

from binascii import a2b_base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import orjson

from kh_core.catalog.recipe import Embedding
from kh_core.embed.failures import EMBEDDING
from kh_core.embed.model import Embedded, EmbeddingError
from kh_core.embed.service import Service
from kh_core.embed.vectors import unit_vectors


class Connection:
    def __init__(self, settings: Embedding, home: Path) -> None:
        self._settings = settings
        access = settings.api_key, settings.api_key_command, settings.api_version
        self._service = Service(EMBEDDING, "embeddings", home, _base_url(settings), *access)

    def request(self, texts: Sequence[str], seconds: float) -> Embedded:
        """The reply's `tokens` is 0 if the server does not count them."""
        body = {"model": self._settings.model, "input": texts, "encoding_format": "base64"}
        dimensions = self._settings.dimensions
        reply = self._service.post({**body, "dimensions": dimensions} if dimensions else body, seconds)
        rows, tokens = _parse(reply, len(texts))
        return Embedded(unit_vectors(rows, dimensions), tokens)


def _base_url(settings: Embedding) -> str | None:
    url = (settings.base_url or "").rstrip("/").removesuffix("/embeddings")
    if url and settings.api_version and "/deployments/" not in url and not url.endswith("/v1"):
        return f"{url.removesuffix('/openai')}/openai/deployments/{quote(settings.model, safe='')}"
    return url or None


def _parse(content: bytes, count: int) -> tuple[Any, int]:
    try:
        reply = orjson.loads(content)
        # Gemini leaves out an index of 0.
        by_index = {item.get("index", 0): item["embedding"] for item in reply["data"]}
        vectors = [by_index[index] for index in range(count)]
        rows = np.array([np.frombuffer(a2b_base64(v), "<f4") if isinstance(v, str) else v for v in vectors], np.float32)
        if len(reply["data"]) == count and rows.ndim == 2:
            usage = reply.get("usage") or {}
            return rows, int(usage.get("prompt_tokens") or usage.get("total_tokens") or 0)
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise EmbeddingError("The embedding service's reply is not one vector for each text: check `base_url` and `model`.")
