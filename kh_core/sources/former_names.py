"""The other names that a source's documents have had, because the source was renamed, split, moved or added again."""

from collections import defaultdict
from collections.abc import Iterator

from kh_core.db.platform import catalog as catalog_sql
from kh_core.sources.reader import Reader


class FormerNames:
    """Worked out from the catalog's history, which says where each name has ever read from."""

    def __init__(self, reader: Reader) -> None:
        origins = defaultdict[str, set[str]](set)
        self._latest: dict[str, str] = {}
        for name, settings in catalog_sql.past_sources.all(reader.hub.platform, **reader.where):
            if (origin := reader.origin(settings)) is not None:
                origins[name].add(origin)
                self._latest[name] = origin
        self._origins = {reader.ref.name: origins.pop(reader.ref.name, set())}
        while related := [name for name, own in origins.items() if self._overlaps(own)]:
            self._origins |= {name: origins.pop(name) for name in related}
        self.sources = self._origins.keys() - {reader.ref.name}
        """The other sources that have read from where this one has, or from where one of them has."""

    def _overlaps(self, origins: set[str]) -> bool:
        known = set[str]().union(*self._origins.values())
        return any(one.startswith(other) or other.startswith(one) for one in origins for other in known)

    def of(self, source: str, key: str) -> Iterator[tuple[str, str]]:
        """Each other source and key that this document could have had, as where its own source started elsewhere."""
        here = self._latest.get(source, "")
        for origin in self._origins[source] - {here}:
            if (here + key).startswith(origin):
                yield source, (here + key)[len(origin) :]
        waiting, seen = [(source, key)], {source}
        while waiting:
            name, key = waiting.pop()
            places = [origin + key for origin in self._origins[name]]
            for other in self._origins.keys() - seen:
                origins = self._origins[other]
                keys = {place[len(origin) :] for place in places for origin in origins if place.startswith(origin)}
                for found in keys:
                    seen.add(other)
                    waiting.append((other, found))
                    yield other, found
