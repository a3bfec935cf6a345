"""The five assets that keep the corpus in step with a source, one partition to a source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg

from kh_assets import checks, observations, private_api
from kh_assets.generations import report_first
from kh_assets.naming import Naming
from kh_assets.sharding import added_up, sharded
from kh_assets.steps import SyncConfig, options_of, redacting_errors, step, with_rates
from kh_core.control.results import Figures
from kh_core.hub.hub import Hub, SourceRef
from kh_core.pipeline import sync
from kh_core.sync.steps import FIRST, LAST, STEPS

Context = dg.AssetExecutionContext
_OF_A_SHARD = {"extracted_markdown": sync.extract_markdown, "embeddings": STEPS["embeddings"].work}


def metadata_of(hub: Hub, ref: SourceRef, stage: str, figures: Figures) -> Figures:
    """What a materialisation shows, whichever driver ran the step."""
    plotted = STEPS[stage].plotted
    return observations.with_details(hub, ref, with_rates(figures, *plotted) if plotted else figures)


def pairs_found(names: Naming, figures: Figures) -> Iterator[dg.AssetMaterialization]:
    """A sync finds its own records' pairs, and so materialises the library too."""
    if pairs := figures.get("pairs"):
        yield dg.AssetMaterialization(names.key("q_a_pairs"), "Found by an ingest.", {"pairs": pairs})


def _materialise(
    names: Naming, stage: str, context: Context | dg.OpExecutionContext, of_shards: Sequence[Figures] = ()
) -> Iterator[Any]:
    """Runs one stage as a step. The last one that the run includes ends the run's record."""
    ref, resource = SourceRef.parse(context.partition_key), names.hub(context)
    selected = [name for name in STEPS if private_api.runs_op(context, names.name(name))]
    options = replace(options_of(context, names.name(FIRST)), publishes=LAST in selected)
    figures = step(context, names, (ref.dataset, ref.name), STEPS[stage].work, options, last=stage == selected[-1])
    # Dagster hides a check that is older than its asset's latest materialisation, unless one run made both.
    yield from redacting_errors(resource, lambda hub: checks.answers_for(names, context.instance, hub, stage))
    yield dg.MaterializeResult(metadata=metadata_of(resource.open(), ref, stage, added_up(figures, of_shards)))
    yield from pairs_found(names, figures)
    if stage == LAST and figures.get("chunks_added"):
        yield from report_first(names, context, f"{ref.dataset}/{figures['generation']}")
    if stage in observations.OF_SOURCES:
        redacting_errors(resource, lambda hub: observations.refresh_sources(names, context.instance, hub, ref))


def _asset(names: Naming, stage: str, deps: Sequence[dg.AssetKey], shards: int) -> dg.AssetsDefinition:
    def first(context: Context, config: SyncConfig) -> Iterator[dg.MaterializeResult[None]]:
        yield from _materialise(names, stage, context)

    def later(context: Context) -> Iterator[dg.MaterializeResult[None]]:
        yield from _materialise(names, stage, context)

    whole = dg.asset(
        key=names.key(stage),
        description=STEPS[stage].description,
        deps=deps,
        partitions_def=names.sources,
        group_name=names.name("corpus"),
        kinds={"python", "postgres"},
        required_resource_keys=names.resource_keys,
    )(first if stage == FIRST else later)
    if shards == 1 or stage not in _OF_A_SHARD:
        return whole
    return sharded(names, whole.get_asset_spec(), _OF_A_SHARD[stage], partial(_materialise, names, stage), shards)


def pipeline_assets(names: Naming, shards: int = 1, upstream: Sequence[str] = ()) -> list[dg.AssetsDefinition]:
    """`upstream` are the keys of the user's own assets, which sources name as their `deps`."""
    deps = [list(map(dg.AssetKey.from_user_string, upstream)), *([names.key(stage)] for stage in STEPS)]
    return [_asset(names, stage, before, shards) for stage, before in zip(STEPS, deps, strict=False)]
