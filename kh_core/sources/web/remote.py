"""What the remote kinds of source share: turning the pages of their documents into Markdown."""

import hashlib
import threading
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

from kh_core.base import progress
from kh_core.base.errors import DocumentError, NothingToRead
from kh_core.base.urls import hosts_in_turn, normalise, split_secrets
from kh_core.catalog.file import Raw
from kh_core.catalog.sources import KINDS
from kh_core.catalog.web import PullMDOptions, Web
from kh_core.chunk.links import without_targets
from kh_core.convert.converter import Converter
from kh_core.convert.repaging import repaged
from kh_core.convert.result import Converted
from kh_core.db.knowledge import pullmd as pullmd_sql
from kh_core.db.knowledge import web as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.locks import claim, corpus_lock
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import faults
from kh_core.sources.reader import SUMMARY, Extraction, Outcome, Reader
from kh_core.sources.stored_text import extraction_of
from kh_core.sources.web import redirects
from kh_core.sources.web.secrets import Secrets
from kh_core.web.fetch.addresses import HUB_SETTING
from kh_core.web.fetch.errors import FetchError
from kh_core.web.fetch.fetcher import Fetched, Fetcher, Forbidden, Validators
from kh_core.web.pages.articles import FROM_ENTRY, FROM_PAGE
from kh_core.web.pages.pullmd import RENDERED, PullMDClient, PullMDUnavailable, may_fetch
from kh_core.web.pages.routing import PageConverter

PAGE_CONVERTER = "page/3"
PULLMD_FAULT = "pullmd"

_THREADS = 12


def refuse_if_closed(until: datetime | None) -> None:
    if until:
        raise FetchError(f"the site asked not to be called until {until.astimezone(UTC):%F %H:%M} UTC", True)


def _is_private(address: str, url: str) -> bool:
    return bool(split_secrets(address)[1]) or normalise(address) != normalise(url)


