"""Lists what has changed in a repository since its last listing, and reads its files."""

import hashlib
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from kh_core.base.errors import DocumentError, HubError
from kh_core.base.file_names import NAMES_VERSION
from kh_core.base.keys import lies_under
from kh_core.catalog.sources.files import GitSource
from kh_core.convert import registry
from kh_core.convert.converter import Converter
from kh_core.db.knowledge import git as sql
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.git import storage
from kh_core.sources.files.git.clone import Clone
from kh_core.sources.files.git.contents import Contents
from kh_core.sources.files.git.program import Git, GitError
from kh_core.sources.files.git.remote import Remote
from kh_core.sources.files.git.tree import Tree
from kh_core.sources.files.reader import FileReader, hidden_folder, moment
from kh_core.sources.files.workspace_map import WorkspaceMap
from kh_core.sources.reader import Entry, Inspection, Located, Outcome

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def _blob_id(document: Located) -> str:
    """A document's location is the id of its content, so that it can be read whatever the ref has moved on to."""
    return (document.location or b"").hex()


def _unreadable(error: Exception) -> DocumentError:
    return DocumentError(f"it cannot be read: {error}", transient=True)


class GitReader(FileReader):
    source: GitSource

    def __init__(self, hub: Hub, ref: SourceRef, source: GitSource) -> None:
        super().__init__(hub, ref, source)
        self._remote = Remote(source.git, hub.home, hub.catalog.web)
        self._held, self._first_use = ExitStack(), threading.Lock()
        self._commit, self._listed_blobs = "", list[str]()

    def close(self) -> None:
        self._held.close()

    def _git(self, folder: Path) -> Git:
        return Git(folder.absolute(), lambda: self.checkpoint())

    @cached_property
    def _scratch(self) -> Path:
        return Path(self._held.enter_context(storage.scratch_folder(self.hub))).absolute()

    @cached_property
    def _contents(self) -> Contents:
        return Contents(self._git(self._scratch / "contents"), self._remote, self.source.ref, self._held)

    def link_to(self, key: str) -> str | None:
        link = super().link_to(key)
        return link and link.replace("{ref}", quote(self.source.ref))

    def entries(self) -> Iterator[Entry]:
        try:
            folder = self._scratch / "clone" if self.dry_run else storage.clone_folder(self.hub, self.ref)
            clone = Clone(self._git(folder), self._remote, self._scratch)
            self._commit = clone.find(self.source.ref)
            clone.update(self._commit)
            tree = Tree(clone, self._commit, self._contents)
            workspaces = self.read_map(lambda: tree.map_file)
            self.only = self._keys_to_look_at(clone, tree)
            yield from self._completed(list(self._entries(tree, self._within_only(tree), workspaces)), clone, tree)
        except (GitError, OSError) as error:
            raise HubError(
                f"The repository of source {self.ref.name} cannot be read, so nothing was changed: "
                "check its URL, its ref and its credentials.",
                str(error),
            ) from None
        for prefix in workspaces.vacant(()):
            # The map learns that a prefix is in use from the first document under it, changed or not.
            under = (key for key in tree.paths if lies_under(key, prefix))
            any(not entry.skipped for entry in self._entries(tree, under, workspaces))
        self.notes += workspaces.notes(())

    def _settings_mark(self) -> bytes:
        """Stands for all that a listing depends on, besides the commit."""
        converters = [(each.extensions, each.cache_key(self.conversion)) for each in registry.FORMATS.values()]
        settings = (self.source.model_dump(), self.conversion.model_dump(), converters, self.map and self.map.prefixes)
        return self.hub.marker(self.ref.dataset).input(repr((settings, self.code_version, NAMES_VERSION)).encode())

    def _keys_to_look_at(self, clone: Clone, tree: Tree) -> list[str] | None:
        """The keys that later commits have touched or the last listing left open, or None for all keys."""
        if self.dry_run or self.must_list_all:
            return None
        since = sql.last_listed.first(self.hub.knowledge, settings=self._settings_mark(), **self.where)
        if since is None or not (since == self._commit or clone.descends(self._commit, since)):
            return None
        paths = set() if since == self._commit else clone.paths_touched(since, self._commit) | tree.links.keys()
        keys = tree.keys_affected_by(paths)
        keys |= set(sql.unsettled.all(self.hub.knowledge, **self.where))
        return [hidden_folder(key) or key for key in keys]

    def _within_only(self, tree: Tree) -> Iterable[str]:
        if self.only is None:
            return tree.paths
        keys = set(self.only)
        folders = tuple(key for key in keys if key.endswith("/"))
        return [key for key in tree.paths if key in keys or key.startswith(folders)]

    def _entries(self, tree: Tree, keys: Iterable[str], workspaces: WorkspaceMap) -> Iterator[Entry]:
        """The entries for these keys, without their sizes and dates."""

        def as_file(key: str, path: str | None) -> Entry | None:
            if path is None or not tree.is_file(path):
                return None
            blob_id = tree.blob_id(path)
            return self.file_entry(key, blob_id, 0, None, workspaces, bytes.fromhex(blob_id))

        def entry(key: str, path: str) -> Entry:
            if {".", ".."} & set(path.split("/")):  # git makes no such tree, and the map could be misled by one
                return Entry(key, skipped="its path has a part that is only dots")
            if path in tree.links:
                target = tree.resolve(path)
                return self.link_entry(key, target, workspaces, lambda: as_file(key, target))
            return as_file(key, path) or Entry(key, skipped="a submodule: add its repository as a source")

        return self.flat_entries(((key, tree.paths[key]) for key in keys), entry)

    def _completed(self, entries: list[Entry], clone: Clone, tree: Tree) -> Iterator[Entry]:
        """Adds sizes and dates. Only content that is new to its document is fetched."""
        files = [entry for entry in entries if not entry.skipped]
        self._listed_blobs = list(map(_blob_id, files))
        rows = sql.known_files.all(self.hub.knowledge, keys=[entry.key for entry in files], **self.where)
        known = {(row.key, row.stamp, row.converter): row.size for row in rows}
        self._contents.fetch([_blob_id(new) for new in files if (new.key, new.stamp, new.converter) not in known])
        paths = {entry.key: tree.resolve(tree.paths[entry.key]) or "" for entry in files}
        dates = clone.dates(self._commit, {path: tree.blob_id(path) for path in paths.values()})
        for entry in entries:
            if entry.skipped:
                yield entry
                continue
            size = self._contents.sizes.get(_blob_id(entry), known.get((entry.key, entry.stamp, entry.converter), 0))
            date = moment(dates[path]) if (path := paths[entry.key]) in dates else None
            yield entry._replace(size=size, dated_at=date, modified_at=date)

    def note_listed(self) -> None:
        sql.forget_listed.run(self.hub.knowledge, **self.where)
        sql.note_listed.run(self.hub.knowledge, commit=self._commit, settings=self._settings_mark(), **self.where)

    def _size(self, document: Located) -> int:
        """Fetches the file if need be, and with it the others of this listing."""
        blob_id = _blob_id(document)
        if blob_id not in self._contents.sizes:
            self._contents.fetch([blob_id, *self._listed_blobs])
        if blob_id not in self._contents.sizes:
            raise GitError("the repository no longer has this version")
        return self._contents.sizes[blob_id]

    def blocks(self, document: Located) -> Iterator[bytes]:
        try:
            self.refuse_if_large(self._size(document))
            yield self._contents.read(_blob_id(document))
        except (GitError, OSError) as error:
            raise _unreadable(error) from None

    def inspect(self, entry: ListedEntry) -> Inspection:
        """A file that is too large fails at its conversion. Failing here would fetch it again at every listing."""
        if registry.too_large_reason(entry.size, self.conversion):
            return Inspection(hashlib.sha256(entry.location or b"").digest())
        return super().inspect(entry)

    def read(self, document: Located) -> tuple[str, bytes]:
        name, data = super().read(document)
        if data.startswith(_LFS_POINTER):
            raise DocumentError("it is kept in Git LFS, which is not fetched: read a checkout of it as a folder")
        return name, data

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        try:
            with self._first_use:
                contents = self._contents
            contents.fetch(list(map(_blob_id, documents)))
        except (GitError, OSError) as error:
            return iter([(document, _unreadable(error)) for document in documents])
        return super().extract(documents, converter)
