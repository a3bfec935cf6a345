"""The whole of kh.yaml."""

from datetime import time, timedelta
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from kh_core.catalog.base import (
    Duration,
    FunctionName,
    Name,
    NotBlank,
    OneOrMore,
    Retention,
    Settings,
    TimeOfDay,
    WebUrl,
    Workspace,
)
from kh_core.catalog.conversion import Conversion
from kh_core.catalog.interests import Interests
from kh_core.catalog.recipe import Recipe
from kh_core.catalog.search import Search
from kh_core.catalog.sources import Source
from kh_core.catalog.sources.base import Strings
from kh_core.catalog.web import Web


class NightWindow(Settings):
    start: TimeOfDay = time(22)
    end: TimeOfDay = time(6)
    timezone: str | None = None
    above_documents: int = Field(default=1000, ge=0)
    above_mb: float = Field(default=200, ge=0)
    """An automatic run with more new work than either of these waits for the window."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("write the IANA name of a time zone, such as Europe/London") from None
        return name

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.start == self.end:
            raise ValueError("start and end must differ")
        return self


class Brake(Settings):
    share: float = Field(default=0.2, ge=0, le=1)
    at_least: int = Field(default=10, ge=0)
    at_most: int = Field(default=200, ge=0)
    tokens: int | None = Field(default=None, ge=0)


class Generations(Settings):
    activation: Literal["automatic", "manual"] = "automatic"
    keep_previous: Duration = timedelta(days=7)
    judged_queries: str | None = None


class Duplicates(Settings):
    confirm: Literal["manual", "automatic"] = "manual"


EnrichmentTask = Literal["classifications", "q_a_extractions", "entity_mentions"]


class Enrichment(Settings):
    model: NotBlank
    base_url: WebUrl | None = None
    api_key: str | None = Field(default=None, repr=False)
    content_types: list[str] = Field(default_factory=list)
    domains: dict[str, list[str]] = Field(default_factory=dict)
    """Each domain with its subtopics."""
    tasks: list[EnrichmentTask] = Field(default_factory=lambda: list(get_args(EnrichmentTask)))
    part_size: int = Field(default=12_000, ge=500)
    """The most characters of a document in one request."""
    max_reply_tokens: int = Field(default=8192, ge=16)
    concurrency: int = Field(default=4, ge=1, le=16)


class Dataset(Settings):
    recipe: Recipe = Field(default_factory=dict, validate_default=True)
    conversion: Conversion = Field(default_factory=dict, validate_default=True)
    search: Search = Field(default_factory=dict, validate_default=True)
    transforms: Annotated[list[FunctionName], OneOrMore] = Field(default_factory=list)
    history: Retention = timedelta(days=30)
    """How long a version is kept once it has been replaced."""
    brake: Brake = Field(default_factory=dict, validate_default=True)
    generations: Generations = Field(default_factory=dict, validate_default=True)
    duplicates: Duplicates = Field(default_factory=dict, validate_default=True)
    enrichment: Enrichment | None = None
    sources: dict[Name, Source] = Field(default_factory=dict)
    interests: dict[Workspace, Interests] = Field(default_factory=dict)

    @property
    def feeds(self) -> list[str]:
        """The sources that are made of feeds."""
        return [name for name, source in self.sources.items() if source.sensor == "feed"]

    @property
    def sifted(self) -> list[str]:
        """Those of them that keep only what passes an interest."""
        return [name for name in self.feeds if (keep := getattr(self.sources[name], "keep", None)) and keep.interests]

    @model_validator(mode="after")
    def _interests_can_work(self) -> Self:
        for workspace, given in self.interests.items():
            if unknown := set(given.sources).union(*map(given.sources_of, given.about)) - self.sources.keys():
                raise ValueError(f"the interests of {workspace} name the source {min(unknown)}, which is not here")
        if self.transforms and self.sifted:
            raise ValueError(
                f"`keep.interests` would embed the entries of {self.sifted[0]} before the transforms had seen them, "
                "so take it out, or move that source to a dataset without transforms"
            )
        return self


class Identity(Settings):
    workspaces: dict[str, Annotated[list[Workspace], OneOrMore]] | None = None
    """The workspaces that each value of a JWT's claim gives. Without it, each value is a workspace."""


class Catalog(Settings):
    servers: Literal["embedded", "managed"] = "embedded"
    night_window: NightWindow = Field(default_factory=dict, validate_default=True)
    alerts: Strings = Field(default_factory=list, repr=False)
    archive: str | None = None
    web: Web = Field(default_factory=dict, validate_default=True)
    identity: Identity = Field(default_factory=dict, validate_default=True)
    datasets: dict[Name, Dataset]
