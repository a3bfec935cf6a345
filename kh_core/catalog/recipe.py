"""A recipe: how a dataset is chunked, embedded and stemmed."""

import hashlib
import json
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from kh_core.base.urls import is_web_url
from kh_core.catalog.base import OneOrMore, Settings, names_a_function

AUTO = "auto"
ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
MOST_DIMENSIONS = 4000  # what pgvector can index
INDEX_VERSION = 3
"""Raised when the same recipe comes to give other chunks or terms, so that each dataset builds a new generation."""

_ONLY_FOR = {
    "local": ("file", "pooling"),
    "openai": ("base_url", "api_key", "api_key_command", "api_version", "tokens_per_minute"),
}


class Choice(NamedTuple):
    """What `auto` stands for in a dataset."""

    languages: tuple[str, ...]
    multilingual: bool


ENGLISH = Choice(("english",), False)


def _fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Embedding(Settings):
    provider: Literal["local", "openai", "python"] = "local"
    model: str = Field(default=AUTO, min_length=1)
    file: str | None = None
    """The weights within a local model; by default its int8 ONNX file."""
    pooling: Literal["mean", "cls", "max", "lasttoken"] | None = None
    """For a local model whose files do not say."""
    dimensions: int | None = Field(default=None, ge=1, le=MOST_DIMENSIONS)
    max_tokens: int | None = Field(default=None, ge=16)
    query_prefix: str = ""
    document_prefix: str = ""
    revision: str = ""
    """Change it to say that the same name now means another model."""

    base_url: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    api_key_command: list[str] | None = Field(default=None, min_length=1)
    api_version: str | None = None
    batch_size: int | None = Field(default=None, ge=1, le=2048)
    concurrency: int | None = Field(default=None, ge=1, le=64)
    tokens_per_minute: int | None = Field(default=None, ge=1)
    price: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """Of a million tokens, in any currency."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for provider, keys in _ONLY_FOR.items():
            for key in keys:
                if provider != self.provider and getattr(self, key) is not None:
                    raise ValueError(f"`{key}` needs `provider: {provider}`")
        if self.provider == "openai" and self.model == AUTO and "model" not in self.model_fields_set:
            raise ValueError("`provider: openai` needs a `model`, such as text-embedding-3-small")
        if self.provider == "python" and "${" not in self.model:
            names_a_function(self.model)
        if self.api_key and self.api_key_command:
            raise ValueError("give `api_key` or `api_key_command`, not both")
        if self.api_version and not self.base_url:
            raise ValueError("`api_version` is for Azure, and needs the resource's address as `base_url`")
        # A stored catalog version keeps `${NAME}` unexpanded. An empty address must not fall back to OpenAI's.
        if self.base_url is not None and "${" not in self.base_url and not is_web_url(self.base_url):
            raise ValueError("`base_url` must be an http:// or https:// address")
        if self.max_tokens and len(self.document_prefix.encode()) > self.max_tokens // 2:
            raise ValueError("`document_prefix` leaves too little of `max_tokens` for the text")
        return self

    @property
    def is_auto(self) -> bool:
        return self.provider == "local" and self.model == AUTO

    def chosen(self, choice: Choice) -> Self:
        """The same with a model in place of `auto`. A `file` or a `pooling` without a model is the English one's."""
        if not self.is_auto:
            return self
        multilingual = choice.multilingual and not (self.file or self.pooling)
        return self.model_copy(update={"model": MULTILINGUAL_MODEL if multilingual else ENGLISH_MODEL})

    @property
    def space(self) -> str:
        """Names the vector space. How the model is reached is no part of it."""
        return _fingerprint(
            [self.provider, self.model, self.file, self.pooling, self.dimensions, self.document_prefix, self.revision]
        )


class Chunking(Settings):
    size: int = Field(default=1000, ge=100, le=20_000)


class Recipe(Settings):
    embedding: Embedding = Field(default_factory=dict, validate_default=True)
    chunking: Chunking = Field(default_factory=dict, validate_default=True)
    language: Annotated[list[str], OneOrMore] = Field(default=[AUTO], min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if AUTO in self.language and len(self.language) > 1:
            raise ValueError("`language` is either auto or a list of languages")
        return self

    @property
    def is_auto(self) -> bool:
        return self.language == [AUTO] or self.embedding.is_auto

    def chosen(self, choice: Choice | None) -> Self:
        """The recipe that a generation records. Until there is a choice, the model suits the languages named."""
        named = self.language != [AUTO]
        choice = choice or ENGLISH._replace(multilingual=named and not {"english", "simple"} >= set(self.language))
        language = self.language if named else list(choice.languages)
        return self.model_copy(update={"language": language, "embedding": self.embedding.chosen(choice)})

    @property
    def fingerprint(self) -> str:
        """Recipes that differ here need generations of their own. Index version 1 had no suffix."""
        embedding = self.embedding
        settings = [embedding.space, embedding.max_tokens, embedding.query_prefix, self.chunking.size, self.language]
        return f"{_fingerprint(settings)}.{INDEX_VERSION}"


def without_index_version(fingerprint: str) -> str:
    return fingerprint.partition(".")[0]


def differ_only_in_index_version(fingerprint: str, other: str) -> bool:
    return fingerprint != other and without_index_version(fingerprint) == without_index_version(other)
