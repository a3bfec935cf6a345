"""Sources that name pages: a list to watch, a file of pages to read once, or a sitemap."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, dataclass
from datetime import timedelta
from functools import cached_property
from uuid import UUID, uuid4

from kh_core.base.errors import DocumentError, HubError
from kh_core.base.urls import hosts_in_turn, is_web_url, normalise, without_secrets
from kh_core.catalog.sources.web import SitemapSource, UrlsSource
from kh_core.convert.converter import Converter
from kh_core.db.knowledge import web as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.db.knowledge.web import WatchedPage
from kh_core.db.queries import Statement
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Inspection, Outcome
from kh_core.sources.web.page_lists import listed_addresses, public_urls
from kh_core.sources.web.remote import RemoteReader, refuse_if_closed
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import Fetched, Validators
from kh_core.web.pages.sitemaps import walk_sitemap

_CHECKS_AT_ONCE = 200


@dataclass
class _Page:
    address: str
    url: str
    """The address less its secrets."""
    lastmod: str | None
    key: str
    known: WatchedPage
    version: UUID
    is_gone: bool
    error: str | None

    @property
    def validators(self) -> Validators:
        return Validators(self.known.etag, self.known.last_modified, self.known.digest)


class PagesReader(RemoteReader):
    """A listing asks only after pages that it has read before. New ones are left to the extraction stage, which
    commits as it goes."""

    shares_pages_within = timedelta(hours=1)

    def __init__(self, hub: Hub, ref: SourceRef, source: UrlsSource | SitemapSource) -> None:
        super().__init__(hub, ref, source.pullmd)
        self.source = source
        self._listed: dict[str, _Page] = {}

    def entries(self) -> Iterator[Entry]:
        named = self._named()
        self.hide_stored_secrets()
        for text in dict.fromkeys(without_secrets(text) for text in named if not is_web_url(text)):
            yield Entry(text, skipped="not an http or https URL")
        pages = self._pages(named)
        due = [page for page in pages if self._is_due(page)]
        closed = self.closed_pages(page.key for page in due)
        self._check([page for page in due if page.key not in closed])
        # Of several URLs that lead to one page, that which the document already has.
        for page in sorted(pages, key=lambda page: page.url != page.known.document_url):
            if not page.is_gone:
                self._listed.setdefault(page.key, page)
            else:
                self.notes.append(f"{without_secrets(page.url)} is left out: it answers 404 or 410.")
        for key, page in self._listed.items():
            if self.secrets.hide(page.address) != page.address:
                self.exposed[key] = normalise(page.address)
            stamp = None if page.error and page.known.is_sound else page.version.hex
            # A list is read again for its secrets. Those that a sitemap gave are kept where no reader sees them.
            is_kept = isinstance(self.source, SitemapSource) and page.address != page.url
            location = page.address.encode() if is_kept else None
            yield Entry(
                key, stamp, self.page_converter, workspaces=self.source.workspaces, location=location, url=page.url
            )

    def inspect(self, entry: ListedEntry) -> Inspection:
        page = self._listed[entry.key]
        if page.error and page.known.is_sound:
            raise DocumentError(page.error, transient=True)
        return Inspection(hashlib.sha256(page.version.bytes).digest())

    def place_mark(self, key: str) -> bytes:
        return self.marker.page(key)

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        def address(document: PendingDocument) -> str:
            url = document.page_url
            return document.location.decode() if document.location else self._addresses.get(url, url)

        return self.extract_pages({document: address(document) for document in documents}, converter)

    @cached_property
    def _addresses(self) -> dict[str, str]:
        """What to fetch for each document's URL."""
        listed = listed_addresses(self.hub, self.ref, self.source) if isinstance(self.source, UrlsSource) else []
        return {url: address for address, url in public_urls(self.hub, self.ref.dataset, listed).items()}

    def note_read(self, document: PendingDocument, validators: Validators) -> None:
        self._store(sql.note_read, mark=self.marker.url(normalise(document.page_url)), **asdict(validators))

    def _store(self, statement: Statement, **parameters: object) -> None:
        if not self.dry_run:
            statement.run(self.hub.knowledge, **self.where, **parameters)

    def _named(self) -> dict[str, str | None]:
        """Each URL that the source names, with its `lastmod`."""
        if isinstance(self.source, SitemapSource):
            return self._in_sitemap(self.source.sitemap)
        return dict.fromkeys(listed_addresses(self.hub, self.ref, self.source))

    def _in_sitemap(self, root: str) -> dict[str, str | None]:
        named: dict[str, str | None] = {}
        foreign: dict[str, DocumentError] = {}
        for address, sitemap in walk_sitemap(root, self.fetcher, self._get_sitemap):
            self.checkpoint()
            if not isinstance(sitemap, DocumentError):
                named |= sitemap.pages
                foreign |= sitemap.foreign
            elif address == root:
                problem = f"The sitemap of source {self.ref.name} cannot be read, so nothing was changed."
                raise HubError(problem, f"{self._shown(root)}: {sitemap}")
            else:
                self.could_not_list(f"The sitemap {self._shown(address)} cannot be read: {sitemap}.")
        for site, refusal in foreign.items():
            note = f"The pages on {site} are left out: {refusal}."
            if refusal.transient:
                self.could_not_list(note, under=site)
            else:
                self.notes.append(note)
        return named

    def _shown(self, address: str) -> str:
        return without_secrets(self.secrets.hide(address))

    def _get_sitemap(self, address: str) -> Fetched:
        key = normalise(address)
        refuse_if_closed(self.closed_pages([key]).get(key))
        try:
            return self.fetcher.get(address)
        except FetchError as error:
            self.note_refusal(key, error)
            raise

    def _pages(self, named: dict[str, str | None]) -> list[_Page]:
        urls = public_urls(self.hub, self.ref.dataset, named)
        addresses = {self.marker.url(normalise(url)): address for address, url in urls.items()}
        rows = sql.watched.all(self.hub.knowledge, marks=list(addresses), every=self.source.every, **self.where)
        known = {row.mark: row for row in rows}
        pages = [
            _Page(
                address,
                urls[address],
                named[address],
                row.to_key or normalise(urls[address]),
                row,
                row.version or uuid4(),
                bool(row.is_gone),
                row.error,
            )
            for mark, address in addresses.items()
            if not (row := known[mark]).is_blocked
        ]
        if new := [page for page in pages if page.known.version is None]:
            self._store(
                sql.watch,
                marks=[page.known.mark for page in new],
                versions=[page.version for page in new],
                lastmods=[page.lastmod for page in new],
            )
        if not self.problems:
            self._store(sql.unwatch_others, marks=list(addresses))
        return pages

    def _is_due(self, page: _Page) -> bool:
        known = page.known
        if known.version is None or (self.automatic and known.just_checked):
            return False
        if page.is_gone or page.error:
            return True
        if known.is_pending or (isinstance(self.source, UrlsSource) and isinstance(self.source.urls, str)):
            return False
        return page.lastmod is None or page.lastmod != known.lastmod or not known.is_sound or self._is_rendered(page)

    def _is_rendered(self, page: _Page) -> bool:
        """Its text can change while its body does not."""
        return page.known.is_rendered and self.pullmd_fetches

    def _check(self, pages: list[_Page]) -> None:
        waiting = hosts_in_turn(pages, lambda page: page.address)[::-1]
        asked: dict[Future[Fetched], _Page] = {}
        while waiting or asked:
            while waiting and len(asked) < _CHECKS_AT_ONCE:
                page = waiting.pop()
                asked[self.fetcher.submit(page.address, page.validators, obey_robots=True)] = page
            for future in wait(asked, 1, FIRST_COMPLETED).done:
                self._note_check(asked.pop(future), future)
            self.checkpoint()

    def _note_check(self, page: _Page, answer: Future[Fetched]) -> None:
        validators = page.validators
        try:
            fetched = self.known_as(answer.result(), page.address, page.url)
        except FetchError as error:
            # Being unreachable is no second 404, and no sign that a removed page is back.
            page.is_gone = error.gone or (page.is_gone and not page.known.is_document)
            page.error = error.reason
            self.note_refusal(page.key, error)
            if self.leaves_to_pullmd(error):
                page.version, page.is_gone, page.error = uuid4(), False, None
        else:
            if not fetched.unchanged or normalise(fetched.permanent_url) != page.key or self._is_rendered(page):
                page.version = uuid4()
            validators, page.is_gone, page.error = fetched.validators, False, None
        self._store(
            sql.note_check, mark=page.known.mark, version=page.version, lastmod=page.lastmod, is_gone=page.is_gone,
            error=page.error, **asdict(validators),
        )  # fmt: skip
