"""What is known of a site's pages and the links between them. It is stored as a crawl goes, so that one can resume."""

import time
from collections.abc import Iterable
from datetime import timedelta

from kh_core.db.knowledge import crawl as sql
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.crawl import CrawledPage
from kh_core.db.locks import corpus_lock
from kh_core.sources.web.remote import RemoteReader
from kh_core.web.pages.scope import Scope

_SAVE_SECONDS = 1.0
_STORED_FIELDS = CrawledPage._fields.index("is_document")


def number_of(page: CrawledPage) -> int:
    """What the links to a page are stored as."""
    return int.from_bytes(page.key_mark[:8], signed=True)


class SiteMap:
    def __init__(self, reader: RemoteReader, scope: Scope, every: timedelta) -> None:
        self.scope, self._reader, self._knowledge = scope, reader, reader.hub.knowledge
        self._blocked = frozenset(sources_sql.all_blocked.all(self._knowledge))
        self.stored = {
            number_of(page): page
            for page in sql.pages.all(self._knowledge, every=every, **reader.where)
            if page.place is None or (scope.admits(page.place) and scope.key(page.place) == page.key)
        }
        """The pages that have a row, or are about to."""
        self._by_url: dict[str, CrawledPage | None] = {}
        self._unsaved: dict[int, str | None] = {}
        self._saved_at = time.monotonic()

    def at(self, place: str) -> CrawledPage:
        """The page in a place, as it was last seen."""
        key, marker = self.scope.key(place), self._reader.marker
        page = CrawledPage(marker.url(key), marker.page(key), key, place)
        if not self._blocked.isdisjoint((page.key_mark, page.page_mark)):
            page = page._replace(key=None, place=None)
        return self.stored.get(number_of(page), page)

    def linked(self, urls: Iterable[str]) -> dict[int, CrawledPage]:
        """Those of the URLs' pages that are in scope, by their numbers."""
        pages = {}
        for url in urls:
            if url not in self._by_url:
                place = self.scope.place_of(url)
                self._by_url[url] = None if place is None else self.at(place)
            if page := self._by_url[url]:
                pages[number_of(page)] = page
        return pages

    def note(self, page: CrawledPage, html: str | None = None) -> None:
        is_withdrawn_content = page.digest and self._reader.marker.input(page.digest) in self._blocked
        self.stored[number_of(page)] = page
        self._unsaved[number_of(page)] = None if is_withdrawn_content else html

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        unsaved, self._unsaved, self._saved_at = self._unsaved, {}, time.monotonic()
        if unsaved and not self._reader.dry_run:
            sql.prepare.run(self._knowledge)
            with corpus_lock(self._knowledge, self._reader.ref.dataset, shared=True):
                rows = ((*self.stored[number][:_STORED_FIELDS], html) for number, html in unsaved.items())
                sql.copy_crawled.load(self._knowledge, rows)
                sql.blank_withdrawn.run(self._knowledge)
                sql.store.run(self._knowledge, **self._reader.where)

    def finish(self, reached: Iterable[CrawledPage], documents: Iterable[CrawledPage]) -> None:
        if not self._reader.dry_run:
            where = self._reader.where
            with corpus_lock(self._knowledge, self._reader.ref.dataset, shared=True):
                sql.forget_unreached.run(self._knowledge, reached=[page.key_mark for page in reached], **where)
                sql.finish.run(self._knowledge, documents=[page.key_mark for page in documents], **where)
