"""The page of generations: which one answers, how the others differ from it, and what each waits for."""

from collections.abc import Iterator
from typing import Any

from kh_app.inspector.paging import Asked
from kh_app.inspector.waiting import Waiting
from kh_core.generations import generations as stored
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.operations import rebuilding
from kh_core.search.library import Library

_SETTINGS = {
    "embedding": (
        *("provider", "model", "file", "pooling", "dimensions", "revision"),
        *("max_tokens", "query_prefix", "document_prefix"),
    ),
    "chunking": ("size",),
}
"""Those that make a generation what it is. How a model is reached does not, and may be a secret."""


def waiting(hub: Hub) -> Iterator[Waiting]:
    by_itself = {each.number for each in stored.unfinished(hub)}
    for each in stored.of(hub, None, "ready"):
        if each.number not in by_itself:
            what = f"A new search index, generation {each.number}, is built"
            yield Waiting(what, "Try it, and say whether it should answer.", "/generations", each.dataset)


def generations(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    overviews, rolled_back = rebuilding.overviews(hub), {}
    differences: dict[int, list[tuple[str, object, object]]] = {}
    for dataset in (overview.dataset for overview in overviews):
        active, known = stored.active(hub, dataset), stored.of(hub, dataset)
        differences |= {each.number: list(_differences(active, each)) for each in known}
        rolled_back[dataset] = dataset in hub.datasets and stored.was_gone_back_from(hub, dataset)
    return {
        "overviews": overviews,
        "differences": differences,
        "rolled_back": rolled_back,
        "manual": [name for name, dataset in hub.datasets.items() if dataset.generations.activation == "manual"],
    }


def _differences(active: Generation, other: Generation) -> Iterator[tuple[str, object, object]]:
    """Each setting that differs, with the other's value and then the active one's."""
    ours, theirs = _settings(active), _settings(other)
    yield from ((name, theirs[name], value) for name, value in ours.items() if theirs[name] != value)


def _settings(generation: Generation) -> dict[str, object]:
    recipe = generation.stored_recipe
    return {
        **{f"{part}.{name}": recipe[part].get(name) or "unset" for part, names in _SETTINGS.items() for name in names},
        "language": ", ".join(recipe["language"]),
        "index version": generation.fingerprint.partition(".")[2] or "1",
    }
