"""Lists a tree of files folder by folder, so that an error hides no more than the folder that it is in."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from kh_core.base.errors import HubError
from kh_core.base.file_names import hidden_reason
from kh_core.sources.files.reader import FileReader, key_for
from kh_core.sources.files.workspace_map import MAP_FILE, WorkspaceMap
from kh_core.sources.reader import Entry


class FolderItem(Protocol):
    """As much of `os.DirEntry` as a walk needs."""

    @property
    def name(self) -> str: ...

    def is_dir(self, *, follow_symlinks: bool) -> bool: ...


Item = TypeVar("Item", bound=FolderItem)


class WalkingReader(FileReader, Generic[Item]):
    """Its abstract methods raise OSError. Paths start at the root, and a folder's ends in a slash or is empty."""

    @abstractmethod
    def items(self, path: str) -> AbstractContextManager[list[Item]]:
        """What a folder holds."""

    @abstractmethod
    def entry(self, key: str, path: str, item: Item, workspaces: WorkspaceMap) -> Entry:
        """The line for an item that is no folder."""

    @abstractmethod
    def map_file(self) -> bytes | None:
        """The workspace map, if there is one."""

    @abstractmethod
    def unlistable(self, error: OSError) -> HubError:
        """What to say when the root cannot be listed."""

    def entries(self) -> Iterator[Entry]:
        try:
            workspaces = self.read_map(self.map_file)
        except OSError as error:
            raise HubError(
                f"{MAP_FILE} of source {self.ref.name} cannot be read ({error.strerror}), so nothing was changed."
            ) from None
        waiting = [("", "")]
        while waiting:
            prefix, path = waiting.pop()
            below: list[tuple[str, str]] = []
            try:
                yield from self._folder_entries(prefix, path, workspaces, below)
            except OSError as error:
                if not prefix:
                    raise self.unlistable(error) from None
                self.could_not_list(f"The folder {prefix} cannot be listed: {error.strerror}.", prefix[:-1])
            waiting += reversed(below)
        self.notes += workspaces.notes(self.unseen)

    def _folder_entries(
        self, prefix: str, path: str, workspaces: WorkspaceMap, below: list[tuple[str, str]]
    ) -> Iterator[Entry]:
        with self.items(path) as items:
            items.sort(key=attrgetter("name"), reverse=True)
            taken = {item.name for item in items}
            while items:
                item = items.pop()  # each keeps its status, so a huge folder's are let go one by one
                name = item.name
                key = prefix + key_for(name, taken)
                try:
                    if not item.is_dir(follow_symlinks=False):
                        if self.wants(key):
                            yield self.entry(key, path + name, item, workspaces)
                    elif reason := hidden_reason(name):
                        yield from self.hidden_folder_entries(f"{key}/", reason)
                    elif not self.prunes(key):
                        below.append((f"{key}/", f"{path}{name}/"))
                except OSError as error:
                    self.could_not_list(f"{key} cannot be looked at: {error.strerror}.", key)
