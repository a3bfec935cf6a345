"""The assets that work on published records. None names a document."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg
from pydantic import Field

from kh_assets.naming import Naming
from kh_assets.steps import options_of, redacting_errors, step
from kh_core.answers import stage as answers
from kh_core.duplicates import scan
from kh_core.enrichment import stage
from kh_core.interests import stage as interests
from kh_core.runs import queue
from kh_core.runs.run import Run

ENRICHMENT = {
    "classifications": "Each record's content type, domain and subtopic, chosen by a chat model from the taxonomy.",
    "q_a_extractions": "The questions that each record answers. An answer is kept only if it is a passage of the text.",
    "entity_mentions": "The people, organisations, places and products that each record names, if found in its text.",
}


class ScanConfig(dg.Config):
    dataset: str | None = Field(default=None, description="By default, every dataset.")
    automatic: bool = Field(default=False, description="Leave a large backlog for the night window.")


class EnrichConfig(ScanConfig):
    retry_failed: bool = Field(default=False, description="Try failed records again, whatever their backoff.")


def in_datasets(
    context: dg.AssetExecutionContext,
    names: Naming,
    config: ScanConfig,
    lane: str,
    work: Callable[[Run], Mapping[str, int]],
) -> Iterator[dg.MaterializeResult[None]]:
    totals: dict[str, Any] = {}
    dataset, options = config.dataset, replace(options_of(context), automatic=config.automatic)
    for name in redacting_errors(
        names.hub(context), lambda hub: [hub.choose_dataset(dataset)] if dataset else list(hub.datasets)
    ):
        figures = step(context, names, (name, lane), work, options)
        totals = {key: totals.get(key, 0) + value for key, value in figures.items()}
    yield dg.MaterializeResult(metadata=totals)


def _curation_asset(
    names: Naming, name: str, description: str, *kinds: str, also_after: Sequence[str] = ()
) -> Callable[..., dg.AssetsDefinition]:
    return dg.asset(
        key=names.key(name),
        deps=[names.key(earlier) for earlier in ("search_index", *also_after)],
        group_name=names.name("curation"),
        kinds={"postgres", *kinds},
        description=description,
        required_resource_keys=names.resource_keys,
    )


def _enrichment_asset(names: Naming, task: str) -> dg.AssetsDefinition:
    @_curation_asset(names, task, ENRICHMENT[task], "openai")
    def enrichment(context: dg.AssetExecutionContext, config: EnrichConfig) -> Iterator[dg.MaterializeResult[None]]:
        work = partial(stage.enrich, name=task, retry_failed=config.retry_failed)
        yield from in_datasets(context, names, config, queue.ENRICHMENT, work)

    return enrichment


def interests_asset(names: Naming) -> dg.AssetsDefinition:
    description = "The documents that pass each workspace's interests, with the passage that matched."

    @_curation_asset(names, "interest_matches", description, "python")
    def matches(context: dg.AssetExecutionContext, config: ScanConfig) -> Iterator[dg.MaterializeResult[None]]:
        yield from in_datasets(context, names, config, queue.INTERESTS, interests.catch_up)

    return matches


def curation_assets(names: Naming, enrichment: bool) -> list[dg.AssetsDefinition]:
    @_curation_asset(
        names, "near_duplicates", "Records that are versions of one another, and which is newer.", "python"
    )
    def near_duplicates(context: dg.AssetExecutionContext, config: ScanConfig) -> Iterator[dg.MaterializeResult[None]]:
        yield from in_datasets(context, names, config, queue.DUPLICATES, scan.scan)

    description = "The library of questions and answers, authored or extracted, with a person's decision on each."

    @_curation_asset(names, "q_a_pairs", description, "python", also_after=["q_a_extractions"] if enrichment else [])
    def q_a_pairs(context: dg.AssetExecutionContext, config: ScanConfig) -> Iterator[dg.MaterializeResult[None]]:
        yield from in_datasets(context, names, config, queue.ANSWERS, answers.catch_up)

    return [near_duplicates, q_a_pairs, *(_enrichment_asset(names, task) for task in ENRICHMENT if enrichment)]
