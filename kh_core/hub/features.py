"""What a catalog turns on, which decides what Dagster needs defined."""

from pathlib import Path
from typing import NamedTuple

from kh_core.base.errors import UsageError
from kh_core.catalog import file
from kh_core.catalog.model import Catalog
from kh_core.hub import last_good
from kh_core.hub.home import folder_of


class Features(NamedTuple):
    feeds: bool = True
    pages: bool = True
    upstream: bool = True
    enrichment: bool = True
    deps: tuple[str, ...] = ()
    """The keys of the user's assets that sources follow."""
    interests: bool = True
    timezone: str | None = None
    """That of the digests' days, if the catalog names one."""


def features_of(catalog: Catalog) -> Features:
    sources = [source for dataset in catalog.datasets.values() for source in dataset.sources.values()]
    sensors, deps = {source.sensor for source in sources}, sorted({key for source in sources for key in source.deps})
    enrichment = any(dataset.enrichment for dataset in catalog.datasets.values())
    interests = any(dataset.interests for dataset in catalog.datasets.values())
    zone = catalog.night_window.timezone if interests else None
    return Features("feed" in sensors, "page" in sensors, bool(deps), enrichment, tuple(deps), interests, zone)


def features_at(home: Path | None) -> Features:
    """Reads kh.yaml, or its last good copy, and contacts nothing. With neither, any feature may be on."""
    folder = folder_of(home)
    for path in filter(Path.exists, (folder / file.FILE_NAME, last_good.path_in(folder))):
        try:
            return features_of(file.parse(file.read_raw(path)))
        except UsageError:
            continue  # a check reports the mistake, which must not keep the code location from loading
    return Features()
