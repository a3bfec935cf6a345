"""A recipe: how a dataset is chunked, embedded and stemmed."""

import hashlib
import json
from typing import Annotated, Literal

from pydantic import Field

from kh_core.catalog.base import OneOrMore, Settings


def _fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Embedding(Settings):
    provider: Literal["local", "openai"] = "local"
    model: str = "Xenova/all-MiniLM-L6-v2"
    file: str | None = None
    """The ONNX file within a local model; by default its int8 one."""
    dimensions: int | None = Field(None, ge=1, le=4000)
    max_tokens: int | None = Field(None, ge=16)
    query_prefix: str = ""
    document_prefix: str = ""
    revision: str = ""
    """Change it to say that the same name now means another model."""

    base_url: str | None = None
    api_key: str | None = Field(None, repr=False)
    api_key_command: list[str] | None = None
    api_version: str | None = None
    batch_size: int | None = Field(None, ge=1, le=2048)
    concurrency: int = Field(4, ge=1, le=64)
    tokens_per_minute: int | None = Field(None, ge=1)

    @property
    def space(self) -> str:
        """Names the vector space. How the model is reached is no part of it."""
        return _fingerprint([self.provider, self.model, self.file, self.dimensions, self.document_prefix, self.revision])


class Chunking(Settings):
    size: int = Field(1000, ge=100, le=20_000)


class Recipe(Settings):
    embedding: Embedding = Field(default_factory=Embedding)
    chunking: Chunking = Field(default_factory=Chunking)
    language: Annotated[list[str], OneOrMore] = Field(["english"], min_length=1)

    @property
    def fingerprint(self) -> str:
        """Recipes that differ here need generations of their own."""
        embedding = self.embedding
        return _fingerprint(
            [embedding.space, embedding.max_tokens, embedding.query_prefix, self.chunking.size, self.language]
        )
