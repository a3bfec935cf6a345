"""What every kind of source takes."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from kh_core.catalog.base import Duration, OneOrMore, Settings, Workspace
from kh_core.catalog.review import ReviewSetting

Workspaces = Annotated[list[Workspace], OneOrMore]
Strings = Annotated[list[str], OneOrMore]


def _asset_key(value: str) -> str:
    if not all(part and part == part.strip() for part in value.split("/")):
        raise ValueError("write an asset's key as Dagster shows it, such as crm/tickets")
    return value


AssetKey = Annotated[str, AfterValidator(_asset_key)]


class BaseSource(Settings):
    """Each subclass is one kind of source."""

    kind: ClassVar[str]
    reader: ClassVar[str]
    """Its reader, as MODULE:NAME within kh_core.sources. That is imported when it is first needed."""
    sensor: ClassVar[Literal["source", "feed", "page"]] = "source"
    """Which of the sensors lists it."""
    enabled: bool = True
    every: Duration = timedelta(minutes=15)
    workspaces: Workspaces = Field(default_factory=list)
    deps: Annotated[list[AssetKey], OneOrMore] = Field(default_factory=list)
    """The Dagster assets after which it is synced."""
    review: ReviewSetting = None
    duplicates: bool = True
    """Whether its records are compared with others, in search of near-duplicates."""
