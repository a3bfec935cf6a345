"""The kinds of source. Each is known by the one key that says where its documents are."""

from datetime import timedelta
from typing import Annotated, ClassVar

from pydantic import Discriminator, Field, Tag

from kh_core.catalog.base import Duration, OneOrMore, Settings, Workspace

Workspaces = Annotated[list[Workspace], OneOrMore]
Strings = Annotated[list[str], OneOrMore]


class BaseSource(Settings):
    kind: ClassVar[str]
    enabled: bool = True
    every: Duration = timedelta(minutes=15)
    workspaces: Workspaces = Field(default_factory=list)


class Mapping(Settings):
    path_prefix: str
    workspace_ids: Workspaces


class FolderSource(BaseSource):
    kind = "folder"
    folder: str
    every: Duration = timedelta(seconds=15)
    include: Strings = Field(default_factory=list)
    exclude: Strings = Field(default_factory=list)
    mappings: list[Mapping] | None = None
    link: str | None = None


class FeedsSource(BaseSource):
    kind = "feeds"
    feeds: Strings
    retention: Duration | None = None


class OpmlSource(BaseSource):
    kind = "opml"
    opml: str
    retention: Duration | None = None


class UrlsSource(BaseSource):
    kind = "urls"
    urls: list[str] | str
    """Pages to watch, or the path of a file that lists pages to fetch once."""
    every: Duration = timedelta(days=1)


class SitemapSource(BaseSource):
    kind = "sitemap"
    sitemap: str
    every: Duration = timedelta(days=1)


class DatabaseSource(BaseSource):
    kind = "database"
    database: str = Field(repr=False)
    query: str
    link: str | None = None


KINDS = ("folder", "feeds", "opml", "urls", "sitemap", "database")


def _kind(value: object) -> str | None:
    if isinstance(value, dict):
        return next((kind for kind in KINDS if kind in value), None)
    return getattr(value, "kind", None)


Source = Annotated[
    Annotated[FolderSource, Tag("folder")]
    | Annotated[FeedsSource, Tag("feeds")]
    | Annotated[OpmlSource, Tag("opml")]
    | Annotated[UrlsSource, Tag("urls")]
    | Annotated[SitemapSource, Tag("sitemap")]
    | Annotated[DatabaseSource, Tag("database")],
    Discriminator(
        _kind, custom_error_type="source_kind", custom_error_message=f"a source needs one of {', '.join(KINDS)}"
    ),
]
