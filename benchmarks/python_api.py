"""Times what `hub.search` adds to the SQL call and the query's embedding. Its call of `head` counts as added."""

import json
import time
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click

import knowledge_hub as kh
from benchmarks.hub import open_kept_hub
from benchmarks.options import FOLDER
from benchmarks.queries import latency, sample_queries
from kh_core.db.queries import Select
from kh_core.search.services import Services


class Stopwatch:
    """Adds up the time that is spent inside some functions."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def around(self, function: Callable[..., Any], counts: Callable[[Any], bool]) -> Callable[..., Any]:
        @wraps(function)
        def timed(owner: object, /, *arguments: object, **options: object) -> Any:
            started = time.perf_counter()
            result = function(owner, *arguments, **options)
            self.seconds += (time.perf_counter() - started) * counts(owner)
            return result

        return timed


@click.command()
@click.argument("hub", type=FOLDER)
@click.argument("corpus", type=FOLDER)
@click.option("--queries", "count", type=click.IntRange(20), default=300, show_default=True)
def main(hub: Path, corpus: Path, count: int) -> None:
    """Measure hybrid `hub.search` on a HUB that the race kept, with queries drawn from the Markdown in CORPUS."""
    queries, inside = sample_queries(corpus, count), Stopwatch()
    if len(queries) < 2:
        raise click.UsageError("The corpus gives too few queries.")
    whole, added = [], []
    warnings.simplefilter("error", kh.HubWarning)  # or a search that could not embed would pass for a hybrid one
    with (
        open_kept_hub(hub),
        kh.connect(hub) as connected,
        patch.object(Select, "all", inside.around(Select.all, lambda query: query.name == "search")),
        patch.object(Services, "embed", inside.around(Services.embed, lambda _: True)),
    ):
        for query in queries[:10]:
            connected.search(query)
        for query in queries:
            inside.seconds, started = 0.0, time.perf_counter()
            connected.search(query)
            whole.append(time.perf_counter() - started)
            added.append(whole[-1] - inside.seconds)
    click.echo(json.dumps({"whole": latency(whole), "added": latency(added)}, indent=2))


if __name__ == "__main__":
    main()
