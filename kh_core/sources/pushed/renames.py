"""A push source's documents stay under the name that they were put with, and a later name still reaches them."""

from collections import defaultdict
from itertools import groupby

from kh_core.db.knowledge import supplied as sql
from kh_core.db.platform import catalog as catalog_sql
from kh_core.hub.hub import Hub, SourceRef


def earlier_names(hub: Hub, ref: SourceRef) -> list[SourceRef]:
    """The push sources that have left the catalog with documents in them, and that this one may have been.

    Two names that were ever in the catalog together are two sources. Of those that left together, one with the same
    settings is preferred.
    """
    present = list(hub.datasets[ref.dataset].sources)
    if not (left := set(sql.sources_left.all(hub.knowledge, dataset=ref.dataset, present=present))):
        return []
    versions, settings = defaultdict[str, set[int]](set), dict[str, object]()
    for row in catalog_sql.push_sources.all(hub.platform, dataset=ref.dataset):
        versions[row.name].add(row.number)
        settings[row.name] = row.settings

    def likelihood(name: str) -> tuple[int, bool]:
        return max(versions[name], default=0), settings.get(name) == settings.get(ref.name)

    names, covered = set[str](), set(versions[ref.name])
    candidates = sorted((left | versions.keys()).difference(present), key=likelihood, reverse=True)
    for _, tied in groupby(candidates, likelihood):
        accepted = [name for name in tied if covered.isdisjoint(versions[name])]
        names.update(accepted)
        covered = covered.union(*(versions[name] for name in accepted))
    return [SourceRef(ref.dataset, name) for name in sorted(names & left)]
