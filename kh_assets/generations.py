"""The asset that builds a whole generation, one partition to a generation."""

from collections.abc import Iterator
from dataclasses import replace

import dagster as dg
from pydantic import Field

from kh_assets import private_api
from kh_assets.naming import Naming
from kh_assets.steps import options_of, redacting_errors, step, with_rates
from kh_core.answers.stage import build_with_questions
from kh_core.generations.generations import numbered
from kh_core.generations.spending import with_cost
from kh_core.runs import queue


class BuildConfig(dg.Config):
    now: bool = Field(default=False, description="Do not wait for the night window.")


def report_first(names: Naming, context: private_api.Context, partition: str) -> Iterator[dg.AssetMaterialization]:
    """Shows a dataset's first generation as materialised, since an ingest fills it and no build does."""
    key = names.key("generations")
    if not context.instance.fetch_materializations(dg.AssetRecordsFilter(key, [partition]), limit=1).records:
        yield dg.AssetMaterialization(key, "Filled in place by an ingest.", partition=partition)


def generations_asset(names: Naming) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("generations"),
        deps=[names.key("extracted_markdown"), names.key("search_index")],
        partitions_def=names.generations,
        group_name=names.name("corpus"),
        kinds={"postgres"},
        required_resource_keys=names.resource_keys,
    )
    def generations(context: dg.AssetExecutionContext, config: BuildConfig) -> Iterator[dg.MaterializeResult[None]]:
        """A dataset indexed under one recipe: built from stored Markdown beside the active one, checked, activated."""
        dataset, _, number = context.partition_key.partition("/")
        options = replace(options_of(context), reingest=False, now=config.now, nightly=not config.now)
        resource, place = names.hub(context), (dataset, queue.BUILD)
        generation = redacting_errors(resource, lambda hub: numbered(hub, dataset, int(number)))
        figures = step(context, names, place, lambda run: build_with_questions(run, generation.number), options)
        metadata = with_rates(figures, "chunks_added", "embedded", "tokens")
        yield dg.MaterializeResult(metadata=with_cost(metadata, generation))

    return generations
