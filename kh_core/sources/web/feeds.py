"""Sources of feeds, named one by one or in an OPML file. Their listing is what polls have stored."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape

from kh_core.base.errors import DocumentError, HubError
from kh_core.base.urls import normalise, split_secrets
from kh_core.catalog.sources.web import FeedsSource, OpmlSource
from kh_core.convert.converter import Converter
from kh_core.db.knowledge import feeds as sql
from kh_core.db.knowledge import supplied as supplied_sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.feeds import Article, ListedArticle
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub, SourceRef
from kh_core.records import brake
from kh_core.sources.reader import FEED_TEXT, SUMMARY, Entry, Extraction, Inspection, Outcome
from kh_core.sources.stored_text import stored_text
from kh_core.sources.web import feed_polls
from kh_core.sources.web.feed_keeping import Keeper
from kh_core.sources.web.remote import RemoteReader
from kh_core.sources.web.subscriptions import Subscriptions, hash_of
from kh_core.web.fetch.fetcher import Fetched
from kh_core.web.pages.articles import FROM_ENTRY, convert_entry, entry_with_page, page_to_fetch
from kh_core.web.pages.routing import refuse_front_page

ENTRY_CONVERTER = "entry/3"
_SHORTEST_COMMENT = 40


class FeedsReader(RemoteReader):
    is_window = holds_only_copy = True

    def __init__(self, hub: Hub, ref: SourceRef, source: FeedsSource | OpmlSource) -> None:
        super().__init__(hub, ref, source.pullmd)
        self.source = source
        self._listed: dict[str, ListedArticle] = {}
        self._unstored: dict[int, Article] = {}
        self._unlisted: dict[int, bytes] = {}
        """The inputs of the entries that are no document."""

    def entries(self) -> Iterator[Entry]:
        """An automatic listing asks no site: the feed sensor has done that."""
        knowledge = self.hub.knowledge
        polls = iter(()) if self.automatic else self._poll()
        if self.dry_run:
            outcomes = list(polls)
            with knowledge.transaction(force_rollback=True):
                sql.register.run(knowledge, **self.where)
                feed_polls.store(self.hub, outcomes)
                self._list()
                self._unstored = self._articles([row.id for row in self._listed.values()])
        else:
            feed_polls.store(self.hub, polls)
            self.hide_stored_secrets()
            self._list()
        moved = self._moved_feeds()
        for key, row in sorted(self._listed.items(), key=lambda item: item[1].id):
            given = None if row.is_subscribed else moved.get(row.url_hash)
            converter = ENTRY_CONVERTER + ("" if row.is_full_text else self.chosen_options)
            yield Entry(
                key, None if row.left_out else row.input_hash.hex(), converter, row.size,
                [name for name in self.source.workspaces if given is None or name in given],
                skipped=row.left_out, location=row.id.to_bytes(8), url=_url_of(row),
                title=row.title or None, author=row.author, dated_at=row.published_at, metadata=_metadata_of(row),
            )  # fmt: skip

    def _moved_feeds(self) -> dict[bytes, list[str]]:
        """The workspaces of other sources' feeds. The entries that such a feed left here keep no others."""
        sources = self.hub.datasets[self.ref.dataset].sources.values()
        return {
            hash_of(url): each.workspaces for each in sources if isinstance(each, FeedsSource) for url in each.feeds
        }

    def place_mark(self, key: str) -> bytes:
        return self.marker.entry(self._listed[key].url_hash, self._listed[key].key)

    def other_marks(self, key: str) -> list[bytes]:
        row = self._listed[key]
        return super().other_marks(key) + ([] if row.is_full_text else [self.marker.page(row.key)])

    def _poll(self) -> Iterator[feed_polls.PollResult]:
        subscriptions = Subscriptions(self.hub, self.ref, self.source, self.dry_run)
        due = subscriptions.due(self.fetcher, asked_for=True)
        if subscriptions.opml_error and not due:
            problem = f"The OPML file of source {self.ref.name} cannot be read, so nothing was changed."
            raise HubError(problem, subscriptions.opml_error.reason)
        for outcome in feed_polls.ask(self.hub, due, self.fetcher):
            yield outcome
            self.checkpoint()

    def _list(self) -> None:
        knowledge = self.hub.knowledge
        for feed in sql.failing.all(knowledge, **self.where):
            report = self.could_not_list if feed.all_fail else self.notes.append
            report(f"The feed {feed.label} is failing: {feed.error}.")
        keeper = Keeper(self, self.source.keep)
        keeper.prepare()
        with corpus_lock(knowledge, self.ref.dataset):
            sql.expire_entries.run(knowledge, retention=self.source.retention, **self.where)
            keeper.judge()
            rows = sql.listing.all(knowledge, **self.where)
            self._listed = dict(_documents([row for row in rows if not row.left_out]))
            wanted = {row.id for row in self._listed.values()}
            self._unlisted = {row.id: row.input_hash for row in rows if row.id not in wanted}
            for row in rows:
                self._listed.setdefault(row.key, row)
            for key, row in self._listed.items():
                if row.link and self.secrets.hide(row.link) != row.link:
                    self.exposed[key] = normalise(row.link)
            left_out = [key for key, row in self._listed.items() if row.left_out]
            hidden = sql.leave_out.run(knowledge, keys=left_out, **self.where) if left_out else 0
            if sql.release_unlisted.run(knowledge, keys=list(self._listed), **self.where) or hidden:
                brake.apply(self.hub, self.ref)  # before a run that is under way can remove them

    def forget_originals(self, documents: Sequence[int] | None) -> None:
        """Without transforms, entries are kept so that they can be converted again."""
        if self.transforms:
            unlisted = {"unlisted": list(self._unlisted), "unlisted_inputs": list(self._unlisted.values())}
            supplied_sql.forget_entries.run(self.hub.knowledge, documents=documents, **unlisted, **self.where)

    def _articles(self, ids: list[int]) -> dict[int, Article]:
        return {row.id: row for row in sql.articles.all(self.hub.knowledge, ids=ids)}

    def inspect(self, entry: ListedEntry) -> Inspection:
        return Inspection(bytes.fromhex(entry.stamp or ""))

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        articles = self._unstored or self._articles([_article_id(document) for document in documents])
        summaries: dict[PendingDocument, str] = {}
        stand_ins: dict[PendingDocument, Extraction] = {}
        for document in documents:
            if (article := articles.get(_article_id(document))) is None:
                continue  # withdrawn or expired since it was listed
            address = page_to_fetch(article.key, article.link, article.content_url, article.is_full_text)
            stored = stored_text(self, document) if article.is_forgotten else None
            if stored and not (address and (isinstance(stored, DocumentError) or stored.fidelity == SUMMARY)):
                yield document, stored
            elif address:
                summaries[document] = address
                if isinstance(stored, Extraction):  # until its page can be had, the stored summary stands in
                    stand_ins[document] = replace(stored, retry=True)
                    summary = stored.converted.markdown.removeprefix(f"# {article.title}")
                    articles[article.id] = article._replace(html=escape(summary))
            else:
                yield document, self._safe(_from_feed(article, FEED_TEXT))

        for document, result in self.extract_pages(summaries, converter):
            serves_better = document.conversion_id is not None and (self.dry_run or document.fidelity > SUMMARY)
            article = articles[_article_id(document)]
            if isinstance(result, Extraction):
                yield document, self._safe(_with_own_words(article, result))
            elif serves_better:
                yield document, result
            else:
                yield document, stand_ins.get(document) or self._safe(_from_feed(article, SUMMARY, result))

    def _safe(self, result: Extraction | DocumentError) -> Extraction | DocumentError:
        if isinstance(result, DocumentError):
            return result
        return replace(result, converted=self.with_safe_links(result.converted))

    def fetch(self, address: str) -> Fetched:
        page = super().fetch(address)
        refuse_front_page(page, address)
        return page


