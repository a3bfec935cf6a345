"""Names in Dagster. With a prefix, a hub keeps clear of whatever else a deployment holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import dagster as dg

from kh_core.control.work import Task
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.runs import queue
from kh_resources.hub import KnowledgeHub
from kh_resources.wiring import HUB, resource_key

HUB_TAG = "kh/hub"
"""On every run of ours, and on no other. Upkeep prunes by it."""
RECORD_TAG = "kh/record"
GROUP_TAG = "kh/group"
"""On every job, so that the list of jobs can be filtered by topic."""
BACKFILL_TAG = "dagster/backfill"
AUTOMATIC_TAG, LISTED_TAG, NIGHTLY_TAG = "kh/automatic", "kh/listed", "kh/nightly"
WAITING_TAG, STARTS_TAG, START_NOW_TAG, STOPPED_TAG = "kh/waiting", "kh/starts_at", "kh/start_now", "kh/stopped"


class _Context(Protocol):
    @property
    def resources(self) -> Any: ...


@dataclass(frozen=True)
class Naming:
    prefix: str | None = None

    def name(self, name: str) -> str:
        return f"{self.prefix}__{name}" if self.prefix else name

    def key(self, name: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, name] if self.prefix else name)

    @property
    def resource_keys(self) -> set[str]:
        """What every asset, op and sensor requires. An argument cannot ask for it, since its key follows the prefix."""
        return {resource_key(HUB, self.prefix)}

    def hub(self, context: _Context) -> KnowledgeHub:
        resource: KnowledgeHub = getattr(context.resources, resource_key(HUB, self.prefix))
        return resource

    def request(self, hub: Hub, task: Task, record: int | None = None) -> dg.RunRequest:
        """A task in Dagster's terms. `record` is the queued run that it answers."""
        options = task.options
        flags = {AUTOMATIC_TAG: options.automatic, LISTED_TAG: options.listed, NIGHTLY_TAG: options.nightly}
        tags = {HUB_TAG: queue.hub_id(hub)} | {tag: "true" for tag, on in flags.items() if on}
        return dg.RunRequest(
            job_name=self.name(task.kind.job),
            partition_key=task.lane.partition,
            run_config=self.run_config(task.configs),
            tags=tags | ({RECORD_TAG: str(record)} if record else {}),
        )

    def run_config(self, configs: Mapping[str, object]) -> dict[str, object]:
        return {"ops": {self.name(step): {"config": config} for step, config in configs.items()}}

    @cached_property
    def sources(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self.name("kh_sources"))

    @cached_property
    def generations(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self.name("kh_generations"))

    def sync_partitions(self, instance: dg.DagsterInstance, hub: Hub) -> None:
        """One partition per source, `dataset/source`, and one per generation, `dataset/number`."""
        wanted = {
            self.name("kh_sources"): [str(ref) for ref in hub.sources()],
            self.name("kh_generations"): [f"{g.dataset}/{g.number}" for g in generations.of(hub, None)],
        }
        for name, keys in wanted.items():
            known = set(instance.get_dynamic_partitions(name))
            if added := [key for key in keys if key not in known]:
                instance.add_dynamic_partitions(name, added)
            for key in known - set(keys):
                instance.delete_dynamic_partition(name, key)
