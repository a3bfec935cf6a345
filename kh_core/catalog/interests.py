"""The `interests` key of a dataset: what each workspace cares about, and its digest."""

from datetime import time
from typing import Annotated

from pydantic import Field, StringConstraints, model_validator

from kh_core.catalog.base import Name, OneOrMore, Settings, TimeOfDay
from kh_core.catalog.sources.base import Strings

DEFAULT_THRESHOLD = 0.3
"""The strictest, in steps of 0.05, that passes four in five of the judged documents of SciFact and of XQuAD."""
Threshold = Annotated[float, Field(ge=0, le=1)]
Sources = Annotated[list[Name], OneOrMore]


class Interest(Settings):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
    sources: Sources | None = None
    threshold: Threshold | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_sentence_is_enough(cls, value: object) -> object:
        return {"text": value} if isinstance(value, str) else value


class Digest(Settings):
    at: TimeOfDay = time(7)
    to: Strings = Field(default_factory=list, repr=False)
    """Apprise URLs."""


class Interests(Settings):
    """One workspace's. An interest's own `sources` and `threshold` take the place of these."""

    sources: Sources
    about: dict[Name, Interest]
    threshold: Threshold = DEFAULT_THRESHOLD
    judge: bool = True
    """Whether enrichment's chat model, if there is one, judges the borderline entries."""
    digest: Digest = Field(default_factory=Digest)

    def sources_of(self, name: str) -> list[str]:
        own = self.about[name].sources
        return sorted(set(self.sources if own is None else own))

    def threshold_of(self, name: str) -> float:
        own = self.about[name].threshold
        return self.threshold if own is None else own
