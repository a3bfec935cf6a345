"""A digest as plain text, for a message or a terminal."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from kh_core.base.urls import is_web_url
from kh_core.base.wording import one_line
from kh_core.digests.reading import Item, Telling

PageOf = Callable[[int], str]
"""The address of a record that has none of its own."""


def name_of(telling: Telling) -> str:
    return one_line(telling.title or "") or one_line(telling.key)


def link_of(telling: Telling, page_of: PageOf) -> str:
    return one_line(telling.url) if telling.url and is_web_url(telling.url) else page_of(telling.id)


def counted(items: Sequence[Item]) -> str:
    changed = sum(item.change == "changed" for item in items)
    counts = {"new": len(items) - changed, "changed": changed}
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)


def written(items: Sequence[Item], page_of: PageOf, most: int | None = None) -> str:
    """`most` is how many of each interest's items are given."""
    parts = []
    for interest, group in groupby(items, lambda item: item.interest):
        own = list(group)
        parts += [f"{interest}: {counted(own)}", *("\n".join(_lines(item, page_of)) for item in own[:most])]
        if more := len(own) - len(own[:most]):
            parts.append(f"And {more:,} more, which the Atom feed and `kh digest` give.")
    return "\n\n".join(parts)


def _lines(item: Item, page_of: PageOf) -> Iterator[str]:
    yield f"- {'Changed: ' if item.change == 'changed' else ''}{name_of(item)}"
    yield f"  {one_line(item.extract)}"
    if item.reason:
        yield f"  The model's reason: {item.reason}"
    yield f"  {link_of(item, page_of)}"
    for other in item.other_sources:
        yield f"  Also in {other.source}: {name_of(other)} {link_of(other, page_of)}"
