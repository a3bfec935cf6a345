"""Keeps the members of the groups that a source's permissions name. No document is touched when they change."""

from collections.abc import Callable
from datetime import timedelta

from kh_core.base import principals
from kh_core.base.errors import DocumentError
from kh_core.db.knowledge import services as sql
from kh_core.records import narrowings
from kh_core.sources.reader import Reader
from kh_core.sources.services.api import Client
from kh_core.web.fetch.errors import FetchError


class Groups:
    def __init__(self, reader: Reader, client: Client, every: timedelta, members: Callable[[str], set[str]]) -> None:
        self._reader, self._client, self._every, self._members = reader, client, every, members
        self._outage: str | None = None
        self._known = {row.name: row for row in sql.groups.all(reader.hub.knowledge, **reader.where)}
        self._problems = {name: row.problem for name, row in self._known.items()}

    def refresh(self) -> None:
        """Reads the groups that are due, the longest unread first. A listing that someone asked for reads them all."""
        reader = self._reader
        rows = sorted(self._known.values(), key=lambda row: row.age, reverse=True)
        self._read([row.name for row in rows if row.problem or row.age >= self._every or not reader.automatic])
        if not reader.dry_run and sql.has_losses.one(reader.hub.knowledge, **reader.where):
            narrowings.announce(reader.hub)  # so that a restore to before now is noticed
            sql.note_losses_shared.run(reader.hub.knowledge, **reader.where)

    def follow(self, named: set[str], are_all: bool) -> None:
        """Reads the groups that a listing has named for the first time, and forgets those that nothing names."""
        reader = self._reader
        self._read(sorted(named - self._known.keys()))
        unused = self._known.keys() - named if are_all else set()
        if unused and not reader.dry_run:
            sql.forget_groups.run(reader.hub.knowledge, names=list(unused), **reader.where)
        for name, problem in self._problems.items():
            if problem and name not in unused:
                reader.notes.append(f"No one is let in through {name}, since its members cannot be read: {problem}.")

    def _read(self, names: list[str]) -> None:
        """Each group commits alone. One that cannot be read has no members, and one that is left unread lapses."""
        reader = self._reader
        if reader.dry_run:
            return
        lasts = max(timedelta(days=1), 3 * self._every, 3 * reader.hub.source(reader.ref).every)
        for name, (members, problem) in zip(names, self._client.each(self._ask, names), strict=True):
            self._problems[name] = problem
            sql.keep_group.run(
                reader.hub.knowledge, name=name, members=sorted(members), problem=problem, lasts=lasts, **reader.where
            )

    def _ask(self, name: str) -> tuple[set[str], str | None]:
        if self._outage:
            return set(), self._outage
        try:
            return self._members(name.removeprefix(principals.GROUP)), None
        except DocumentError as error:
            if isinstance(error, FetchError) and error.status is None:  # every other group would wait as long
                self._outage = error.reason
            return set(), error.reason
