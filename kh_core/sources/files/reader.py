"""What every tree of files shares, wherever it is kept: which files count, and as what."""

import hashlib
import os
import re
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import TypeVar

from kh_core.base.file_names import hidden_reason
from kh_core.base.keys import name_of
from kh_core.base.patterns import Patterns
from kh_core.catalog.file import Raw, typed_path
from kh_core.catalog.sources.files import FolderSource, GitSource
from kh_core.convert import registry
from kh_core.convert.converter import Converter
from kh_core.db.knowledge.extraction import PendingDocument
from kh_core.db.knowledge.listing import ListedEntry
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.workspace_map import MAP_FILE, WorkspaceMap, parse_map
from kh_core.sources.reader import Entry, Inspection, Located, Outcome, Reader

File = TypeVar("File")

LEADS_OUT = "a link that leads out of the folder: copy the file in, or add its folder as a source"
IRREGULAR = "not a regular file"
_OURS = {".kh", MAP_FILE}
_LATEST_TIME = 2**35
_TEMPLATE = "form/"
"""How the converter of a form template starts, which the function is_template, in SQL, knows too."""
_TEMPLATE_VERSION = 1
"""Raise it when the fields that a file gives change."""
_LOGIN = re.compile(r"(?<=://)[^/]*@")


def key_for(path: str, taken: set[str]) -> str:
    """The key for a path or a name. Names compare as people read them, however the system composed their accents."""
    if path.isascii():
        return path
    legible = os.fsencode(path).decode(errors="backslashreplace")
    composed = unicodedata.normalize("NFC", legible)
    if composed != path and composed in taken:
        return legible
    taken.add(composed)
    return composed


def path_of(document: Located) -> str:
    """A file's path as its system spells it."""
    return os.fsdecode(document.location) if document.location else document.key


def hidden_folder(key: str) -> str | None:
    """The key of the outermost hidden folder that a file lies in."""
    folders = key.split("/")[:-1]
    for depth, name in enumerate(folders, 1):
        if name not in (".", "..") and hidden_reason(name):
            return "/".join(folders[:depth]) + "/"
    return None


@lru_cache(maxsize=1024)
def moment(seconds: int) -> datetime:
    """The time that a timestamp stands for, within what can be stored."""
    return datetime.fromtimestamp(min(max(seconds, 0), _LATEST_TIME), UTC)


def is_template(document: PendingDocument) -> bool:
    return document.converter.startswith(_TEMPLATE)


