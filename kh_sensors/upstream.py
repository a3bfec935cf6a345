"""Sources that follow the user's own assets, which they name as their `deps`."""

import json

import dagster as dg

from kh_core.hub.hub import Hub
from kh_core.runs import queue


def queue_followers(context: dg.SensorEvaluationContext, instance: dg.DagsterInstance, hub: Hub) -> None:
    """Queues a run for each source with a dep that was materialised since the last tick, which the cursor records."""
    before: dict[str, int] = json.loads(context.cursor or "{}")
    deps = {ref: hub.source(ref).deps for ref in hub.sources(lambda source: source.enabled)}
    now = {key: _latest_event(instance, key) for key in set().union(*deps.values())}
    for ref, keys in deps.items():
        if any(now[key] != before.get(key, 0) for key in keys):
            queue.enqueue(hub, ref.dataset, ref.name)
    if now:
        context.update_cursor(json.dumps(now))


def _latest_event(instance: dg.DagsterInstance, key: str) -> int:
    records = instance.fetch_materializations(dg.AssetKey.from_user_string(key), limit=1).records
    return records[0].storage_id if records else 0
