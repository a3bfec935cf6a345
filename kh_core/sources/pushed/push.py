"""A source that documents and URLs are pushed to. Its listing is what `pushed_documents` holds."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kh_core.base.errors import DocumentError
from kh_core.base.keys import shown_key
from kh_core.base.urls import is_web_url, normalise
from kh_core.catalog.sources.rows import PushSource
from kh_core.convert import registry
from kh_core.db.knowledge import feeds as feeds_sql
from kh_core.db.knowledge import push_log as push_log_sql
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.pushed import renames, supplied
from kh_core.sources.reader import Entry, Extraction, Inspection, Outcome, Reader
from kh_core.sources.stored_text import stored_text

if TYPE_CHECKING:
    from kh_core.convert.converter import Converter

PAGE = b"page"
"""The location of a URL that was added, and is to be fetched."""
_BATCH = 2000
_SMALL = registry.MEGABYTE // 4


def is_url(key: str) -> bool:
    """Whether a key is a URL in its normal form, and so is withdrawn together with that URL in any source."""
    return key.startswith("http") and shown_key(key) == key and is_web_url(key) and normalise(key) == key


class PushReader(Reader):
    holds_only_copy = True
    workspace_origin = "the workspaces that it was pushed with"

    def __init__(self, hub: Hub, ref: SourceRef, source: PushSource) -> None:
        super().__init__(hub, ref)
        self.source = source
        self._page_readers: dict[bool, Reader] = {}
        self._first_use = threading.Lock()

    def is_url(self, key: str) -> bool:
        return is_url(key)

    def key_mark_under(self, name: SourceRef, key: str) -> bytes:
        """The key's mark under a name that the source has or has had."""
        return self.key_mark(key) if is_url(key) else self.marker.path(name.name, key)

    def place_mark(self, key: str) -> bytes | None:
        """A document that was put under a URL has a slot beside the page's, and is withdrawn with that URL too."""
        if not is_url(url := shown_key(key)):
            return None
        return self.marker.page(url) if url == key else self.marker.url(url)

    def entries(self) -> Iterator[Entry]:
        """A stamp starts with the input's hash."""
        if not self.dry_run:
            renames.follow(self, list(self.source.workspaces))
        knowledge, after = self.hub.knowledge, 0
        while rows := sql.next_pushed.all(knowledge, after=after, limit=_BATCH, **self.where):
            after = rows[-1].id
            for row in rows:
                workspaces = sorted({*self.source.workspaces, *row.workspaces})
                yield Entry(
                    row.key, row.stamp, row.converter, row.size, workspaces, None, None,
                    row.url or self.link_to(shown_key(row.key)), row.title, row.author, row.dated_at,
                    metadata=row.metadata,
                )  # fmt: skip
        for page in sql.added_pages.all(knowledge, **self.where):
            workspaces = sorted({*self.source.workspaces, *page.workspaces})
            yield Entry(page.key, page.stamp, page.converter, workspaces=workspaces, location=PAGE, url=page.url)

    def inspect(self, entry: ListedEntry) -> Inspection:
        return Inspection(bytes.fromhex((entry.stamp or "").partition(" ")[0]))

    def extract(self, documents: Sequence[PendingDocument], converter: "Converter") -> Iterator[Outcome]:
        """A document that has been pushed again since its listing waits for the next."""
        pushed = {self.key_mark(document.key): document for document in documents if document.location != PAGE}
        originals: list[tuple[PendingDocument, sql.Original]] = []
        for row in sql.originals.all(self.hub.knowledge, marks=list(pushed), small=_SMALL, source=self.ref.name):
            document = pushed[row.key_mark]
            if (row.input_hash, row.converter) == (document.input_hash, document.converter):
                if row.is_kept:
                    originals.append((document, row))
                else:
                    yield document, stored_text(self, document)
        for (document, key), result in supplied.convert(self, self._jobs(originals), converter):
            if isinstance(result, DocumentError):
                yield document, result
            else:
                yield document, Extraction(document.input_hash, key, result)
        if pages := [document for document in documents if document.location == PAGE]:
            yield from self._extract_pages(pages, converter)

    def _extract_pages(self, pages: list[PendingDocument], converter: "Converter") -> Iterator[Outcome]:
        marks = {page: self.key_mark(page.key) for page in pages}
        limited = set(sql.by_limited_callers.all(self.hub.knowledge, marks=list(marks.values()), source=self.ref.name))
        unread = len(pages)
        # The slot tells too, since a page that has just been deleted no longer has a writer.
        groups = defaultdict[bool, list[PendingDocument]](list)
        for page in pages:
            groups[marks[page] in limited or not is_url(page.key)].append(page)
        for is_limited, group in groups.items():
            for outcome in self._page_reader(is_limited).extract(group, converter):
                unread -= 1
                yield outcome
        if unread and not self.dry_run:  # a link led to a known page, which gains its workspaces at a listing
            feeds_sql.ask_for_listing.run(self.hub.knowledge, **self.where)

    def _jobs(
        self, rows: list[tuple[PendingDocument, sql.Original]]
    ) -> Iterator[tuple[tuple[PendingDocument, str], supplied.Content]]:
        """Large files are fetched one at a time. Each goes with the key of today's converter, which may be newer."""
        for document, row in rows:
            where = {"mark": row.key_mark, "input_hash": row.input_hash, "source": self.ref.name}
            if data := row.data or sql.data.first(self.hub.knowledge, **where):
                key = supplied.converter_of(self, row.name, row.title)
                yield (document, key), supplied.Content(row.name, row.title, data)

    def _page_reader(self, is_limited: bool) -> Reader:
        from kh_core.sources.pushed.added_pages import AddedPages, LimitedPages

        with self._first_use:
            if is_limited not in self._page_readers:
                hub, ref = self.hub, self.ref
                pages = LimitedPages(hub, ref, self.source.lend) if is_limited else AddedPages(hub, ref)
                pages.dry_run, pages.is_withdrawn = self.dry_run, self.is_withdrawn
                self._page_readers[is_limited] = pages
            return self._page_readers[is_limited]

    def forget_originals(self, documents: Sequence[int] | None) -> None:
        knowledge = self.hub.knowledge
        if documents is None:
            if push_log_sql.has_recovered.one(knowledge, **self.where):
                push_log_sql.attach_recovered.run(knowledge, **self.where)
            documents = sql.converted_originals.all(knowledge, transformed=bool(self.transforms), **self.where)
        sql.forget_pushed.run(knowledge, documents=list(documents))

    def close(self) -> None:
        for pages in self._page_readers.values():
            pages.close()
