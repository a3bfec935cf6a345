"""An entry in the first page's list of what waits for a decision."""

from typing import NamedTuple


class Waiting(NamedTuple):
    what: str
    """Such as "3 pairs of documents look alike"."""
    why: str
    """One sentence on what there is to decide."""
    address: str
    dataset: str | None = None
