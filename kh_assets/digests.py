"""The digests asset, with a partition for each day. Its figures are counts, and name no document."""

from collections.abc import Iterator
from datetime import date
from functools import partial

import dagster as dg
from pydantic import Field

from kh_assets.curation import ScanConfig, in_datasets
from kh_assets.naming import Naming
from kh_core.catalog.model import NightWindow
from kh_core.digests import sending
from kh_core.runs import queue, window


class DigestConfig(ScanConfig):
    workspaces: list[str] | None = Field(default=None, description="By default, all that have interests.")


def digests_asset(names: Naming, timezone: str | None) -> dg.AssetsDefinition:
    zone = window.zone_name(NightWindow(timezone=timezone))

    @dg.asset(
        key=names.key("digests"),
        deps=[names.key("interest_matches")],
        # A day's digest goes out during that day, so today has a partition too.
        partitions_def=dg.DailyPartitionsDefinition(start_date="2026-01-01", timezone=zone, end_offset=1),
        group_name=names.name("curation"),
        kinds={"postgres", "python"},
        description="What is new and what has changed for each workspace. A day's goes out once, and never empty.",
        required_resource_keys=names.resource_keys,
    )
    def digests(context: dg.AssetExecutionContext, config: DigestConfig) -> Iterator[dg.MaterializeResult[None]]:
        work = partial(sending.send, day=date.fromisoformat(context.partition_key), workspaces=config.workspaces)
        yield from in_datasets(context, names, config, queue.DIGESTS, work)

    return digests
