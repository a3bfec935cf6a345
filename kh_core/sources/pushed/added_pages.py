"""The URLs that were added to a push source, which are read as any other page is."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from kh_core.convert.converter import Converter
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.sources.reader import Entry, Inspection, Outcome
from kh_core.sources.web.remote import RemoteReader


class AddedPages(RemoteReader):
    """It only converts them. The push source's own reader lists them."""

    shares_pages_within = timedelta(hours=1)

    def entries(self) -> Iterator[Entry]:
        raise NotImplementedError

    def inspect(self, entry: ListedEntry) -> Inspection:
        raise NotImplementedError

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        return self.extract_pages({document: document.page_url for document in documents}, converter)
