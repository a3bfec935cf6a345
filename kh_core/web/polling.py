"""Many feeds, fetched at once and parsed only where they have changed."""

from collections.abc import Iterator, Mapping
from concurrent.futures import as_completed
from dataclasses import dataclass

from kh_core.errors import DocumentError
from kh_core.web.bodies import unpacked
from kh_core.web.entries import Entry
from kh_core.web.errors import NotAsked
from kh_core.web.feeds import parse_feed
from kh_core.web.fetcher import Fetcher, Validators


@dataclass(frozen=True)
class Polled:
    validators: Validators
    entries: list[Entry] | None
    """None if the feed has not changed."""


def poll(
    feeds: Mapping[str, Validators], fetcher: Fetcher, start_by: float | None = None
) -> Iterator[tuple[str, Polled | DocumentError]]:
    """Each feed's URL with its outcome, as it arrives. One whose turn does not come by `start_by` is left out."""
    urls = {fetcher.submit(url, known, start_by=start_by): url for url, known in feeds.items()}
    for future in as_completed(urls):
        url = urls.pop(future)
        try:
            feed = future.result()
            body = None if feed.unchanged else unpacked(feed.body, fetcher.web.max_body_mb)
            entries = None if body is None else parse_feed(body, feed.url, feed.content_type)
        except DocumentError as error:
            if not isinstance(error, NotAsked) or error.retry_after:
                yield url, error
        else:
            yield url, Polled(feed.validators, entries)
