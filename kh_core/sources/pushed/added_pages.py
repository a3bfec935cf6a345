"""The URLs that were added to a push source, which its next sync fetches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from kh_core.base.errors import DocumentError
from kh_core.base.keys import shown_key
from kh_core.base.urls import normalise
from kh_core.catalog.web import Lend
from kh_core.convert.converter import Converter
from kh_core.db.knowledge import sources as sources_sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Extraction, Inspection, Outcome
from kh_core.sources.web.remote import RemoteReader
from kh_core.web.fetch.fetcher import Fetched


class AddedPages(RemoteReader):
    """It only converts them. The push source's own reader lists them."""

    shares_pages_within = timedelta(hours=1)

    def entries(self) -> Iterator[Entry]:
        raise NotImplementedError

    def inspect(self, entry: ListedEntry) -> Inspection:
        raise NotImplementedError

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        return self.extract_pages({document: document.page_url for document in documents}, converter)


class LimitedPages(AddedPages):
    """Those that limited callers added. They are fetched with only what the source lends, and never shared."""

    private_hosts_setting = "`lend.private_hosts` of its source"

    def __init__(self, hub: Hub, ref: SourceRef, lend: Lend) -> None:
        super().__init__(hub, ref, web=lend.of(hub.catalog.web))

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        for document, result in self._fetch_and_convert({each: _address(each) for each in documents}, converter):
            if isinstance(result, Extraction):
                # Under this name it is no reading of the page, which other sources would take for their own.
                result = replace(result, input_hash=document.input_hash, converter=f"limited-{result.converter}")
            yield document, result

    def fetch(self, address: str) -> Fetched:
        page = super().fetch(address)
        marks = [
            mark(normalise(url))
            for url in (page.url, page.permanent_url)
            for mark in (self.marker.url, self.marker.page)
        ]
        if sources_sql.blocked.all(
            self.hub.knowledge, marks=[*marks, self.marker.input(page.validators.digest or b"")]
        ):
            raise DocumentError("it leads to a page that has been withdrawn")
        return page

    def known_as(self, page: Fetched, address: str, url: str) -> Fetched:
        return super().known_as(page, address, address)

    def follow_redirect(self, document: PendingDocument, permanent_url: str) -> bool:
        """It keeps its key, since another document may be under the one that it leads to."""
        return True


def _address(document: PendingDocument) -> str:
    """The URL as it was added, unless a transform has changed or removed that."""
    key = shown_key(document.key)
    return document.url if document.url and normalise(document.url) == key else key
