"""A stage as a graph: shards that claim its work in the database, then a step that finishes what they left."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import dagster as dg

from kh_assets import private_api
from kh_assets.naming import Naming
from kh_assets.steps import options_of, redacting_errors, tag_run
from kh_core.control import shards
from kh_core.control.results import Figures, Work
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs.run import Paused, Run
from kh_core.sync.steps import FIRST

Finish = Callable[[dg.OpExecutionContext, list[Figures]], Iterator[Any]]
"""Runs the stage once more and, given the shards' figures, yields the asset's events."""

_AFTER = {"after": dg.In(dg.Nothing)}  # steps pass on only their order, so no IO manager stores anything


def sharded(names: Naming, whole: dg.AssetSpec, work: Work, finish: Finish, count: int) -> dg.AssetsDefinition:
    name = whole.key.to_python_identifier()

    # A shard reports a fault and succeeds, so the retries are for one whose process was killed.
    @dg.op(
        name=f"{name}_shard",
        ins=_AFTER,
        out=dg.Out(dg.Nothing),
        retry_policy=dg.RetryPolicy(max_retries=3),
        required_resource_keys=names.resource_keys,
    )
    def shard(context: dg.OpExecutionContext) -> Iterator[dg.Output[None]]:
        """Claims parts of the stage's work until none is left."""
        ref = SourceRef.parse(context.partition_key)
        options = replace(options_of(context, names.name(FIRST)), shards=count)

        def contribute(hub: Hub) -> Mapping[str, Any]:
            tag_run(context, hub)
            return shards.contribute(Run(hub, ref.dataset, ref.name, options), context.run.run_id, work)

        started = time.monotonic()
        counts: Mapping[str, Any] = {}
        try:
            counts = redacting_errors(names.hub(context), contribute)
        except (Paused, dg.Failure) as stop:
            context.log.warning(f"This shard left its work to the others. {stop}")
        yield dg.Output(None, metadata={**counts, "seconds": round(time.monotonic() - started, 2)})

    @dg.op(name=f"{name}_sweep", ins=_AFTER, out=dg.Out(dg.Nothing), required_resource_keys=names.resource_keys)
    def sweep(context: dg.OpExecutionContext) -> Iterator[dg.Output[None]]:
        """Does whatever the shards left, and materialises the asset."""
        for event in finish(context, private_api.output_metadata(context, f"{name}.shard_")):
            yield dg.Output(None, metadata=event.metadata) if isinstance(event, dg.MaterializeResult) else event

    @dg.graph(name=name, ins={"after": dg.GraphIn()})
    def graph(after: object) -> object:
        return sweep([shard.alias(f"shard_{number + 1}")(after) for number in range(count)])

    (upstream,) = whole.deps
    return dg.AssetsDefinition.from_graph(
        graph,
        keys_by_input_name={"after": upstream.asset_key},
        keys_by_output_name={"result": whole.key},
        partitions_def=whole.partitions_def,
    ).map_asset_specs(lambda _: whole)


def added_up(own: Figures, of_shards: Sequence[Figures]) -> Figures:
    """Sums the figures. Shards run side by side, so of their times only the longest counts."""
    total = Counter(own)
    for figures in of_shards:
        total.update(figures)
    longest = max((figures["seconds"] for figures in of_shards), default=0)
    return {**total, "seconds": round(own["seconds"] + longest, 2)}
