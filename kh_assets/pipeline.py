"""The five assets that keep the corpus in step with a source, one partition to a source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import dagster as dg

from kh_assets.checks import BRAKE, result_of
from kh_assets.curation import report_pairs
from kh_assets.generations import report_first
from kh_assets.naming import Naming
from kh_assets.sharding import added_up, sharded
from kh_assets.steps import SyncConfig, options_of, redacting_errors, show, step, with_rates
from kh_core.base import links
from kh_core.control.results import Figures
from kh_core.hub.hub import SourceRef
from kh_core.pipeline import sync
from kh_core.sync import reports
from kh_core.sync.steps import STEPS

STAGES = tuple(STEPS)
Context = dg.AssetExecutionContext
AnyContext = Context | dg.OpExecutionContext
Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]


def run_stage(names: Naming, context: AnyContext, stage: str) -> Figures:
    """Runs one stage as a step, or shows how a command ran it. The last one selected ends the run's record."""
    ref, resource = SourceRef.parse(context.partition_key), names.hub(context)
    if reported := redacting_errors(resource, lambda hub: reports.await_step(hub, context.run.run_id, stage)):
        return show(context, reported)
    keys = context.run.step_keys_to_execute
    selected = [name for name in STAGES if not keys or any(key.partition(".")[0] == names.name(name) for key in keys)]
    options = replace(options_of(context, names.name(STAGES[0])), publishes=STAGES[-1] in selected)
    return step(context, resource, (ref.dataset, ref.name), STEPS[stage], options, last=stage == selected[-1])


def with_details(names: Naming, context: AnyContext, figures: Figures) -> Figures:
    """Adds a link to the source's page, which says why its failed records failed."""
    page = links.inspector(names.hub(context).open().home, f"sources/{context.partition_key}")
    failed = dg.MetadataValue.json(figures["failed_records"])
    return figures | {"failed_records": failed, "details": dg.MetadataValue.url(page)}


def stage_asset(
    names: Naming, stage: str, *checks: dg.AssetCheckSpec, upstream: Sequence[dg.AssetKey] = ()
) -> Callable[[Callable[..., Results]], dg.AssetsDefinition]:
    earlier = STAGES[: STAGES.index(stage)]
    return dg.asset(
        key=names.key(stage),
        deps=[*map(names.key, earlier[-1:]), *upstream],
        partitions_def=names.sources,
        group_name=names.name("corpus"),
        kinds={"python", "postgres"},
        check_specs=checks,
        required_resource_keys=names.resource_keys,
    )


def pipeline_assets(names: Naming, shards: int = 1, upstream: Sequence[dg.AssetKey] = ()) -> list[dg.AssetsDefinition]:
    """Makes the stages' assets. `upstream` are the user's own, which sources name as their `deps`."""

    def convert(context: AnyContext, of_shards: list[Figures]) -> Figures:
        figures = added_up(run_stage(names, context, "extracted_markdown"), of_shards)
        return with_details(names, context, with_rates(figures, "converted", "cached", "pages"))

    def embed(context: AnyContext, of_shards: list[Figures]) -> Figures:
        return with_rates(added_up(run_stage(names, context, "embeddings"), of_shards), "embedded", "tokens")

    @stage_asset(names, "source_documents", upstream=upstream)
    def source_documents(context: Context, config: SyncConfig) -> Results:
        """What the source holds, compared with the last listing. Moves are matched here, and nothing is deleted."""
        yield dg.MaterializeResult(metadata=run_stage(names, context, "source_documents"))

    @stage_asset(names, "extracted_markdown")
    def extracted_markdown(context: Context) -> Results:
        """New and changed documents as Markdown, cached by content and converter. One that fails, fails alone."""
        yield dg.MaterializeResult(metadata=convert(context, []))

    @stage_asset(names, "chunks")
    def chunks(context: Context) -> Results:
        """The Markdown split along its structure, with heading paths, pages and BM25 terms. Held work is left out."""
        figures = run_stage(names, context, "chunks")
        yield dg.MaterializeResult(metadata=with_rates(figures, "chunks", "documents"))

    @stage_asset(names, "embeddings")
    def embeddings(context: Context) -> Results:
        """A vector for each chunk whose exact text this model has not embedded before."""
        yield dg.MaterializeResult(metadata=embed(context, []))

    brake = dg.AssetCheckSpec("change_brake", asset=names.key("search_index"), description=BRAKE.description)

    @stage_asset(names, "search_index", brake)
    def search_index(context: Context) -> Results:
        """The source's changes and removals, published into the live generations. Readers see the old or the new."""
        figures = run_stage(names, context, "search_index")
        hub, ref = names.hub(context).open(), SourceRef.parse(context.partition_key)
        metadata = with_rates(figures, "published", "removed", "chunks_added", "chunks_removed")
        yield dg.MaterializeResult(metadata=with_details(names, context, metadata))
        report_pairs(names, context, figures["pairs"])
        if metadata["chunks_added"]:
            report_first(names, context, f"{ref.dataset}/{figures['generation']}")
        yield result_of(BRAKE.evaluate(hub), hub)

    if shards > 1:
        extracted_markdown = sharded(names, extracted_markdown.get_asset_spec(), sync.extract_markdown, convert, shards)
        embeddings = sharded(names, embeddings.get_asset_spec(), STEPS["embeddings"], embed, shards)
    return [source_documents, extracted_markdown, chunks, embeddings, search_index]
