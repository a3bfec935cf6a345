"""Lists what a crawl has found, and converts it from the HTML that the crawl kept."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from uuid import uuid4

from kh_core.base.errors import DocumentError
from kh_core.base.urls import normalise
from kh_core.catalog.sources.web import CrawlSource
from kh_core.convert.converter import Converter
from kh_core.db.knowledge import crawl as sql
from kh_core.db.knowledge.crawl import CrawledPage, StoredPage
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Inspection, Outcome
from kh_core.sources.web.crawl.site_map import number_of
from kh_core.sources.web.crawl.walk import Walk
from kh_core.sources.web.remote import RemoteReader
from kh_core.web.fetch.fetcher import Fetched, Validators
from kh_core.web.pages.scope import Scope, why_not_asked

_PAGES_IN_MEMORY = 64


class CrawlReader(RemoteReader):
    shares_pages_within = timedelta(0)

    def __init__(self, hub: Hub, ref: SourceRef, source: CrawlSource) -> None:
        super().__init__(hub, ref, source.pullmd)
        self.source = source
        self._documents: dict[str, CrawledPage] = {}
        self._errors: dict[str, DocumentError] = {}
        self._stored: dict[str, StoredPage] = {}

    @cached_property
    def _scope(self) -> Scope:
        return Scope(self.source, self.ref.name, self.secrets.hide)

    def excludes(self, key: str) -> bool:
        return self._scope.excludes(key)

    def entries(self) -> Iterator[Entry]:
        self.hide_stored_secrets()
        # A site may repeat the secrets of an address in its pages, and what a transform removes is stored nowhere.
        walk = Walk(self, self.source, self._scope, keeps_html=not (self._scope.has_secrets or self.transforms))
        walk.run()
        entries = [entry for page in walk.reached.values() if (entry := self._entry(page, walk))]
        walk.site.finish(walk.reached.values(), self._documents.values())
        self._report_on(walk)
        return iter(entries)

    def _entry(self, page: CrawledPage, walk: Walk) -> Entry | None:
        scope, error = walk.site.scope, walk.errors.get(number_of(page))
        if page.key is None or page.place is None or not scope.includes(page.place) or number_of(page) in walk.copies:
            return None
        if page.key != (exposed := normalise(scope.url(page.place))):
            self.exposed[page.key] = exposed
        entry = Entry(page.key, None, self.page_converter, workspaces=self.source.workspaces, url=page.key)
        if not (error and (page.is_document or page.outcome is None)):
            if page.outcome in ("redirect", "gone"):
                return None
            if reason := page.reason or why_not_asked(page.place) or _why_not_canonical(page, walk):
                return entry._replace(skipped=reason)
        self._documents[page.key] = page
        entry = entry._replace(location=page.place.encode())
        if error and not self.leaves_to_pullmd(error):
            self._errors[page.key] = error
            return entry
        # What PullMD fetches or renders can change while the page, as we see it, does not.
        is_unseen = error or (page.is_rendered and self.pullmd_fetches)
        return entry._replace(stamp=(uuid4().bytes if is_unseen else page.digest or b"").hex())

    def _report_on(self, walk: Walk) -> None:
        if walk.is_cut_short:
            self.could_not_list(
                f"The crawl stopped at max_pages ({self.source.max_pages:,}), so nothing is removed: "
                "raise that, or exclude part of the site."
            )
        if failed := sum(not self.leaves_to_pullmd(error) for error in walk.errors.values()):
            self.notes.append(f"Pages that could not be fetched: {failed:,}. Nothing that they may link to is removed.")
        if trapped := len(walk.trapped - walk.reached.keys()):
            self.notes.append(f"Links left alone as part of a calendar or an endless series or path: {trapped:,}.")

    def inspect(self, entry: ListedEntry) -> Inspection:
        if error := self._errors.get(entry.key):
            raise error
        # The pages of one application may all have the same body, and must not be withdrawn together for that.
        return Inspection(hashlib.sha256(f"{entry.key} {entry.stamp}".encode()).digest())

    def place_mark(self, key: str) -> bytes:
        return self.marker.page(key)

    def other_marks(self, key: str) -> list[bytes]:
        digest = self._documents[key].digest if key in self._documents else None
        return super().other_marks(key) + ([self.marker.input(digest)] if digest else [])

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        for start in range(0, len(documents), _PAGES_IN_MEMORY):
            batch = documents[start : start + _PAGES_IN_MEMORY]
            if not self.dry_run:
                marks = [self.marker.url(document.key) for document in batch]
                self._stored |= {
                    row.key: row for row in sql.take_html.all(self.hub.knowledge, marks=marks, **self.where)
                }
            yield from self.extract_pages({document: self._address(document) for document in batch}, converter)

    def _address(self, document: PendingDocument) -> str:
        return self._scope.address((document.location or b"").decode()) if self._scope.has_secrets else document.key

    def fetch(self, address: str) -> Fetched:
        """A document keeps its key wherever it is served from, since it is the crawl that follows redirects."""
        if (page := self._stored.pop(address, None)) is None:
            return replace(super().fetch(address), permanent_url=address)
        body, validators = page.html.encode(), Validators(digest=page.digest)
        return Fetched(address, address, False, body, "text/html; charset=utf-8", validators, page.used_credentials)


def _why_not_canonical(page: CrawledPage, walk: Walk) -> str | None:
    """A canonical link counts only if it names a page that is itself a document."""
    target = walk.reached.get(page.canonical) if page.canonical is not None else None
    if target is None or target.outcome != "read" or target.canonical in walk.reached:
        return None
    if number_of(target) in walk.copies or (target.place is not None and not walk.site.scope.includes(target.place)):
        return None
    # Some sites give every page the canonical link of their first one.
    is_start = number_of(target) == next(iter(walk.reached))
    is_other_path = (page.place or "").partition("?")[0] != target.place
    if is_start and is_other_path and page.text_digest != target.text_digest:
        return None
    return "its canonical link names another page"
