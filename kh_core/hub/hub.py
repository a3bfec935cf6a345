"""A hub: its catalog, its two servers and the services that it works with."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from kh_core.base.errors import UsageError
from kh_core.base.marks import Marker
from kh_core.catalog import file, versions
from kh_core.catalog.model import Catalog
from kh_core.catalog.sources import Source
from kh_core.db.per_thread import PerThread
from kh_core.db.queries import Connection
from kh_core.db.servers import Servers
from kh_core.hub import last_good, stemmers
from kh_core.hub.home import folder_of, locate, servers_of

if TYPE_CHECKING:
    from kh_core.catalog.conversion import Conversion
    from kh_core.catalog.recipe import Embedding
    from kh_core.catalog.web import PullMDService
    from kh_core.convert.converter import Converter
    from kh_core.embed.model import Model
    from kh_core.web.pages.pullmd import PullMDClient


class Services:
    """What the core reaches the outside through. Under Dagster, resources supply each of these."""

    def connect(self, servers: Servers, server: Literal["platform", "knowledge"]) -> Connection:
        return servers.connect(server)

    def converter(self, settings: "Conversion") -> "Converter":
        from kh_core.convert.converter import Converter

        return Converter(settings)

    def model(self, settings: "Embedding", home: Path) -> "Model":
        from kh_core.embed.model import open_model

        return open_model(settings, home)

    def pullmd(self, settings: "PullMDService") -> "PullMDClient":
        from kh_core.web.pages.pullmd import PullMDClient

        return PullMDClient(settings)


@dataclass(frozen=True)
class SourceRef:
    dataset: str
    name: str

    def __str__(self) -> str:
        return f"{self.dataset}/{self.name}"

    @property
    def where(self) -> dict[str, str]:
        """The parameters by which queries name it."""
        return {"dataset": self.dataset, "source": self.name}

    @classmethod
    def parse(cls, text: str) -> Self:
        dataset, _, name = text.partition("/")
        return cls(dataset, name)


class Hub:
    """A catalog and its connections. Each thread gets connections of its own, which it gives back with `close`."""

    def __init__(self, home: Path | None = None, services: Services | None = None, raw: dict[str, Any] | None = None):
        self.home, written = (home, raw) if home and raw else locate(home)
        self.path = self.home / "kh.yaml"
        self.has_file = written is not None
        self.services = services or Services()
        self.servers = servers_of(self.home, written)
        self._connections = PerThread(lambda server: self.services.connect(self.servers, server))
        self._models: dict[str, Model] = {}
        self._public: tuple[dict[str, Any], dict[str, Any]] | None = None
        self.raw = versions.latest(self.platform, self.knowledge) if written is None else written
        self.catalog: Catalog = file.parse(self.raw, self.path if self.has_file and not raw else None)
        self.note_deleted(frozenset())
        self.catalog_problem: str | None = None
        """What is wrong with the catalog as it is now written, while the last good one is used instead."""
        if self.has_file and not raw:
            if good := last_good.read(self.home):  # which a mistake must not replace
                stemmers.check_edit(self.servers, good, self.raw, self.path)
            last_good.keep(self.home, self.raw, create=False)

    @classmethod
    def unattended(cls, home: Path | None, services: Services) -> Self:
        """Opens a hub for a daemon or a run, which a mistake in kh.yaml must not stop."""
        try:
            hub = cls(home, services)
        except UsageError as problem:
            home = folder_of(home)
            if not (good := last_good.read(home)):
                raise
            hub = cls(home, services, good)
            hub.catalog_problem = str(problem)
        else:
            if hub.has_file:
                last_good.keep(hub.home, hub.raw, create=True)
        return hub

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reload(self) -> bool:
        """Reads the catalog again, and says whether it changed. An invalid one leaves the last good one in use."""
        try:
            raw = file.read_raw(self.path) if self.has_file else versions.latest(self.platform, self.knowledge)
            changed = self._adopt(raw, self.path if self.has_file else None)
        except UsageError as problem:
            self.catalog_problem = str(problem)
            # Another process may have followed an edit that this one missed, and the older catalog would undo it.
            with suppress(UsageError):
                if self.has_file and (good := last_good.read(self.home)):
                    return self._adopt(good, None)
            return False
        self.catalog_problem = None
        if changed and self.has_file:
            last_good.keep(self.home, raw, create=False)
        return changed

    def _adopt(self, raw: dict[str, Any], path: Path | None) -> bool:
        if changed := raw != self.raw:
            catalog = file.parse(raw, path)
            if path:
                stemmers.check_edit(self.servers, self.raw, raw, path)
            self.catalog, self.raw = catalog, raw
            self.note_deleted(self.deleted)
        return changed

    def note_deleted(self, deleted: frozenset[SourceRef]) -> None:
        """Leaves out what was removed or dropped on purpose, whatever kh.yaml says. A dataset has an empty name."""
        self.deleted = deleted
        self.datasets = {
            name: each for name, each in self.catalog.datasets.items() if self._is_kept(SourceRef(name, ""))
        }

    @property
    def platform(self) -> Connection:
        return self._connections.get("platform")

    @property
    def knowledge(self) -> Connection:
        return self._connections.get("knowledge")

    def is_connected(self) -> bool:
        return self._connections.answer()

    def pass_connections_on(self) -> None:
        self._connections.pass_on()

    def close(self) -> None:
        self._connections.close()

    def grow(self) -> None:
        """Gives an embedded server the memory that the corpus now needs. Call it between pieces of work."""
        if self.servers.grow():
            self.close()

    def public_form(self) -> dict[str, Any]:
        """The catalog without its secrets. It is kept, since each dataset asks for it, and must not be changed."""
        if self._public is None or self._public[0] != self.raw:
            self._public = file.copy_of(self.raw), versions.public_form(self.raw, self.marker)
        return self._public[1]

    @cached_property
    def id_key(self) -> bytes:
        return self.servers.id_key()

    def marker(self, dataset: str) -> Marker:
        return Marker(self.id_key, dataset)

    def model(self, settings: "Embedding") -> "Model":
        key = settings.model_dump_json()
        if key not in self._models:
            self._models[key] = self.services.model(settings, self.home)
        return self._models[key]

    def _is_kept(self, ref: SourceRef) -> bool:
        return ref not in self.deleted

    def sources(self, keep: Callable[[Source], bool] = lambda _: True) -> Iterator[SourceRef]:
        for name, dataset in self.datasets.items():
            refs = (SourceRef(name, source) for source, settings in dataset.sources.items() if keep(settings))
            yield from filter(self._is_kept, refs)

    def source(self, ref: SourceRef) -> Source:
        dataset = self.datasets.get(ref.dataset)
        if dataset is None or ref.name not in dataset.sources or not self._is_kept(ref):
            raise UsageError(f"The catalog has no source {ref}: `kh status` lists those that it has.")
        return dataset.sources[ref.name]

    def dataset_to_read(self, name: str | None) -> str:
        """A read that names no dataset uses `default`. What changes one must name it, where there are several."""
        return self.choose_dataset(name or ("default" if "default" in self.datasets else None))

    def choose_dataset(self, name: str | None) -> str:
        names = list(self.datasets)
        if name in names or (name is None and len(names) == 1):
            return name or names[0]
        if not names:
            raise UsageError("The catalog has no dataset yet: add one with `kh ingest FOLDER`.")
        problem = f"There is no dataset {name}" if name else "There are several datasets"
        raise UsageError(f"{problem}: choose one of {', '.join(names)} with --dataset.")
