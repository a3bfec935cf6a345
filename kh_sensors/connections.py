"""Keeps the hub and Dagster's instance open between ticks. To open them costs many times as much as an idle tick."""

import threading

import dagster as dg

from kh_assets import private_api
from kh_core.hub.hub import Hub, Services


class KeptConnections(threading.local):
    """Each thread has its own, since ticks may overlap. It serves only a code location with the default resources."""

    _hub: Hub | None = None
    instance: dg.DagsterInstance

    def open(self) -> Hub:
        """The hub as kh.yaml has it now. After a change to that, or the loss of a connection, all is opened anew."""
        if self._hub is None or not self._hub.is_connected() or self._hub.reload():
            if self._hub:
                self._hub.close()
            self._hub, self.instance = None, dg.DagsterInstance.get()
            private_api.keep_connections(self.instance)
            self._hub = Hub.unattended(None, Services())
        return self._hub
