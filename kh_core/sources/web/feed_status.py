"""The feeds that are failing, and what may be said of them where no address may be kept."""

import re
from collections import defaultdict

from kh_core.base.times import written
from kh_core.db.knowledge import source_status as sql
from kh_core.db.knowledge.source_status import FeedFailure
from kh_core.generations.health import Check
from kh_core.hub.hub import Hub, SourceRef

_MOST_NAMED = 10
# A stored error can quote a host or the feed's own text, so only these words of ours are taken from it.
_OUR_WORDS = re.compile(
    r"the site answered \d{3}|did not answer in time|could not be (reached|resolved)|is a private address"
    r"|redirects more than \d+ times|gave an empty answer|(XML|JSON|file) cannot be read|is cut short"
    r"|is larger than [\d.]+ MB|not an RSS, Atom, RDF or JSON feed|not a JSON Feed|not an OPML file"
)


def failing(hub: Hub) -> dict[SourceRef, list[FeedFailure]]:
    """The feeds whose last poll failed, for each source that has any."""
    found = defaultdict(list)
    for feed in sql.failing_feeds.all(hub.knowledge):
        found[SourceRef(feed.dataset, feed.source)].append(feed)
    return dict(found)


def describe(feeds: list[FeedFailure]) -> str:
    """Says why one source's feeds fail, naming each by its number in the inspector."""
    more = f" So do {len(feeds) - _MOST_NAMED:,} more." if len(feeds) > _MOST_NAMED else ""
    return " ".join(map(_describe, feeds[:_MOST_NAMED])) + more


def _describe(feed: FeedFailure) -> str:
    reason = found[0] if (found := _OUR_WORDS.search(feed.error)) else "the inspector says why"
    return f"Feed {feed.number} fails ({reason}), and its last success was {written(feed.succeeded_at)}."


def no_failing_feed(hub: Hub) -> Check:
    enabled = set(hub.sources(lambda source: source.enabled))
    found = {ref: feeds for ref, feeds in failing(hub).items() if ref in enabled}
    reasons = " ".join(f"{ref}: {describe(feeds)}" for ref, feeds in found.items())
    advice = f"{reasons} The inspector has the addresses: mend each, or take it out of its source."
    figures = {"failing_feeds": sum(map(len, found.values()))}
    return Check("no_failing_feed", not found, advice if found else "No feed is failing.", figures)
