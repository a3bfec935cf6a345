"""Keeps the hub and Dagster's instance open between ticks. To open them costs many times as much as an idle tick."""

import threading
from collections.abc import Callable
from typing import TypeVar

import dagster as dg

from kh_core.hub.hub import Hub, Services

Context = dg.SensorEvaluationContext
Result = TypeVar("Result")


def keep_connections(instance: dg.DagsterInstance) -> None:
    """By default Dagster connects anew for each query."""
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=10)


class Resident(threading.local):
    """Each thread has its own, since ticks may overlap. It serves only a code location with the default resources."""

    _hub: Hub | None = None
    _instance: dg.DagsterInstance | None = None

    def open(self) -> Hub:
        """The hub as kh.yaml has it now. After a change to that, or the loss of a connection, all is opened anew."""
        if self._hub is None or not self._hub.is_connected() or self._hub.reload():
            if self._hub:
                self._hub.close()
            self._hub = self._instance = None
            self._hub = Hub.unattended(None, Services())
        return self._hub

    def tick(self, work: Callable[[Context, Hub], Result], given: Context, hub: Hub) -> Result:
        """Does a tick's work with the instance that is kept. The context that Dagster gave would open its own."""
        if self._instance is None:
            self._instance = dg.DagsterInstance.get()
            keep_connections(self._instance)
        kept = Context(
            given.instance_ref, instance=self._instance, cursor=given.cursor,
            repository_name=given.repository_name, code_location_origin=given.code_location_origin,
        )  # fmt: skip
        result = work(kept, hub)
        if kept.cursor != given.cursor:
            given.update_cursor(kept.cursor)
        return result
