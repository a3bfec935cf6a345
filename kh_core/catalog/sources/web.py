"""The sources on the web."""

from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from kh_core.catalog.base import Duration, NotBlank, OneOrMore, Settings, WebUrl
from kh_core.catalog.sources.base import BaseSource, Strings
from kh_core.catalog.web import PullMDOptions


def _term(text: str) -> str:
    if not text.replace("*", "").strip() or "*" in text.strip().rstrip("*"):
        raise ValueError("write a word or a phrase, with a * at its end only")
    return text.strip()


Terms = Annotated[list[Annotated[str, AfterValidator(_term)]], OneOrMore]


class Keep(Settings):
    """A gate for a feed's entries."""

    any: Terms = Field(default_factory=list)
    none: Terms = Field(default_factory=list)
    interests: bool = False
    """Whether an entry must also pass one of the interests that name its source."""


class WebSettings(Settings):
    """What every source on the web takes."""

    pullmd: PullMDOptions = Field(default_factory=PullMDOptions)


class FeedsSource(WebSettings, BaseSource):
    kind = "feeds"
    reader = "web.feeds:FeedsReader"
    sensor = "feed"
    feeds: Annotated[list[WebUrl], OneOrMore]
    retention: Duration | None = None
    keep: Keep | None = None


class OpmlSource(WebSettings, BaseSource):
    kind = "opml"
    reader = "web.feeds:FeedsReader"
    sensor = "feed"
    opml: NotBlank
    retention: Duration | None = None
    keep: Keep | None = None


class UrlsSource(WebSettings, BaseSource):
    kind = "urls"
    reader = "web.pages:PagesReader"
    sensor = "page"
    urls: list[WebUrl] | NotBlank
    """Pages to watch, or the path of a file that lists pages to fetch once."""
    every: Duration = timedelta(days=1)

    @field_validator("urls", mode="before")
    @classmethod
    def _one_page_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) and "://" in value else value


class SitemapSource(WebSettings, BaseSource):
    kind = "sitemap"
    reader = "web.pages:PagesReader"
    sensor = "page"
    sitemap: WebUrl
    every: Duration = timedelta(days=1)


class CrawlSource(WebSettings, BaseSource):
    kind = "crawl"
    reader = "web.crawl.reader:CrawlReader"
    sensor = "page"
    crawl: WebUrl
    every: Duration = timedelta(days=1)
    include: Strings = Field(default_factory=list)
    exclude: Strings = Field(default_factory=list)
    max_pages: int = Field(10_000, ge=1)
