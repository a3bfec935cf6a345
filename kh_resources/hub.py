"""The resource that assets, jobs and sensors ask for: a hub, wired to the other resources."""

from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field, PrivateAttr

from kh_core.catalog.conversion import Conversion
from kh_core.catalog.recipe import Embedding
from kh_core.catalog.web import PullMDService
from kh_core.db.names import Server
from kh_core.db.queries import Connection
from kh_core.db.servers import Servers
from kh_core.hub.hub import Hub, Services
from kh_resources.postgres import KnowledgePostgres, PlatformPostgres
from kh_resources.services import Docling, Embedder, PullMD

if TYPE_CHECKING:
    from kh_core.convert.converter import Converter
    from kh_core.embed.model import Model
    from kh_core.web.pages.pullmd import PullMDClient


class KnowledgeHub(dg.ConfigurableResource[None]):
    """A hub: its catalog, its servers and its services."""

    home: str | None = Field(default=None, description="The folder with kh.yaml. By default, KH_HOME.")
    platform: dg.ResourceDependency[PlatformPostgres]
    knowledge: dg.ResourceDependency[KnowledgePostgres]
    docling: dg.ResourceDependency[Docling]
    embedder: dg.ResourceDependency[Embedder]
    pullmd: dg.ResourceDependency[PullMD]
    _hub: Hub | None = PrivateAttr(default=None)

    def open(self) -> Hub:
        if self._hub is None:
            self._hub = Hub.unattended(Path(self.home) if self.home else None, _ThroughResources(self))
        return self._hub

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        if self._hub is not None:
            self._hub.close()
            self._hub = None


class _ThroughResources(Services):
    def __init__(self, resources: KnowledgeHub) -> None:
        self._resources = resources

    def connect(self, servers: Servers, server: Server) -> Connection:
        return (self._resources.platform if server == "platform" else self._resources.knowledge).connect(servers)

    def converter(self, settings: Conversion) -> "Converter":
        return self._resources.docling.converter(settings)

    def model(self, settings: Embedding, home: Path) -> "Model":
        return self._resources.embedder.model(settings, home)

    def pullmd(self, settings: PullMDService) -> "PullMDClient":
        return self._resources.pullmd.client(settings)
