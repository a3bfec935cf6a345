"""The kinds of source. Each is known by the one key that says where its documents are."""

from datetime import timedelta
from typing import Annotated, ClassVar

from pydantic import Discriminator, Field, Tag, field_validator

from kh_core.catalog.base import Duration, NotBlank, OneOrMore, Settings, WebUrl, Workspace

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
    folder: NotBlank
    every: Duration = timedelta(seconds=15)
    include: Strings = Field(default_factory=list)
    exclude: Strings = Field(default_factory=list)
    mappings: list[Mapping] | None = None
    link: str | None = None


class FeedsSource(BaseSource):
    kind = "feeds"
    feeds: Annotated[list[WebUrl], OneOrMore]
    retention: Duration | None = None


class OpmlSource(BaseSource):
    kind = "opml"
    opml: NotBlank
    retention: Duration | None = None


class UrlsSource(BaseSource):
    kind = "urls"
    urls: list[WebUrl] | NotBlank
    """Pages to watch, or the path of a file that lists pages to fetch once."""
    every: Duration = timedelta(days=1)

    @field_validator("urls", mode="before")
    @classmethod
    def _one_page_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) and "://" in value else value


class SitemapSource(BaseSource):
    kind = "sitemap"
    sitemap: WebUrl
    every: Duration = timedelta(days=1)


class DatabaseSource(BaseSource):
    kind = "database"
    database: NotBlank = Field(repr=False)
    query: NotBlank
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
