"""The feeds that a source subscribes to, and which of them are due."""

import hashlib
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from kh_core.base.errors import DocumentError
from kh_core.base.urls import is_web_url, normalise, split_secrets, told_apart, without_secrets
from kh_core.catalog.file import as_list, sources_of, typed_path
from kh_core.catalog.sources.web import FeedsSource, OpmlSource
from kh_core.db.knowledge import feeds as sql
from kh_core.db.knowledge.feeds import FeedState
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.web.secrets import Secrets
from kh_core.web.feeds.opml import parse_opml
from kh_core.web.fetch.errors import FetchError, NotAsked
from kh_core.web.fetch.fetcher import Fetcher, Validators


@dataclass(frozen=True, eq=False)
class Subscription:
    ref: SourceRef
    url: str
    url_hash: bytes
    label: str
    """How it is shown, with no secret."""
    key: str
    """What the keys of its linkless entries start with: its label, made its own if that lacks part of the URL."""
    state: FeedState | None
    """None before its first poll."""

    @property
    def validators(self) -> Validators:
        return Validators(self.state.etag, self.state.last_modified, self.state.digest) if self.state else Validators()

    @property
    def where(self) -> dict[str, object]:
        return {**self.ref.where, "url_hash": self.url_hash}

    def is_due(self, asked_for: bool) -> bool:
        """Someone who asks for a poll overrides our own back-off, but not the site's Retry-After."""
        return self.state is None or (not self.state.is_closed and (asked_for or self.state.is_due))

    def report(self, outcome: Validators | DocumentError) -> dict[str, object]:
        """A row for `note_polls`."""
        row = self.where | {"url_hash": self.url_hash.hex(), "label": self.label}
        if isinstance(outcome, DocumentError):
            wait = outcome.retry_after if isinstance(outcome, FetchError) else None
            return row | {"error": outcome.reason.replace("\0", ""), "retry_after": wait}
        digest = outcome.digest.hex() if outcome.digest else None
        return row | {"etag": outcome.etag, "last_modified": outcome.last_modified, "digest": digest}


class Subscriptions:
    def __init__(self, hub: Hub, ref: SourceRef, source: FeedsSource | OpmlSource, dry_run: bool = False) -> None:
        self._hub, self._ref, self._source, self._dry_run = hub, ref, source, dry_run
        self._states = {row.url_hash: row for row in sql.states.all(hub.knowledge, every=source.every, **ref.where)}
        self._secrets = Secrets(hub, ref.dataset)
        self.opml_error: DocumentError | None = None

    def due(self, fetcher: Fetcher, asked_for: bool, start_by: float | None = None) -> list[Subscription]:
        """Those that have waited longest come first."""
        written = as_list(sources_of(self._hub.raw, self._ref.dataset)[self._ref.name][self._source.kind])
        if isinstance(self._source, FeedsSource):
            feeds = kept = [self._subscription(*pair) for pair in zip(self._source.feeds, written, strict=True)]
        else:
            opml = self._subscription(self._source.opml, written[0])
            feeds = [self._subscription(url, url) for url in self._members(opml, fetcher, asked_for, start_by)]
            kept = [opml, *feeds]
        hashes = {feed.url_hash for feed in kept}
        if self._states.keys() - hashes and not self._dry_run:
            sql.forget_others.run(self._hub.knowledge, hashes=list(hashes), **self._ref.where)
        due = {feed.url_hash: feed for feed in feeds if feed.is_due(asked_for)}
        return sorted(due.values(), key=waiting_since)

    def _subscription(self, url: str, written: str) -> Subscription:
        secrets, url_hash = split_secrets(url)[1], hash_of(url)
        name = written if "${" in written else self._secrets.hide(normalise(url))
        key = label = without_secrets(name)
        if secrets or label != name:
            key = told_apart(label, self._hub.marker(self._ref.dataset).url(written))
        return Subscription(self._ref, url, url_hash, label, key, self._states.get(url_hash))

    def _members(self, opml: Subscription, fetcher: Fetcher, asked_for: bool, start_by: float | None) -> list[str]:
        """While the OPML file cannot be read, the feeds that it last listed go on being polled."""
        members: list[str] = (opml.state and opml.state.members) or []
        if not opml.is_due(asked_for):
            return members
        try:
            members = parse_opml(self._read(opml.url, fetcher, start_by))
            report = opml.report(Validators()) | {"members": members}
        except DocumentError as error:
            if isinstance(error, NotAsked):
                return members
            self.opml_error, report = error, opml.report(error)
        if not self._dry_run:
            sql.note_polls.run(self._hub.knowledge, polls=Jsonb([report]))
        return members

    def _read(self, place: str, fetcher: Fetcher, start_by: float | None) -> bytes:
        if is_web_url(place):
            return fetcher.submit(place, start_by=start_by).result().body
        try:
            return (self._hub.home / typed_path(place)).read_bytes()
        except OSError as error:
            raise DocumentError(f"the file cannot be read: {error.strerror}") from None


def hash_of(feed_url: str) -> bytes:
    """What a feed is stored under, since its URL may hold a secret."""
    return hashlib.sha256((normalise(feed_url) + split_secrets(feed_url)[1]).encode()).digest()


def waiting_since(feed: Subscription) -> float:
    return feed.state.polled_at.timestamp() if feed.state else 0.0