class FileReader(Reader):
    workspace_origin = "the workspace map"

    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource | GitSource) -> None:
        super().__init__(hub, ref)
        self.source = source
        self._include, self._exclude = self._patterns(source.include), self._patterns(source.exclude)
        self._forms = self._patterns(source.forms)
        as_text = [*self.conversion.as_text, *source.as_text]
        self._patterns(as_text)  # so that a wrong one is refused in the source's name
        encoding = source.encoding or self.conversion.encoding
        self.conversion = self.conversion.model_copy(update={"encoding": encoding, "as_text": as_text})
        self._cache_key = cache(lambda found: found.cache_key(self.conversion))
        if source.mappings is not None:
            self.map = WorkspaceMap(source.workspaces, source.mappings, "catalog")

    def _patterns(self, written: list[str]) -> Patterns | None:
        return Patterns(written, self.ref.name) if written else None

    def read_map(self, map_file: Callable[[], bytes | None]) -> WorkspaceMap:
        """The map for one listing: that of the catalog if it has one, or else the folder's own."""
        if self.source.mappings is not None:
            self.map = WorkspaceMap(self.source.workspaces, self.source.mappings, "catalog")
        elif (data := map_file()) is not None:
            self.map = WorkspaceMap(self.source.workspaces, parse_map(data, self.ref.name), "file")
        else:
            self.map = WorkspaceMap(self.source.workspaces, [], None)
        return self.map

    def origin(self, settings: Raw) -> str | None:
        """A repository on a disk is the same place as its folder. A URL that holds a password is not on record."""
        if not (written := settings.get("folder") or settings.get("git")):
            return None
        if str(written).startswith("${KH_SECRET_"):
            return "secret/"
        place = _LOGIN.sub("", os.path.expandvars(str(written)), count=1).rstrip("/")
        if "git" in settings:
            place = place.removesuffix(".git")
        # Links are not followed, since a share that is long gone could hang the listing.
        return (place if "://" in place else os.path.normpath(self.hub.home / typed_path(place))).rstrip("/") + "/"

    def excludes(self, key: str) -> bool:
        return not self.wants(key) or hidden_folder(key) is not None

    def covers(self, key: str) -> bool:
        return self._include is None or self._include.match(key)

    def wants(self, key: str) -> bool:
        """Whether the patterns let a file in. What they keep out is not recorded, not even by name."""
        if key in _OURS or (self._exclude and self._exclude.match(key)):
            return False
        return self.covers(key)

    def prunes(self, folder_key: str) -> bool:
        """Whether nothing in a folder can be wanted."""
        if name_of(folder_key) in _OURS:
            return True
        if self._exclude and not self._exclude.has_exceptions and self._exclude.match(f"{folder_key}/"):
            return True
        return self._include is not None and not self._include.may_match_under(folder_key)

    def hidden_folder_entries(self, folder_key: str, reason: str) -> list[Entry]:
        """The one line that stands for a hidden folder, unless the patterns keep it out."""
        is_wanted = not self.prunes(folder_key[:-1]) and self.wants(folder_key)
        return [Entry(folder_key, skipped=reason)] if is_wanted else []

    def flat_entries(self, files: Iterable[tuple[str, File]], entry: Callable[[str, File], Entry]) -> Iterator[Entry]:
        """The listing of a place that gives whole keys, and has no folders to walk."""
        hidden: set[str] = set()
        for key, file in files:
            if (folder := hidden_folder(key)) is None:
                if self.wants(key):
                    yield entry(key, file)
            elif folder not in hidden:
                hidden.add(folder)
                yield from self.hidden_folder_entries(folder, hidden_reason(folder.split("/")[-2]) or "")

    def link_entry(
        self, key: str, target: str | None, workspaces: WorkspaceMap, as_file: Callable[[], Entry | None]
    ) -> Entry:
        """The line for a symbolic link, which gives no more access than its target has.

        `target` is the path that it leads to, or None if that is outside the tree. `as_file` gives the link's line
        as if it were its target, or None if that is no file.
        """
        if target is None:
            reason = LEADS_OUT
        elif any(map(hidden_reason, target.split("/"))) or self.excludes(target := key_for(target, set())):
            reason = "a link to something hidden or excluded"
        elif entry := as_file():
            allowed = workspaces.workspaces(target)
            return entry._replace(workspaces=[name for name in entry.workspaces if name in allowed])
        else:
            reason = "a link to a folder or to nothing"
        return Entry(key, skipped=hidden_reason(name_of(key)) or reason)

    def file_entry(
        self,
        key: str,
        stamp: str | None,
        size: int,
        modified_at: datetime | None,
        workspaces: WorkspaceMap,
        location: bytes | None,
    ) -> Entry:
        name, found = name_of(key), registry.format_for(key, self.conversion)
        # With the extension of a format, only its first character can mark a file as hidden or temporary.
        if (not found or name[0] in ".~" or self.conversion.as_text) and (reason := hidden_reason(name)):
            return Entry(key, skipped=reason)
        if not found:
            return Entry(key, skipped=registry.unsupported_reason(key))
        given, url = workspaces.workspaces(key), self.link_to(key)
        converter = self._cache_key(found)
        if self._forms and self._forms.match(key):
            converter = f"{_TEMPLATE}{_TEMPLATE_VERSION} {converter}"
        return Entry(key, stamp, converter, size, given, None, location, url, modified_at=modified_at)

    def extract(self, documents: Sequence[PendingDocument], converter: Converter) -> Iterator[Outcome]:
        """Form templates go to a converter of their own."""
        yield from super().extract([each for each in documents if not is_template(each)], converter)
        if templates := list(filter(is_template, documents)):
            from kh_core.convert.formats.forms import read_form

            with Converter(self.conversion, read_form) as of_forms:
                yield from super().extract(templates, of_forms)

    @abstractmethod
    def blocks(self, document: Located) -> Iterator[bytes]:
        """A file's content, piece by piece. Raises DocumentError."""

    def inspect(self, entry: ListedEntry) -> Inspection:
        self.refuse_if_large(entry.size)
        digest = hashlib.sha256()
        for block in self.blocks(entry):
            digest.update(block)
        return Inspection(digest.digest())

    def read(self, document: Located) -> tuple[str, bytes]:
        return document.key, b"".join(self.blocks(document))
