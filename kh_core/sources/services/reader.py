"""What every service shares: from its log of items to a listing.

A document's stored key is its path, with the service's id as the ending that no one is shown. It is known by that id.
"""

import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlsplit

from kh_core.base import principals
from kh_core.base.change_log import CursorExpired, Removed
from kh_core.base.errors import DocumentError, HubError, UsageError
from kh_core.base.file_names import hidden_reason
from kh_core.base.keys import name_of, shown_key, slot_key, slot_of
from kh_core.base.patterns import Patterns
from kh_core.catalog.file import Raw, typed_path
from kh_core.catalog.sources.base import BaseSource
from kh_core.catalog.sources.services import MirrorSettings, ServiceSettings
from kh_core.convert import registry
from kh_core.db.knowledge import services as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Inspection, Located, Reader
from kh_core.sources.services.api import Client
from kh_core.sources.services.cursor import StoredCursor
from kh_core.sources.services.groups import Groups
from kh_core.sources.services.items import Item, Note, Unsure

Change = Item | Removed | Unsure
_MOST_LOOK_UPS = 1000
"""Beyond this many documents to ask for one by one, a full listing is taken to be cheaper."""


class ServiceReader(Reader):
    workspace_origin = "the mirrored permissions"
    has_restrictions = False
    """The service may close a document to the source's workspaces. No one finds one that is, or may be, closed."""
    source: BaseSource
    cursor: Any = None
    """Set by `changes`: where the next listing starts."""

    def __init__(self, hub: Hub, ref: SourceRef, source: BaseSource) -> None:
        super().__init__(hub, ref)
        assert isinstance(source, ServiceSettings)
        self.source, self.address = source, urlsplit(getattr(source, source.kind))
        self.mirrors = isinstance(source, MirrorSettings) and source.permissions == "mirror"
        self.held = ExitStack()
        self.client = self.held.enter_context(Client(hub.catalog.web, lambda: self.checkpoint()))
        self._include = Patterns(source.include, ref.name) if source.include else None
        self._exclude = Patterns(source.exclude, ref.name)
        self._stored = StoredCursor(self)
        self.barred: list[str] = []
        """The keys that no one may find from this listing on."""
        self._paths: dict[str, str] = {}
        self._deleted: list[str] = []
        self._due: list[str] = []

    @abstractmethod
    def changes(self, cursor: Any) -> Iterator[Change]:
        """What has changed since the cursor, or with none every item. Raises CursorExpired or DocumentError."""

    def look_up(self, ids: list[str]) -> Iterable[Item]:
        """Those of these items that the source still holds. It is called after `changes`."""
        raise CursorExpired

    @abstractmethod
    def download(self, id_: str, detail: str | None) -> bytes:
        """Raises DocumentError."""

    def version(self, id_: str, detail: str | None) -> str | None:
        """An item's version now. Only a service with permissions, restrictions or exports is asked."""
        raise NotImplementedError

    def is_export(self, detail: str | None) -> bool:
        """Whether the item's bytes are made afresh for each download, and so differ where its text does not."""
        return False

    def members(self, group: str) -> set[str]:
        """The users in a group, however deeply. Raises DocumentError."""
        raise NotImplementedError

    @abstractmethod
    def try_rights(self) -> str:
        """For `kh doctor`: says what the credential can do, or raises DocumentError naming the right that it lacks."""

    def converter_for(self, path: str) -> str:
        return registry.converter_for(path, self.conversion)

    def label(self, name: str) -> str:
        """What stands for a name in the cursor, which outlives withdrawals and also covers what is excluded."""
        return name if self.is_offline or not name else self.marker.label(name)

    def needed(self, setting: str) -> str:
        """A setting without which the service cannot be asked."""
        if not (value := getattr(self.source, setting)):
            raise UsageError(f"Source {self.ref.name} needs `{setting}` in kh.yaml.")
        return str(value)

    def secret_file(self, setting: str, opening: str) -> str:
        """A secret that is given as it is, or as the path of its file."""
        if opening in (value := self.needed(setting)):
            return value
        try:
            return (self.hub.home / typed_path(value)).read_text()
        except (OSError, ValueError):
            raise UsageError(f"The `{setting}` of source {self.ref.name} is no file that can be read.") from None

    def entries(self) -> Iterator[Entry]:
        try:
            if self.is_offline:
                yield from self._checked()
            else:
                yield from self._listed()
        except DocumentError as error:
            message = f"Source {self.ref.name} cannot be listed, so no document was changed: `kh doctor` may say why."
            raise HubError(message, error.reason) from None

    def _checked(self) -> Iterator[Entry]:
        for item in _latest(self.changes(None))[0].values():
            if item and not self.excludes(item.path):
                if item.access.hidden:
                    self.problems.append(f"{item.path}: {item.access.hidden}")
                yield self._entry(self._skipping_closed(item), slot_key(item.shown_path or item.path, item.id))

    def _listed(self) -> Iterator[Entry]:
        every = self.source.groups_every if isinstance(self.source, MirrorSettings) else None
        groups = None if every is None else Groups(self, self.client, every, self.members)
        if groups and self.mirrors:
            groups.refresh()  # first, so that someone who has left a group loses it even if the listing fails
        try:
            items, deleted = self._changed()
            is_full = False
        except CursorExpired:
            items, deleted, is_full = _latest(self.changes(None))[0], set(), True
        marks = [self._id_mark(id_) for id_ in items]
        rows = sql.stored_keys.all(self.hub.knowledge, marks=marks, **self.where)
        stored, held = {slot_of(row.key): row.key for row in rows}, {slot_of(row.key) for row in rows if row.is_record}
        self.only = None if is_full else [*stored.values(), *self._due]
        self._deleted = [stored[id_] for id_ in deleted if id_ in stored]
        named = set[str]()
        for id_, item in items.items():
            if item is None:
                continue
            if self.excludes(item.path):
                self.barred += [stored[id_]] if id_ in stored else []
                continue
            key = slot_key(item.shown_path or item.path, id_)
            if item.shown_path:
                self._paths[id_] = item.path
            # A renamed document is listed under its old key, and takes the new one when the listing commits.
            if stored.get(id_, key) != key:
                self.renamed[stored[id_]] = key
            if id_ not in held:
                item = self._skipping_closed(item)
            elif self.has_restrictions and item.access.hidden:
                # Only the service's own word deletes a document. An error hides it.
                (self._deleted if item.skipped else self.barred).append(stored[id_])
            named.update(name for name in item.access.readers if name.startswith(principals.GROUP))
            yield self._entry(item, stored.get(id_, key))
        if groups:
            groups.follow(named, is_full)

    def _skipping_closed(self, item: Item) -> Item:
        """A text that may be restricted is not brought into the hub."""
        return item._replace(skipped=item.access.hidden) if self.has_restrictions and item.access.hidden else item

    def _changed(self) -> tuple[dict[str, Item | None], set[str]]:
        """The items that the log names or that are unsettled, and the ids of those that it reports as deleted."""
        if (cursor := self._stored.load()) is None:
            raise CursorExpired
        items, unsure = _latest(self.changes(cursor))
        within = self._keys_under(unsure) if unsure else []
        reported = items.keys() | set(map(slot_of, within))
        due = [row.key for row in self._stored.unsettled() if row.is_due or Note.unpacked(row.location).is_due]
        again = sorted(set(map(slot_of, [*within, *due])) - items.keys())
        if len(again) > _MOST_LOOK_UPS or "" in again:  # a key with no id is from when the source was of another kind
            raise CursorExpired
        self._due = due
        if again:
            items |= dict.fromkeys(again) | {item.id: item for item in self.look_up(again)}
        return items, {id_ for id_ in reported if items[id_] is None}

    def _keys_under(self, unsure: set[Unsure]) -> list[str]:
        label, paths = cache(self.label), []
        for path in sql.folders.all(self.hub.knowledge, **self.where):
            labels = tuple(label(name) for name in path.split("/") if name)
            if any(Unsure(labels[:depth]) in unsure for depth in range(len(labels) + 1)):
                paths.append(path)
        return sql.keys_in.all(self.hub.knowledge, folders=paths, **self.where)

    def unread_reason(self, path: str, size: int) -> str | None:
        if not registry.format_for(path, self.conversion):
            return hidden_reason(name_of(path)) or registry.unsupported_reason(path)
        return registry.too_large_reason(size, self.conversion)

    def _entry(self, item: Item, key: str) -> Entry:
        access = item.access
        workspaces = [] if access.hidden else sorted({*self.source.workspaces, *access.readers})
        if reason := item.skipped or self.unread_reason(item.path, item.size):
            return Entry(key, workspaces=workspaces, skipped=reason)
        note = Note(item.detail, access.hidden, access.until, item.is_parent).packed()
        converter = self.converter_for(item.path)
        return Entry(
            key, item.version, converter, item.size, workspaces, None, note, item.url, modified_at=item.modified_at
        )

    def note_listed(self) -> None:
        knowledge = self.hub.knowledge
        hidden = {"all": self.has_restrictions, "keys": self.barred, "workspaces": self.source.workspaces}
        sql.hide.run(knowledge, **hidden, **self.where)
        if keys := list(self.renamed.values()):
            marks, places = list(map(self.key_mark, keys)), list(map(self.place_mark, keys))
            sql.rename.run(knowledge, marks=marks, keys=keys, places=places, **self.where)
        self._stored.commit(self.cursor, self._deleted)

    def inspect(self, entry: ListedEntry) -> Inspection:
        if self.is_export(detail := Note.unpacked(entry.location).detail):
            return Inspection(_version_hash(entry.key, entry.stamp))
        data = self.read(entry)[1]
        # A later version may have other readers than those that were listed.
        if (self.mirrors or self.has_restrictions) and self.version(slot_of(entry.key), detail) != entry.stamp:
            raise DocumentError("it changed while it was being listed", transient=True)
        return Inspection(hashlib.sha256(data).digest())

    def read(self, document: Located) -> tuple[str, bytes]:
        data = self.download(slot_of(document.key), Note.unpacked(document.location).detail)
        self.refuse_if_large(len(data))
        return shown_key(document.key), data

    def input_hash(self, document: PendingDocument, data: bytes) -> bytes:
        """A document that is no longer as it was listed is asked for at the next poll, whatever the log says."""
        if self.is_export(detail := Note.unpacked(document.location).detail):
            found = _version_hash(document.key, self.version(slot_of(document.key), detail))
        else:
            found = super().input_hash(document, data)
        if found != document.input_hash and not self.dry_run:
            sql.unsettle.run(self.hub.knowledge, document=document.id)
        return found

    def cache_key(self, entry: Entry) -> str | None:
        return super().cache_key(entry._replace(key=self.renamed.get(entry.key, entry.key)))

    def _id_mark(self, id_: str) -> bytes:
        """An id is the same document in every source that reads this service."""
        return self.marker.url(f"{self._site}/{id_}")

    @cached_property
    def _site(self) -> str:
        return f"{self.source.kind}:{self.address.netloc.lower()}"

    def key_mark(self, key: str) -> bytes:
        return self._id_mark(slot_of(key))

    def place_mark(self, key: str) -> bytes:
        """A withdrawn document also stays out when it is uploaded again, with a new id, under its path."""
        return self.marker.path(self.ref.name, self._paths.get(slot_of(key), shown_key(key)))

    def why_hidden(self, location: bytes | None) -> str | None:
        return Note.unpacked(location).hidden

    def covers(self, key: str) -> bool:
        return self._include is None or self._include.match(shown_key(key))

    def excludes(self, key: str) -> bool:
        return not self.covers(key) or self._exclude.match(shown_key(key))

    def origin(self, settings: Raw) -> str | None:
        return f"{str(settings[self.source.kind]).rstrip('/')} /" if self.source.kind in settings else None

    def close(self) -> None:
        self.held.close()


def _latest(changes: Iterable[Change]) -> tuple[dict[str, Item | None], set[Unsure]]:
    """The last word on each item, which is None if it was removed, and the folders to be unsure of."""
    items, unsure = dict[str, Item | None](), set[Unsure]()
    for change in changes:
        if isinstance(change, Unsure):
            unsure.add(change)
        elif isinstance(change, Removed):
            items[change.key] = None
        else:
            items[change.id] = change
    return items, unsure


def _version_hash(key: str, version: str | None) -> bytes:
    return hashlib.sha256(f"export {slot_of(key)} {version}".encode()).digest()