def _documents(rows: Sequence[ListedArticle]) -> Iterator[tuple[str, ListedArticle]]:
    """Gives each key to its first entry, and a key of its own to any other that has something else to say."""
    by_key = defaultdict[str, list[ListedArticle]](list)
    for row in rows:
        by_key[row.key].append(row)
    for key, same in by_key.items():
        # A feed whose address has changed gives its entries again, and from then on edits only those.
        current = {row.title_digest for row in same if row.is_subscribed}
        first, *others = (row for row in same if row.is_subscribed or row.title_digest not in current)
        yield key, first
        said = {first.html_digest}
        for row in others:
            is_more_than_a_teaser = (
                first.is_full_text or row.is_full_text or max(first.size, row.size) >= _SHORTEST_COMMENT
            )
            if row.html_digest not in said and is_more_than_a_teaser:
                said.add(row.html_digest)
                yield f"{key}#feed-{hashlib.sha256(row.url_hash + row.key_mark).hexdigest()[:12]}", row


def _with_own_words(article: Article, page: Extraction) -> Extraction | DocumentError:
    chosen = entry_with_page(article.title, article.html, page.converted, article.link)
    if isinstance(chosen, DocumentError):
        return chosen
    if chosen.method == FROM_ENTRY:
        return Extraction(article.input_hash, ENTRY_CONVERTER, chosen, FEED_TEXT)
    return page if chosen is page.converted else replace(page, converter=ENTRY_CONVERTER, converted=chosen)


def _url_of(row: ListedArticle) -> str | None:
    """The link as it was given, less its secrets. Only the key hides a secret that has since been changed."""
    return row.link and (row.key if "kh_id=" in row.key else split_secrets(row.link)[0])


def _metadata_of(row: ListedArticle) -> dict[str, object] | None:
    fields = {"author": row.author, "categories": row.categories}
    return {name: value for name, value in fields.items() if value} or None


def _article_id(document: PendingDocument) -> int:
    return int.from_bytes(document.location or b"")


def _from_feed(article: Article, fidelity: int, page_error: DocumentError | None = None) -> Extraction | DocumentError:
    if isinstance(converted := convert_entry(article.title, article.html, page_error, article.link), DocumentError):
        return converted
    return Extraction(article.input_hash, ENTRY_CONVERTER, converted, fidelity, retry=page_error is not None)
