"""What a request asks for: a dataset, and a page of a long list."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from kh_core.hub.hub import Hub
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Library

PAGE_SIZE = 50
Asked = Mapping[str, str]
"""A request's query and path parameters."""
Row = TypeVar("Row")


@dataclass(frozen=True)
class Paged(Generic[Row]):
    rows: Sequence[Row]
    number: int
    has_more: bool
    parameter: str
    """Its name in the address."""


def paged(
    asked: Asked, fetch: Callable[..., Sequence[Row]], size: int | None = None, parameter: str = "page"
) -> Paged[Row]:
    """Fetches the page that was asked for, by passing `limit` and `offset`."""
    size, written = size or PAGE_SIZE, asked.get(parameter, "")[:9]
    number = max(int(written), 1) if written.isdecimal() else 1
    rows = fetch(limit=size + 1, offset=(number - 1) * size)
    return Paged(rows[:size], number, len(rows) > size, parameter)


def chosen_dataset(hub: Hub, library: Library, asked: Asked) -> str:
    """The dataset that was asked for, or else `default`, or else the first."""
    dataset = asked.get("dataset") or ("default" if "default" in hub.datasets else next(iter(hub.datasets), ""))
    if dataset not in hub.datasets:
        raise NotFound("There is no such dataset.")
    library.check(dataset)  # a server that is behind the withdrawal log shows nothing
    return dataset
