"""A service whose log names files and folders by id, as SharePoint's and Google Drive's do.

Such a log does not name what lies in a folder that was renamed, moved or shared anew. So the folders are kept with the
cursor, and one that has changed is walked. Their names are not kept, and are asked for when a path needs them.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kh_core.base.change_log import CursorExpired, Removed
from kh_core.base.errors import DocumentError
from kh_core.base.marks import stand_in
from kh_core.base.principals import GROUP
from kh_core.convert.metadata import parse_date
from kh_core.sources.services.api import AT_ONCE
from kh_core.sources.services.items import Access, Item, NotUnderstood, Unsure, path_of
from kh_core.sources.services.reader import Change, ServiceReader
from kh_core.web.fetch.errors import FetchError

TOP = ""
"""The parent of a root."""


class Node(NamedTuple):
    id: str
    parent: str | None
    name: str
    is_folder: bool
    version: str = ""
    size: int = 0
    url: str | None = None
    modified: str | None = None
    skipped: str | None = None
    detail: str | None = None
    is_reshared: bool = False
    """The log says that its permissions have changed."""


class Folder(NamedTuple):
    parent: str | None
    label: str
    """A mark of its name."""
    sharing: str
    """A digest of its permissions."""


class TreeReader(ServiceReader):
    inspects_at_once = AT_ONCE
    _folders: dict[str, Folder]
    _names: dict[str, str]

    @abstractmethod
    def log(self, position: Any) -> tuple[Iterable[Node | Removed], Any]:
        """The roots and what has changed since the position, or with none every node, and the next position."""

    @abstractmethod
    def children(self, folder: str) -> Iterable[Node]: ...

    @abstractmethod
    def node(self, id_: str) -> Node | Removed: ...

    @abstractmethod
    def access(self, id_: str) -> Access:
        """All who may read it, by inheritance too. Raises DocumentError or NotUnderstood."""

    def try_permissions(self, id_: str) -> None:
        """For `try_rights`: reads who may read an item, and who is in the groups among them."""
        for name in self.access(id_).readers:
            if name.startswith(GROUP):
                self.members(name.removeprefix(GROUP))

    def walk(self, folders: Iterable[str]) -> Iterator[Node]:
        """All that lies below some folders."""
        waiting = list(seen := set(folders))
        while waiting:
            for node in self.children(waiting.pop()):
                yield node
                if node.is_folder and node.id not in seen:
                    seen.add(node.id)
                    waiting.append(node.id)

    def changes(self, cursor: Any) -> Iterator[Change]:
        before = {id_: Folder(*folder) for id_, folder in cursor["folders"].items()} if cursor else {}
        logged, position = self.log(cursor and cursor["position"])
        nodes = {(node.key if isinstance(node, Removed) else node.id): node for node in logged}
        self._folders, self._names = {id_: folder for id_, folder in before.items() if id_ not in nodes}, {}
        folders = self._place([node for node in nodes.values() if isinstance(node, Node) and node.is_folder])
        changed = [node.id for node in folders if node.is_reshared or self._folders[node.id] != before.get(node.id)]
        if cursor:
            below = self._below(changed)
            self._place([node for node in below.values() if node.is_folder])
            nodes |= below
        self._folders = {id_: folder for id_, folder in self._folders.items() if _lineage(self._folders, id_)}
        for id_ in before.keys() & {*changed, *(nodes.keys() - self._folders.keys())}:
            yield Unsure(tuple(filter(None, (before[each].label for each in _lineage(before, id_)))))
        files = []
        for id_, node in nodes.items():
            if isinstance(node, Node) and not node.is_folder and node.parent in self._folders:
                files.append(node)
            elif id_ not in self._folders:
                yield Removed(id_)
        yield from self._items(files)
        self.cursor = {"position": position, "folders": self._folders}

    def _below(self, folders: list[str]) -> dict[str, Node]:
        try:
            return {node.id: node for node in self.walk(folders)}
        except FetchError as error:
            if _is_closed(error):  # every later poll would stop at the same folder, and take no access away
                raise CursorExpired from None
            raise

    def _place(self, nodes: list[Node]) -> list[Node]:
        """Puts folders in the tree, and gives those that lie within the source.

        Their permissions are read before those of their files, so that a change in between shows at the next poll.
        """
        self._names |= {node.id: node.name for node in nodes}
        self._folders |= {node.id: Folder(node.parent, self._label_of(node), "") for node in nodes}
        within = [node for node in nodes if _lineage(self._folders, node.id)]
        placed = []
        for node, access in zip(within, self.client.each(self._access, [node.id for node in within]), strict=True):
            self._folders[node.id] = self._folders[node.id]._replace(sharing=stand_in(access))
            # Permissions that cannot be read may have changed in any way.
            placed.append(node._replace(is_reshared=True) if access.hidden else node)
        return placed

    def look_up(self, ids: list[str]) -> Iterable[Item]:
        nodes = [node for node in self.client.each(self._node, ids) if isinstance(node, Node)]
        return self._items([node for node in nodes if node.parent in self._folders])

    def _label_of(self, folder: Node) -> str:
        return self.label(path_of([folder.name]))

    def _items(self, files: list[Node]) -> Iterator[Item]:
        above = {id_ for parent in {file.parent for file in files} for id_ in _lineage(self._folders, parent)}
        for folder in self.client.each(self._node, above - self._names.keys()):
            if isinstance(folder, Removed) or self._label_of(folder) != self._folders[folder.id].label:
                raise CursorExpired  # it has changed in a way that the log has not told
            self._names[folder.id] = folder.name
        return self.client.each(self._item, files)

    def version(self, id_: str, detail: str | None) -> str | None:
        node = self._node(id_)
        return node.version if isinstance(node, Node) else None

    def _node(self, id_: str) -> Node | Removed:
        try:
            return self.node(id_)
        except FetchError as error:
            if _is_closed(error):  # one file that is closed to us must not stop every poll
                return Removed(id_)
            raise

    def _item(self, node: Node) -> Item:
        path = path_of([*(self._names[id_] for id_ in _lineage(self._folders, node.parent)), node.name])
        is_read = not (self.excludes(path) or node.skipped or self.unread_reason(path, node.size))
        access, modified = self._access(node.id) if is_read else Access(), parse_date(node.modified)
        return Item(node.id, path, node.version, node.size, node.url, modified, access, node.skipped, node.detail)

    def _access(self, id_: str) -> Access:
        try:
            return self.access(id_) if self.mirrors else Access()
        except NotUnderstood as error:
            return Access(hidden=f"one of its permissions is not understood: {error}")
        except DocumentError as error:
            return Access(hidden=f"its permissions cannot be read: {error}")
        except (TypeError, AttributeError):
            return Access(hidden="its permissions are not in the form that the service documents")


def _is_closed(error: FetchError) -> bool:
    return error.gone or error.status == 403


def _lineage(folders: dict[str, Folder], id_: str | None) -> list[str]:
    """The ids from a root down to a folder. There are none if it lies under no root."""
    ids: list[str] = []
    while id_ != TOP:
        if id_ is None or id_ not in folders or len(ids) > len(folders):
            return []
        ids.append(id_)
        id_ = folders[id_].parent
    return ids[::-1]
