"""Many feeds, fetched at once and parsed only where they have changed."""

from collections.abc import Iterator, Mapping
from concurrent.futures import as_completed
from dataclasses import dataclass
from typing import TypeVar

from kh_core.base.errors import DocumentError
from kh_core.web.feeds.parsing import Feed, read_feed
from kh_core.web.fetch.bodies import unpacked
from kh_core.web.fetch.errors import NotAsked
from kh_core.web.fetch.fetcher import Fetched, Fetcher, Validators

Name = TypeVar("Name")


@dataclass(frozen=True)
class Polled:
    validators: Validators
    feed: Feed | None
    """None if it has not changed."""
    gap: DocumentError | None = None
    """Why the entries between this poll and the last could not all be read."""


def poll(
    feeds: Mapping[Name, tuple[str, Validators]], fetcher: Fetcher, start_by: float | None = None
) -> Iterator[tuple[Name, Polled | DocumentError]]:
    """Each feed with its outcome, as it arrives. One whose turn does not come by `start_by` is left out."""
    asked = {fetcher.submit(url, known, start_by=start_by): name for name, (url, known) in feeds.items()}
    for future in as_completed(asked):
        name = asked.pop(future)
        try:
            answer = future.result()
            feed = None if answer.unchanged else feed_in(answer, fetcher)
        except DocumentError as error:
            if not isinstance(error, NotAsked) or error.retry_after:
                yield name, error
        else:
            yield name, Polled(answer.validators, feed)


def feed_in(answer: Fetched, fetcher: Fetcher) -> Feed:
    return read_feed(unpacked(answer.body, fetcher.web.max_body_mb), answer.url, answer.content_type)