class RemoteReader(Reader):
    keys_are_urls = True
    shares_pages_within: timedelta | None = None
    """How old another source's reading of a page may be and still be taken over."""
    private_hosts_setting = HUB_SETTING

    def __init__(self, hub: Hub, ref: SourceRef, options: PullMDOptions | None = None, web: Web | None = None) -> None:
        super().__init__(hub, ref)
        web = web or hub.catalog.web
        self._options, service = options or PullMDOptions(), web.pullmd
        self.pullmd_fetches = service is not None and service.send == "url"
        chosen = self._options.model_dump(exclude_defaults=True) if service else {}
        self.chosen_options = "".join(f" {name}={value}" for name, value in chosen.items())
        """What ends a converter's name, so that a change of options has the pages read again."""
        self.page_converter = PAGE_CONVERTER + self.chosen_options
        self.secrets = Secrets(hub, ref.dataset)
        self.exposed: dict[str, str] = {}
        """For each listed key that hides a secret, the key that it would be otherwise."""
        self._held = ExitStack()
        self.fetcher = self._held.enter_context(Fetcher(web, setting=self.private_hosts_setting))
        self._outage: PullMDUnavailable | None = None
        self._thread = threading.local()

    def close(self) -> None:
        self._release_claims()
        self._held.close()

    def covers(self, key: str) -> bool:
        return False

    def origin(self, settings: Raw) -> str | None:
        """A URL is the same document in every source."""
        return "" if any(KINDS[key].sensor != "source" for key in settings if key in KINDS) else None

    def other_marks(self, key: str) -> list[bytes]:
        return [self.marker.url(self.exposed[key])] if key in self.exposed else []

    def hide_stored_secrets(self) -> None:
        """Documents that were stored before part of their address was known for a secret move to their new keys."""
        if self.secrets and not self.dry_run:
            with corpus_lock(self.hub.knowledge, self.ref.dataset):
                for document, key, url in sql.addresses.all(self.hub.knowledge, **self.where):
                    if (hidden := self.secrets.hide(key)) != key:
                        move = {"key": hidden, "mark": self.marker.url(hidden), "url": url and self.secrets.hide(url)}
                        sql.hide_secret.run(self.hub.knowledge, document=document, old_key=key, **move, **self.where)

    def fetch(self, address: str) -> Fetched:
        return self.fetcher.get_page(address)

    def leaves_to_pullmd(self, error: DocumentError) -> bool:
        """Whether PullMD is to be asked for a page that we could not fetch."""
        if not isinstance(error, Forbidden) or self.secrets.hide(error.page.url) != error.page.url:
            return False
        return may_fetch(self.fetcher.web.pullmd, error.page)

    def known_as(self, page: Fetched, address: str, url: str) -> Fetched:
        """A page whose address holds one of the catalog's secrets keeps its URL, and goes to no other service."""
        reached = self.secrets.hide(page.url)
        if normalise(address) == normalise(url) and reached == page.url:
            return page
        return replace(page, url=reached, permanent_url=url, used_credentials=True)

    def follow_redirect(self, document: PendingDocument, permanent_url: str) -> bool:
        """Says whether the document is still wanted."""
        return redirects.follow(self.hub, self.ref, document, permanent_url)

    def note_read(self, document: PendingDocument, validators: Validators) -> None:
        """Told of each body that a document was converted from."""

    def closed_pages(self, keys: Iterable[str]) -> dict[str, datetime]:
        """Those pages whose Retry-After still holds, and until when."""
        marked = {self.marker.url(key): key for key in keys}
        return {marked[mark]: until for mark, until in sql.closed.all(self.hub.knowledge, marks=list(marked))}

    def note_refusal(self, key: str, error: DocumentError) -> None:
        if isinstance(error, FetchError) and error.retry_after and not self.dry_run:
            sql.note_closed.run(self.hub.knowledge, mark=self.marker.url(key), seconds=error.retry_after)

    @cached_property
    def _pullmd(self) -> PullMDClient | None:
        settings = self.fetcher.web.pullmd
        return self._held.enter_context(self.hub.services.pullmd(settings)) if settings else None

    def extract_pages(self, addresses: Mapping[PendingDocument, str], converter: Converter) -> Iterator[Outcome]:
        """Reads each document's page from its address, which may hold a secret that the document does not.

        A document that has to wait for PullMD is left out, and so stays pending while the others go on.
        """
        documents = list(addresses)
        self._claim(documents)
        shared = self._read_elsewhere([d for d in documents if not _is_private(addresses[d], d.page_url)])
        for document in documents:
            if extraction := shared.get(document.key):
                self.note_read(document, Validators(digest=extraction.input_hash))
                yield document, extraction
        if unread := {document: addresses[document] for document in documents if document.key not in shared}:
            yield from self._fetch_and_convert(unread, converter)

    def _claim(self, documents: Sequence[PendingDocument]) -> None:
        """Waits for any other source's run that is reading the same pages. The claims are kept until this thread's
        next batch, by when its results are stored for the other to find."""
        self._release_claims()
        parts = sorted({zlib.crc32(self.marker.url(document.key)) % 2**31 for document in documents})
        self._thread.claims = claims = ExitStack()
        claims.enter_context(claim(self.hub.knowledge, f"pages/{self.ref.dataset}", parts, wait=True))

    def _release_claims(self) -> None:
        getattr(self._thread, "claims", ExitStack()).close()

    def _read_elsewhere(self, documents: Sequence[PendingDocument]) -> dict[str, Extraction]:
        marks = [self.marker.url(document.key) for document in documents if self._lacks_page(document)]
        rows = sql.read_elsewhere.all(
            self.hub.knowledge, marks=marks, source=self.ref.name, converter=self.page_converter,
            within=self.shares_pages_within,
        )  # fmt: skip
        return {row.key: extraction_of(row) for row in rows}

    def _lacks_page(self, document: PendingDocument) -> bool:
        """It has never read its page itself, though publication may have lent it another source's text."""
        return document.conversion_id is None or (not self.dry_run and document.fidelity <= SUMMARY)

    def _fetch_and_convert(self, documents: Mapping[PendingDocument, str], converter: Converter) -> Iterator[Outcome]:
        pages = PageConverter(self.fetcher, converter, self._pullmd, self._options, self.is_withdrawn)
        closed = self.closed_pages(document.key for document in documents)
        shares: dict[PendingDocument, str] = {}

        def read(document: PendingDocument) -> tuple[Fetched, Converted | NothingToRead]:
            refuse_if_closed(closed.get(document.key))
            page = self.known_as(self.fetch(documents[document]), documents[document], document.page_url)
            try:
                return page, pages.convert(page, partial(shares.__setitem__, document))
            except NothingToRead as blank:
                return page, blank

        pool = ThreadPoolExecutor(_THREADS)
        try:
            in_turn = hosts_in_turn(documents, lambda document: document.page_url)
            started = {pool.submit(read, document): document for document in in_turn}
            for future in as_completed(started):
                document = started.pop(future)
                self._note_share(document, shares.pop(document, None))
                try:
                    page, converted = future.result()
                except PullMDUnavailable as outage:
                    self._report(outage)
                except DocumentError as error:
                    self.note_refusal(document.key, error)
                    yield document, error
                else:
                    self.note_read(document, page.validators)
                    if isinstance(converted, NothingToRead):
                        yield document, converted
                        continue
                    if "pullmd_share_id" in converted.metadata and not (self.dry_run or self._outage):
                        faults.clear(self.hub, PULLMD_FAULT)
                    if self.dry_run or self.follow_redirect(document, page.permanent_url):
                        is_private = _is_private(documents[document], document.page_url)
                        yield document, self._extraction(page, converted, is_private)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for document, share in list(shares.items()):
                self._note_share(document, share)

    def _extraction(self, page: Fetched, converted: Converted, is_private: bool) -> Extraction:
        """What a secret address gave is no other source's reading of the page.

        The body of a rendered page is a shell, which says nothing of its text and which other pages share.
        """
        converted = self.with_safe_links(converted)
        name = f"private-{self.page_converter}" if is_private else self.page_converter
        if converted.metadata.pop(RENDERED, False):
            return Extraction(hashlib.sha256(converted.markdown.encode()).digest(), f"{name} rendered", converted)
        return Extraction(page.validators.digest or b"", name, converted)

    def with_safe_links(self, converted: Converted) -> Converted:
        """A site may repeat a secret in its links. And a withdrawn text stays known wherever its links come to lead."""
        markdown, pages = self.secrets.hide_in(converted.markdown), converted.pages
        if markdown != converted.markdown:
            pages = repaged(pages, converted.markdown, markdown)
        words = without_targets(markdown) if converted.method in (FROM_PAGE, FROM_ENTRY) else markdown
        own_hash = converted.own_hash if words == markdown else hashlib.sha256(words.encode()).digest()
        return replace(converted, markdown=markdown, pages=pages, own_hash=own_hash)

    def _note_share(self, document: PendingDocument, share: str | None) -> None:
        """Remembers PullMD's copy of a page, so that a withdrawal can delete it."""
        if share and not self.dry_run:
            with corpus_lock(self.hub.knowledge, self.ref.dataset, shared=True):
                mark = self.marker.url(document.key)
                pullmd_sql.note_share.run(self.hub.knowledge, share=share, mark=mark, document=document.id)

    def _report(self, outage: PullMDUnavailable) -> None:
        if self._outage is None:
            self._outage = outage
            progress.say(str(outage))
            if not self.dry_run:
                faults.raise_(self.hub, PULLMD_FAULT, "Pages are waiting for PullMD", str(outage))
