"""Fills the gap between two polls from a feed's older pages: RFC 5005's `next` and `prev-archive`, or `next_url`."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime

from kh_core.base.errors import DocumentError
from kh_core.base.urls import normalise, with_login
from kh_core.web.feeds.entries import Entry
from kh_core.web.feeds.parsing import Feed
from kh_core.web.feeds.polling import feed_in
from kh_core.web.feeds.tombstones import surviving
from kh_core.web.fetch.errors import NotAsked
from kh_core.web.fetch.fetcher import Fetcher

MAX_PAGES = 100


@dataclass(frozen=True)
class Known:
    """What earlier polls have read without a gap."""

    names: Set[str]
    """Each entry's GUID, or else its link or its title."""
    newest: datetime | None

    def is_reached_by(self, entries: list[Entry]) -> bool:
        """Dates go first, since a pinned or edited entry is known and yet stands ahead of the gap."""
        last = entries[-1].latest if entries else None
        if last and self.newest and last != self.newest:
            return last < self.newest
        return any((entry.guid or entry.link or entry.title) in self.names for entry in entries)


def with_older_pages(
    feed: Feed, address: str, known: Known, fetcher: Fetcher, start_by: float | None
) -> tuple[Feed, DocumentError | None]:
    """Adds pages to the feed until one reaches what is known, and says why if it had to stop short of that."""
    entries, tombstones = list(feed.entries), list(feed.tombstones)
    page, seen, problem = feed, {normalise(address)}, None
    try:
        while page.next_url and normalise(page.next_url) not in seen and not known.is_reached_by(page.entries):
            if len(seen) > MAX_PAGES:
                raise DocumentError(f"there are more than {MAX_PAGES}")
            seen.add(normalise(page.next_url))
            page = feed_in(fetcher.submit(with_login(page.next_url, address), start_by=start_by).result(), fetcher)
            # An entry that is on two pages was edited, or was pushed along while we read.
            newer = {(entry.guid, entry.link) for entry in entries if entry.guid}
            entries += [entry for entry in page.entries if (entry.guid, entry.link) not in newer]
            tombstones += page.tombstones
    except DocumentError as error:
        is_late = isinstance(error, NotAsked) and not error.retry_after
        cause = "there was no time, so run `kh ingest`" if is_late else error.reason
        problem = DocumentError(f"its older pages were not all read: {cause}", error.transient)
    return Feed(surviving(entries, tombstones), tombstones), problem
