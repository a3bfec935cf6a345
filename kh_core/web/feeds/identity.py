"""Which entry of a feed is which, from one poll to the next.

An entry's key is its normalised link. GUIDs cannot be keys: they change when a headline is edited, and many entries
may share one. Only where a link is shared or missing does an entry get a key with a fragment, and then the evidence
below recognises it again.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from kh_core.base.urls import normalise
from kh_core.web.feeds.entries import Entry


@dataclass(frozen=True)
class Traits:
    page: str
    """The normalised link; empty if there is none."""
    fragment: str
    guid: str
    title: str
    text_digest: bytes
    published: datetime | None

    @classmethod
    def of(cls, link: str | None, guid: str, title: str, text_digest: bytes, published: datetime | None) -> Self:
        return cls(normalise(link or ""), (link or "").partition("#")[2], guid, title, text_digest, published)


def traits_of(entry: Entry) -> Traits:
    digest = hashlib.sha256(entry.html.encode()).digest() if entry.html else b""
    return Traits.of(entry.link, entry.guid, entry.title, digest, entry.published)


# Strongest first. Each counts only where it picks out one stored entry and one polled entry on the same page.
_EVIDENCE: tuple[Callable[[Traits], Hashable], ...] = (
    lambda entry: (entry.fragment, entry.title, entry.text_digest),
    lambda entry: entry.guid and (entry.guid, entry.title, entry.published),
    lambda entry: entry.guid and (entry.fragment, entry.guid),
    lambda entry: entry.title and (entry.title, entry.published, entry.fragment),
    lambda entry: entry.text_digest and (entry.text_digest, entry.published, entry.fragment),
    lambda entry: entry.title and (entry.title, entry.text_digest),
    lambda entry: entry.page and (entry.fragment,),
)


def assign_keys(entries: Iterable[Entry], feed_key: str, stored: dict[str, Traits]) -> dict[str, Entry]:
    """Each distinct entry under its key, given the traits of the entries that the feed has had before."""
    polled: dict[Traits, Entry] = {}
    seen = set()
    for entry in entries:
        traits = traits_of(entry)
        if (content := (traits.page, traits.fragment, traits.title, traits.text_digest)) not in seen:
            seen.add(content)
            polled[traits] = entry
    keys = _recognise(list(polled), stored)
    sharing = Counter(traits.page for traits in polled)
    guids = Counter(traits.guid for traits in polled)
    taken = set(stored)
    for traits in polled:
        if traits not in keys:
            candidates = _candidates(traits, feed_key, sharing[traits.page] == 1, guids[traits.guid] == 1)
            keys[traits] = next(key for key in candidates if key not in taken)
            taken.add(keys[traits])
    return {keys[traits]: entry for traits, entry in polled.items()}


def _recognise(polled: list[Traits], stored: dict[str, Traits]) -> dict[Traits, str]:
    keys: dict[Traits, str] = {}
    claimed = set()
    for evidence in _EVIDENCE:
        before: defaultdict[Hashable, list[str]] = defaultdict(list)
        for key, traits in stored.items():
            before[traits.page, evidence(traits)].append(key)
        now = Counter((traits.page, evidence(traits)) for traits in polled)
        for traits in polled:
            mark = (traits.page, evidence(traits))
            if (
                mark[1]
                and now[mark] == len(before[mark]) == 1
                and traits not in keys
                and before[mark][0] not in claimed
            ):
                keys[traits] = before[mark][0]
                claimed.add(keys[traits])
    return keys


def _candidates(traits: Traits, feed_key: str, owns_page: bool, owns_guid: bool) -> Iterable[str]:
    if traits.page and owns_page:
        yield traits.page
    if traits.fragment:
        yield f"{traits.page}#{traits.fragment}"
    # The GUID, where it can serve, gives an entry that was withdrawn and then edited its blocked key again.
    digest = traits.guid.encode() if traits.guid and owns_guid else traits.title.encode() + traits.text_digest
    while True:  # an edited entry keeps the key that its first text gave it, so that one may be taken
        digest = hashlib.sha256(digest).digest()
        yield f"{traits.page or feed_key}#entry-{digest.hex()[:12]}"
