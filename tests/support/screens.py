"""What Dagster's UI would show, worked out by its own rules from its storage."""

import asyncio

import dagster as dg
from dagster._core.loader import LoadingContextForTest


def values(event):
    return {name: figure.value for name, figure in event.metadata.items()}


def materialisations(instance, asset):
    """The metadata of each, oldest first."""
    records = instance.fetch_materializations(dg.AssetKey(asset), limit=100, ascending=True).records
    return [values(record.asset_materialization) for record in records]


def check(instance, asset, name):
    """The check's answer, or None where the UI says "Not Evaluated" or that it is in progress."""
    record = instance.get_latest_asset_check_evaluation_record(dg.AssetCheckKey(dg.AssetKey(asset), name))
    is_shown = record and asyncio.run(record.targets_latest_materialization(LoadingContextForTest(instance)))
    return record.evaluation if is_shown and isinstance(record.evaluation, dg.AssetCheckEvaluation) else None


def partition_page(instance, asset, partition):
    """The latest materialisation's metadata, overlaid with that of each later observation."""
    page = dg.AssetRecordsFilter(dg.AssetKey(asset), [partition])
    latest = instance.fetch_materializations(page, limit=1).records
    shown = values(latest[0].asset_materialization) if latest else {}
    for record in instance.fetch_observations(page, limit=1000, ascending=True).records:
        if not latest or record.storage_id > latest[0].storage_id:
            shown |= values(record.asset_observation)
    return shown
