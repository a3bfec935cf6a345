"""The records that a decision is about."""

from collections.abc import Iterable

from kh_core.corpus.lookup import find
from kh_core.errors import UsageError
from kh_core.hub import Hub


def find_records(hub: Hub, docs: Iterable[str | int], dataset: str | None = None) -> tuple[str, list[int]]:
    """Their dataset and their numbers. Each is looked for in the dataset of the first."""
    numbers = []
    for doc in docs:
        found = find(hub, str(doc), dataset)
        if found.record is None:
            raise UsageError(f"{doc} is no record of the corpus: `kh explain {doc}` says why.")
        dataset = found.dataset
        numbers.append(found.record)
    return hub.choose_dataset(dataset), numbers
