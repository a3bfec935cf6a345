"""Polling feeds into `feed_articles`."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from psycopg.types.json import Jsonb

from kh_core.base.errors import DocumentError
from kh_core.base.urls import normalise
from kh_core.catalog.sources.web import FeedsSource, OpmlSource
from kh_core.db.knowledge import feeds as sql
from kh_core.db.locks import corpus_lock
from kh_core.hub.hub import Hub
from kh_core.sources.web.secrets import Secrets
from kh_core.sources.web.subscriptions import Subscription, Subscriptions, waiting_since
from kh_core.web.feeds.entries import Entry
from kh_core.web.feeds.identity import Traits, assign_keys, traits_of
from kh_core.web.feeds.paging import Known, with_older_pages
from kh_core.web.feeds.parsing import Feed
from kh_core.web.feeds.polling import Polled, poll
from kh_core.web.fetch.fetcher import Fetcher

# A sensor has a minute, and has the sources to list afterwards.
_START_SECONDS = 10.0
_PAGING_SECONDS = 10.0
_SENSOR_TIMEOUT = timedelta(seconds=20)


PollResult = tuple[Subscription, Polled | DocumentError]


def poll_due(hub: Hub) -> int:
    """One tick's polls, over all sources at once. What it has no time for is first in line at the next."""
    start_by, web = time.monotonic() + _START_SECONDS, hub.catalog.web
    with Fetcher(web.model_copy(update={"timeout": min(web.timeout, _SENSOR_TIMEOUT)})) as fetcher:
        due = [
            feed
            for ref in hub.sources(lambda source: source.enabled)
            if isinstance(source := hub.source(ref), FeedsSource | OpmlSource)
            for feed in Subscriptions(hub, ref, source).due(fetcher, asked_for=False, start_by=start_by)
        ]
        return store(hub, ask(hub, sorted(due, key=waiting_since), fetcher, start_by))


def ask(
    hub: Hub, feeds: Sequence[Subscription], fetcher: Fetcher, start_by: float | None = None
) -> Iterator[PollResult]:
    """A first poll reads one page. Later ones go on through older pages until they meet what is stored."""
    for feed, outcome in poll({feed: (feed.url, feed.validators) for feed in feeds}, fetcher, start_by):
        since = feed.state and feed.state.caught_up_at
        if isinstance(outcome, Polled) and outcome.feed and outcome.feed.next_url and since:
            names, newest = sql.caught_up.one(hub.knowledge, since=since, retention=_retention(hub, feed), **feed.where)
            until = start_by and start_by + _PAGING_SECONDS
            whole, gap = with_older_pages(outcome.feed, feed.url, Known(set(names), newest), fetcher, until)
            yield feed, replace(outcome, feed=whole, gap=gap)
        else:
            yield feed, outcome


def store(hub: Hub, outcomes: Iterable[PollResult]) -> int:
    """A feed's entries commit with its ETag, so no ETag is ever ahead of them. Gives the number of feeds."""
    knowledge, quiet, count = hub.knowledge, [], 0
    try:
        for feed, outcome in outcomes:
            count += 1
            report, news = _report(feed, outcome), outcome.feed if isinstance(outcome, Polled) else None
            health_changed = report.get("error") != (feed.state.error if feed.state else None)
            if news is None and not health_changed:
                quiet.append(report)
                continue
            with corpus_lock(knowledge, feed.ref.dataset, shared=True):
                if (news and _store_news(hub, feed, news)) or health_changed:
                    sql.ask_for_listing.run(knowledge, **feed.where)
                sql.note_polls.run(knowledge, polls=Jsonb([report]))
    finally:
        if quiet:
            sql.note_polls.run(knowledge, polls=Jsonb(quiet))
    return count


def _report(feed: Subscription, outcome: Polled | DocumentError) -> dict[str, object]:
    """A gap that may yet be filled holds the validators back, so that the next poll tries again."""
    if isinstance(outcome, DocumentError):
        return feed.report(outcome)
    failure = feed.report(outcome.gap) if outcome.gap else {}
    return failure if outcome.gap and outcome.gap.transient else feed.report(outcome.validators) | failure


def _retention(hub: Hub, feed: Subscription) -> timedelta | None:
    return getattr(hub.source(feed.ref), "retention", None)


def _store_news(hub: Hub, feed: Subscription, news: Feed) -> int:
    """Gives the number of entries that were added, changed or deleted."""
    stored = _store_entries(hub, feed, news.entries) if news.entries else 0
    if not news.tombstones:
        return stored
    guids, dates = map(list, zip(*news.tombstones, strict=True))
    return stored + sql.delete_entries.run(hub.knowledge, guids=guids, dates=dates, **feed.where)


def _store_entries(hub: Hub, feed: Subscription, entries: list[Entry]) -> int:
    marker = hub.marker(feed.ref.dataset)
    titles: dict[bytes | None, str] = {hashlib.sha256(entry.title.encode()).digest(): entry.title for entry in entries}
    stored = {
        row.key: Traits.of(
            row.link, row.guid, titles.get(row.forgotten_title, row.title), row.html_digest, row.published_at
        )
        for row in sql.stored_entries.all(hub.knowledge, **feed.where)
    }
    hide = Secrets(hub, feed.ref.dataset).hide
    keyed = {hide(key): entry for key, entry in assign_keys(entries, feed.key, stored).items()}
    entries = list(keyed.values())
    hashes = [_input_hash(entry) for entry in entries]
    return sql.store_entries.run(
        hub.knowledge,
        keys=list(keyed),
        key_marks=[marker.url(key) for key in keyed],
        input_hashes=hashes,
        input_marks=[marker.input(input_hash) for input_hash in hashes],
        guids=[entry.guid for entry in entries],
        links=[entry.link for entry in entries],
        titles=[entry.title for entry in entries],
        authors=[entry.author for entry in entries],
        dates=[entry.published for entry in entries],
        htmls=[entry.html for entry in entries],
        html_digests=[traits_of(entry).text_digest for entry in entries],
        full_texts=[entry.is_full_text for entry in entries],
        place_marks=[marker.entry(feed.url_hash, key) for key in keyed],
        updates=[entry.updated for entry in entries],
        summaries=[entry.summary for entry in entries],
        categories=[Jsonb(entry.categories) for entry in entries],
        content_urls=[entry.content_url for entry in entries],
        retention=_retention(hub, feed),
        **feed.where,
    )


def _input_hash(entry: Entry) -> bytes:
    """Full text is known under any link. A summary stands for its page, which a new date may mean has changed."""
    address = entry.content_url or entry.link
    page = [] if entry.is_full_text or not address else [normalise(address), str(entry.updated)]
    return hashlib.sha256("\0".join([entry.title, entry.html, *page]).encode()).digest()
