"""The `search` key of a dataset."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from kh_core.base.times import duration_or_off
from kh_core.catalog.base import Duration, FunctionName, NotBlank, Settings, WebUrl


class Rerank(Settings):
    base_url: WebUrl | None = None
    model: NotBlank | None = None
    """The service's name for it, or without `base_url` a local model."""
    api_key: str | None = Field(default=None, repr=False)
    timeout: Duration = timedelta(seconds=5)
    python: FunctionName | None = None
    """A function of the query and a list of texts, which gives a score for each."""
    candidates: int = Field(default=30, ge=2, le=200)
    """How many of the best hits are reranked."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        # A local model is OWNER/NAME or a path, which tells it from a service's model whose address was forgotten.
        is_local = "/" in (self.model or "") and not self.api_key
        if any([self.base_url, self.model, self.api_key]) if self.python else not (self.base_url or is_local):
            raise ValueError("give `base_url` and `model`, a local `model` such as OWNER/NAME or ./FOLDER, or `python`")
        return self


class Search(Settings):
    rerank: Rerank | None = None
    log: Annotated[Annotated[Duration, Field(le=timedelta(days=3660))] | None, BeforeValidator(duration_or_off)] = None
    """How long each search is kept."""
