"""Routing: which converter a fetched page goes to."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from kh_core.base.errors import DocumentError
from kh_core.catalog.web import PullMDOptions
from kh_core.convert.converter import Converter
from kh_core.convert.quality import accept
from kh_core.convert.registry import extension_for, extension_of, kind_of
from kh_core.convert.result import Converted, Draft, IsWithdrawn
from kh_core.web.fetch.bodies import as_text
from kh_core.web.fetch.fetcher import Fetched, Fetcher, Forbidden
from kh_core.web.pages.articles import page_draft
from kh_core.web.pages.pullmd import (
    LEAST_CONTENT,
    RENDERED,
    FoundNoContent,
    Pulled,
    PullMDClient,
    RefusedAsPrivate,
    may_fetch,
)
from kh_core.web.pages.walls import wall_in
from kh_core.web.pages.wording import is_mostly_new, loses_much

MAX_HTML_MB = 10
_READ_ON_THE_SPOT = 50_000
"""A page of up to this many characters is read sooner than a child process starts. Longer ones use all the cores."""

_FRONT_PAGE = re.compile(r"/?((index|home|default)(\.\w+)?/?)?")
_SITE_READERS = ("pullmd_reddit", "pullmd_hackernews", "pullmd_youtube")
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream", "application/download", "application/zip")


def extension_of_page(page: Fetched) -> str:
    """The content type decides. Where it says nothing, the URL's ending does."""
    media_type = page.content_type.partition(";")[0].strip().lower()
    if page.body.startswith(b"%PDF-"):  # whatever it is called, a PDF must never go to PullMD
        return ".pdf"
    if extension := extension_for(media_type):
        return extension
    path = urlsplit(page.url).path
    if media_type in _UNTYPED and kind_of(path):
        return extension_of(path)
    if not media_type:
        return ".html"
    raise DocumentError(f"content of type {media_type} is not supported")


def html_of(page: Fetched) -> str:
    if len(page.body) > MAX_HTML_MB * 2**20:
        raise DocumentError(f"the page is over {MAX_HTML_MB} MB of HTML; save it into a folder source instead")
    return as_text(page.body, page.content_type)


def refuse_front_page(page: Fetched, asked: str) -> None:
    """Many sites send the links of articles that they have lost to their front page."""
    if _is_front_page(page.url) and not _is_front_page(asked):
        raise DocumentError("the link leads to the site's front page, not to the article")


def _is_front_page(url: str) -> bool:
    parts = urlsplit(url)
    return not parts.query and bool(_FRONT_PAGE.fullmatch(parts.path))


class PageConverter:
    """Safe to share between threads."""

    def __init__(
        self,
        fetcher: Fetcher,
        files: Converter,
        pullmd: PullMDClient | None,
        options: PullMDOptions | None = None,
        is_withdrawn: IsWithdrawn | None = None,
    ) -> None:
        self._fetcher = fetcher
        self._files = files
        self._pullmd = pullmd
        self._options = options or PullMDOptions()
        self._is_withdrawn = is_withdrawn

    def convert(self, page: Fetched, note_share: Callable[[str], None] = lambda _: None) -> Converted:
        """Raises `DocumentError` if the page has no content, and `PullMDUnavailable` if it has to wait.

        `note_share` is told of the copy that PullMD keeps, whatever then becomes of the page.
        """
        if page.is_forbidden:
            return _accepted(self._forbidden_draft(page, note_share), "")
        extension = extension_of_page(page)
        if kind_of(extension) != "html":
            is_text = kind_of(extension) in ("text", "markdown", "csv") and "charset" in page.content_type.lower()
            body = as_text(page.body, page.content_type).encode() if is_text else page.body
            return self._files.convert(f"page{extension}", body, self._is_withdrawn)
        html = html_of(page)
        is_short = len(html) <= _READ_ON_THE_SPOT
        draft = page_draft(html, page.url) if is_short else self._files.in_child(page_draft, html, page.url)
        own = draft.parts[0][1]
        try:
            pulled = self._pulled(page, html, note_share)
        except FoundNoContent:
            if len(own) < LEAST_CONTENT:
                raise
            pulled = None
        if pulled and (self._is_as_asked(pulled) or wall_in(own, html) or not loses_much(pulled.markdown, of=own)):
            draft.parts, draft.method = [(None, pulled.markdown)], pulled.method
            draft.metadata["quality"] = pulled.quality
            if pulled.method == "pullmd_playwright" or is_mostly_new(pulled.markdown, beside=own):
                draft.metadata[RENDERED] = True
        if pulled:  # it keeps its copy whichever text is served
            draft.metadata["pullmd_share_id"] = pulled.share_id
        return _accepted(draft, html)

    def _is_as_asked(self, pulled: Pulled) -> bool:
        """A chosen extractor, or a site's own reader with no comments, leaves text out on purpose."""
        return self._options.extractor != "auto" or self._options.render == "force" or pulled.method in _SITE_READERS

    def _forbidden_draft(self, page: Fetched, note_share: Callable[[str], None]) -> Draft:
        try:
            is_for_pullmd = may_fetch(self._pullmd.settings if self._pullmd else None, page)
            pulled = self._pulled(page, "", note_share) if is_for_pullmd else None
        except DocumentError as error:
            raise DocumentError(f"{Forbidden(page)}, and {error}") from None
        if pulled is None:
            raise Forbidden(page)
        metadata = {"quality": pulled.quality, "pullmd_share_id": pulled.share_id, RENDERED: True}
        return Draft([(None, pulled.markdown)], pulled.method, metadata=metadata)

    def _pulled(self, page: Fetched, html: str, note_share: Callable[[str], None]) -> Pulled | None:
        """None where the page is not for PullMD to read."""
        if self._pullmd is None or page.used_credentials:
            return None
        if self._pullmd.settings.send == "url":
            self._fetcher.wait_for_turn(page.url)
        try:
            pulled = self._pullmd.convert(page.url, html, self._options)
        except RefusedAsPrivate:
            return None
        if pulled.share_id:
            note_share(pulled.share_id)
        return pulled


def _accepted(draft: Draft, html: str) -> Converted:
    if wall := wall_in(draft.parts[0][1], html):
        raise DocumentError(f"the page is {wall}", transient=True)
    return accept(draft)
