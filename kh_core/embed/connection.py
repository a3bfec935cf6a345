"""One request to an OpenAI-compatible endpoint, made without the `openai` package, which is slow to import."""

import logging
import os
from binascii import a2b_base64
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import httpx2
import numpy as np
import orjson

from kh_core.catalog.recipe import Embedding
from kh_core.embed.api_key import ApiKey
from kh_core.embed.failures import KeyRefused, Unavailable, failure
from kh_core.embed.model import Embedded, EmbeddingError
from kh_core.embed.vectors import unit_vectors

_OPENAI_URL = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_CONNECT_SECONDS = 5


class Connection:
    def __init__(self, settings: Embedding, key: ApiKey) -> None:
        self._settings = settings
        self._key = key
        # Below this level they log requests and replies.
        for name in ("httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._client = httpx2.Client(
            base_url=_base_url(settings),
            params={"api-version": settings.api_version} if settings.api_version else None,
            follow_redirects=False,  # text goes only where the catalog says
        )

    def request(self, texts: Sequence[str], seconds: float) -> Embedded:
        """The reply's `tokens` is 0 if the server does not count them."""
        body = {"model": self._settings.model, "input": texts, "encoding_format": "base64"}
        dimensions = self._settings.dimensions
        content = orjson.dumps({**body, "dimensions": dimensions} if dimensions else body)
        key = self._key.current()
        try:
            reply = self._post(content, key, seconds)
        except KeyRefused:
            if (renewed := self._key.current(refused=key)) == key:
                raise
            reply = self._post(content, renewed, seconds)
        rows, tokens = _parse(reply, len(texts))
        return Embedded(unit_vectors(rows, dimensions), tokens)

    def _post(self, content: bytes, key: str, seconds: float) -> bytes:
        timeout = httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            reply = self._client.post("embeddings", content=content, headers=self._headers(key), timeout=timeout)
            if reply.is_success:
                return reply.content
            problem = failure(reply.status_code, reply.headers, reply.text)
        except httpx2.TimeoutException:
            problem = Unavailable("did not answer in time")
        except httpx2.RequestError:
            problem = Unavailable("cannot be reached")
        # Raised out here so that no traceback or log can reach the server's words through `__context__`.
        raise problem

    def _headers(self, key: str) -> dict[str, str]:
        headers = {"Content-Type": "application/json"}
        if not self._settings.base_url:
            headers |= {header: os.environ[name] for header, name in _OPENAI_ACCOUNT.items() if os.environ.get(name)}
        if key and self._settings.api_version and not self._settings.api_key_command:
            return headers | {"api-key": key}
        return headers | {"Authorization": f"Bearer {key}"} if key else headers


def _base_url(settings: Embedding) -> str:
    url = (settings.base_url or _OPENAI_URL).rstrip("/").removesuffix("/embeddings")
    if settings.api_version and "/deployments/" not in url and not url.endswith("/v1"):
        return f"{url.removesuffix('/openai')}/openai/deployments/{quote(settings.model, safe='')}"
    return url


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
