"""Cuts a stream of items into batches of bounded weight."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batches_of(items: Iterable[Item], weight: Callable[[Item], int], limit: int) -> Iterator[list[Item]]:
    """Only an item that is alone in its batch may pass the limit."""
    batch: list[Item] = []
    total = 0
    for item in items:
        own = weight(item)
        if batch and total + own > limit:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += own
    if batch:
        yield batch
