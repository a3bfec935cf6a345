"""The tokens that have been spent, and their cost where the catalog gives a model a price."""

from collections import Counter, defaultdict
from typing import Any

from kh_core.db.knowledge import corpus as corpus_sql
from kh_core.db.platform import generations as sql
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub


def _cost(tokens: int, price: float) -> float:
    return tokens * price / 1_000_000


def cost_in(generation: Generation, tokens: int) -> float | None:
    price = generation.stored_recipe["embedding"].get("price")
    return None if price is None else _cost(tokens, price)


def with_cost(figures: dict[str, Any], generation: Generation) -> dict[str, Any]:
    """Adds what the figures' tokens cost, if the generation's model has a price."""
    cost = cost_in(generation, figures["tokens"])
    return figures if cost is None else {**figures, "cost": round(cost, 6)}


class Spending:
    """All that has been spent so far, by dataset and lane. Each token counts at the price of the model that took it."""

    def __init__(self, hub: Hub) -> None:
        prices = {(row.dataset, row.space): row.price for row in sql.prices.all(hub.platform)}
        self._priced = {dataset for dataset, _ in prices}
        self._costs = defaultdict[tuple[str, str], float](float)
        self.tokens = Counter[tuple[str, str]]()
        for row in corpus_sql.tokens.all(hub.knowledge):
            self.tokens[row.dataset, row.lane] += row.tokens
            self._costs[row.dataset, row.lane] += _cost(row.tokens, prices.get((row.dataset, row.space), 0))

    def cost(self, dataset: str, lane: str) -> float | None:
        """None if none of the dataset's models has a price."""
        return self._costs[dataset, lane] if dataset in self._priced else None
