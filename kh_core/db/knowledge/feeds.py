"""Feeds, their polls and their stored entries."""

from datetime import datetime
from typing import NamedTuple

from kh_core.db.queries import QueryFile


class FeedState(NamedTuple):
    url_hash: bytes
    members: list[str] | None
    etag: str | None
    last_modified: str | None
    digest: bytes | None
    polled_at: datetime
    caught_up_at: datetime | None
    error: str | None
    is_closed: bool
    is_due: bool


class FailingFeed(NamedTuple):
    label: str
    error: str
    all_fail: bool


class StoredEntry(NamedTuple):
    key: str
    link: str | None
    guid: str
    title: str
    html_digest: bytes
    published_at: datetime | None
    forgotten_title: bytes | None


class CaughtUp(NamedTuple):
    names: list[str]
    newest: datetime | None


class UnjudgedEntry(NamedTuple):
    id: int
    title: str
    summary: str
    html: str
    categories: list[str]


class ListedArticle(NamedTuple):
    key: str
    id: int
    url_hash: bytes
    key_mark: bytes
    input_hash: bytes
    size: int
    html_digest: bytes
    is_full_text: bool
    link: str | None
    title: str
    author: str | None
    published_at: datetime | None
    is_subscribed: bool
    categories: list[str]
    left_out: str | None
    title_digest: bytes


class Article(NamedTuple):
    id: int
    key: str
    link: str | None
    content_url: str | None
    title: str
    html: str
    is_full_text: bool
    input_hash: bytes
    is_forgotten: bool
    """Transforms have run on it, and its original has been let go."""


_file = QueryFile("knowledge/feeds")

states = _file.rows("states", FeedState)
forget_others = _file.statement("forget_others")
note_polls = _file.statement("note_polls")
failing = _file.rows("failing", FailingFeed)
ask_for_listing = _file.statement("ask_for_listing")
register = _file.statement("register")
stored_entries = _file.rows("stored_entries", StoredEntry)
caught_up = _file.rows("caught_up", CaughtUp)
store_entries = _file.statement("store_entries")
delete_entries = _file.statement("delete_entries")
expire_entries = _file.statement("expire_entries")
unjudged = _file.rows("unjudged", UnjudgedEntry)
put_off = _file.statement("put_off")
note_verdicts = _file.statement("note_verdicts")
leave_out = _file.statement("leave_out")
release_unlisted = _file.statement("release_unlisted")
listing = _file.rows("listing", ListedArticle)
articles = _file.rows("articles", Article)
