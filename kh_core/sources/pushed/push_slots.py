"""Where a pushed document is stored, so that a limited caller never meets a document that is not its own.

A key has numbered slots. A caller replaces only what lies wholly within its workspaces, and otherwise takes a slot that
has never been another's: so it inherits no record number, link or withdrawal either.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import count

from kh_core.base.keys import slot_key
from kh_core.db.knowledge import supplied as sql
from kh_core.db.knowledge.supplied import Holder, Released
from kh_core.sources.pushed.push import PushReader, is_url

NO_WORKSPACE = ""
"""Stands for someone who gave no workspace, so that what they pushed never becomes wholly another's."""


class Caller:
    """Whoever writes to a source. `allowed` is None if they are not limited to some workspaces."""

    def __init__(self, reader: PushReader, allowed: Collection[str] | None) -> None:
        self.allowed = None if allowed is None else set(allowed) - {NO_WORKSPACE}
        self.name = "" if allowed is None else reader.marker.label(repr(sorted(set(allowed))))
        self._always = set(reader.source.workspaces)

    def owns(self, workspaces: Iterable[str]) -> bool:
        """Whether a document with these workspaces of its own is wholly the caller's."""
        if self.allowed is None:
            return True
        names = set(workspaces) or {NO_WORKSPACE}
        if NO_WORKSPACE in names and self._always:
            names = names - {NO_WORKSPACE} | self._always
        return names <= self.allowed

    def sees(self, workspaces: Iterable[str]) -> bool:
        return self.allowed is None or not self.allowed.isdisjoint({*workspaces, *self._always})


class Slots:
    """Who holds and who has held some keys. It is true for as long as the source's listing is locked."""

    def __init__(
        self, reader: PushReader, caller: Caller, marks: list[bytes], former: list[bytes] | None, source: str = ""
    ) -> None:
        """`marks` are those of the keys as given, and `former` theirs under the source's earlier names.

        It is None if nothing has ever been withdrawn. `source` is an earlier name to look under instead.
        """
        self._reader, self._caller = reader, caller
        self._holders, self._released = defaultdict[bytes, list[Holder]](list), defaultdict[bytes, list[Released]](list)
        for holder in sql.holders.all(reader.hub.knowledge, marks=marks, source=source or reader.ref.name):
            self._holders[holder.given_mark].append(holder)
        if former is None and caller.allowed is None:
            return
        for released in sql.released.all(reader.hub.knowledge, marks=marks + (former or [])):
            self._released[released.given_mark].append(released)

    def page(self, key: str, mark: bytes) -> tuple[str, Holder | None]:
        """The slot of a URL's page, with what it holds. Only callers who fetch with the same rights share one."""
        if self._caller.allowed is not None:
            lend = self._reader.source.lend
            key = slot_key(
                key, self._reader.marker.label(repr((sorted(lend.private_hosts), sorted(lend.credentials_for))))
            )
        return key, next(
            (holder for holder in self._holders.get(mark, ()) if holder.is_page and holder.key == key), None
        )

    def replaced(self, key: str, mark: bytes, workspaces: list[str]) -> Holder | None:
        """The document that a put replaces: of the caller's, the one that it wrote last, or else the nearest."""
        own = (
            holder
            for holder in self._holders.get(mark, ())
            if self._caller.owns(holder.workspaces) and not holder.is_page and not (holder.key == key and is_url(key))
        )
        return max(
            own,
            key=lambda holder: (
                holder.writer == self._caller.name,
                holder.workspaces == workspaces,
                len(set(holder.workspaces).intersection(workspaces)),
            ),
            default=None,
        )

    def free(self, key: str, mark: bytes) -> str:
        """The stored key for a new document. A URL's first slot is kept for its page."""
        taken = {holder.key_mark for holder in self._holders.get(mark, ())}
        taken |= {slot.key_mark for slot in self._released.get(mark, ()) if not self._caller.owns(slot.workspaces)}
        if not taken and not is_url(key):
            return key
        slots = (slot_key(key, number) for number in count(is_url(key)))
        return next(slot for slot in slots if self._reader.key_mark(slot) not in taken)

    def past(self, mark: bytes) -> list[bytes]:
        """The marks under which the caller may hear that a key was withdrawn: all but those of others' documents."""
        released = self._released.get(mark, ())
        seen = [slot.key_mark for slot in released if self._caller.sees(slot.workspaces)]
        return seen if any(slot.key_mark == mark for slot in released) else [mark, *seen]
