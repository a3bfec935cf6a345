"""A workspace's digests as a reader sees them: one item for each story, under the interest that it suits best."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from textwrap import shorten
from typing import TYPE_CHECKING, Any, Literal

from kh_core.base.errors import UsageError
from kh_core.db.knowledge import digests as sql
from kh_core.search.library import Library

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Day = date | None
Moment = datetime | None
_LONGEST_EXTRACT = 400


class NoDigest(UsageError):
    """The workspace has no interests, or is not the reader's, and the reader cannot tell which."""

    def __init__(self) -> None:
        super().__init__("That workspace has no digest: give it some `interests` in kh.yaml, then run `kh ingest`.")


@dataclass(frozen=True)
class Telling:
    """One source's account of a story."""

    id: int
    source: str
    key: str
    url: str | None
    title: str | None
    citation: str


@dataclass(frozen=True)
class Item(Telling):
    interest: str
    interests: list[str]
    """All those that the story passes."""
    change: Literal["new", "changed"]
    extract: str
    """From the passage that matched, or for a change the first passage that is new."""
    score: float
    reason: str | None
    """The chat model's, if it judged the entry."""
    relevant: bool | None
    """A reader's mark."""
    date: Moment
    day: Day
    """That of its digest. None while it waits for the next one."""
    added_at: datetime
    version: str
    """That of the text which is shown, to be quoted with a mark."""
    other_sources: list[Telling]


@dataclass(frozen=True)
class Digest:
    workspace: str
    items: list[Item]
    earlier: Day
    """The day of the digest before these, if there is one."""


def read(
    library: Library,
    workspace: str,
    dataset: str | None = None,
    allowed: Sequence[str] | None = None,
    until: Day = None,
    digests: int = 1,
) -> Digest:
    """Gives the items of the latest digests that have any, up to a day if one is given."""
    asked = {"workspace": workspace, "until": until, "digests": digests}
    found = library.call(lambda knowledge, access: sql.get.first(knowledge, **asked, **access), dataset, allowed)
    return digest_of(workspace, found)


def digest_of(workspace: str, found: dict[str, Any] | None) -> Digest:
    """Takes what the SQL function `get_digests` gives."""
    if found is None:
        raise NoDigest
    stories = defaultdict[tuple[str | None, int], list[dict[str, Any]]](list)
    for row in found["items"]:
        stories[row["day"], row["story"]].append(row)
    items = sorted(map(_item, stories.values()), key=lambda item: (item.interest, -item.score, item.id))
    items.sort(key=lambda item: item.day or date.max, reverse=True)
    return Digest(workspace, items, found["earlier"] and date.fromisoformat(found["earlier"]))


def _item(rows: list[dict[str, Any]]) -> Item:
    first, *others = rows
    return Item(
        **vars(_telling(first)),
        **{name: first[name] for name in ("interest", "change", "score", "reason", "relevant", "version")},
        interests=sorted({name for row in rows for name in row["interests"]}),
        extract=extract_of(first["passage"], first["title"]),
        date=first["date"] and datetime.fromisoformat(first["date"]),
        day=first["day"] and date.fromisoformat(first["day"]),
        added_at=datetime.fromisoformat(first["added_at"]),
        other_sources=list(map(_telling, others)),
    )


def _telling(row: dict[str, Any]) -> Telling:
    return Telling(row["id"], row["source"], row["key"], row["url"], row["title"], row["citation"])


def extract_of(passage: str, title: str | None) -> str:
    """The opening of a passage as one line of plain text, without the title that stands above it anyway."""
    blocks = [
        "".join(" " if "break" in part.type else part.content for part in token.children or [token])
        for token in _markdown().parse(passage)
    ]
    text = " ".join(" ".join(block for block in blocks if block != title).split()) or title or ""
    whole_words = shorten(text, _LONGEST_EXTRACT, placeholder="…")
    # Some scripts have no spaces to cut at.
    return whole_words if 2 * len(whole_words) >= min(len(text), _LONGEST_EXTRACT) else f"{text[:_LONGEST_EXTRACT]}…"


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default")
