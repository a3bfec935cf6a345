"""The window of a server that cuts texts in silence, which then stands in for the recipe's `max_tokens`."""

from psycopg.types.json import Jsonb

from kh_core.catalog.recipe import Recipe
from kh_core.db.platform import generations as sql
from kh_core.embed.endpoint import EndpointModel
from kh_core.embed.model import EmbeddingError
from kh_core.hub.hub import Hub


def _key(recipe: Recipe) -> str | None:
    """None where there is nothing to find: OpenAI itself refuses a long text, and a stated window is believed."""
    embedding = recipe.embedding
    return f"{embedding.space}/{recipe.chunking.size}" if embedding.base_url and not embedding.max_tokens else None


def _found(hub: Hub, dataset: str) -> dict[str, int | None]:
    return sql.windows.first(hub.platform, dataset=dataset) or {}


def fitted(hub: Hub, dataset: str, recipe: Recipe) -> Recipe:
    if not (key := _key(recipe)) or not (window := _found(hub, dataset).get(key)):
        return recipe
    return recipe.model_copy(update={"embedding": recipe.embedding.model_copy(update={"max_tokens": window})})


def measure(hub: Hub, dataset: str) -> int | None:
    """Gives a window that was not known before. A server that does not answer is asked again next time."""
    recipe = hub.datasets[dataset].recipe
    if not (key := _key(recipe)) or key in _found(hub, dataset):
        return None
    try:
        window = EndpointModel(recipe.embedding, hub.home).true_window(recipe.chunking.size)
    except EmbeddingError:
        return None
    sql.record_window.run(hub.platform, dataset=dataset, window=Jsonb({key: window}))
    return window
