"""What every tree of files shares, on a disk or in an object store: which count, and as what."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from kh_core.catalog.sources import FolderSource
from kh_core.convert import formats
from kh_core.errors import DocumentError
from kh_core.hub import Hub, SourceRef
from kh_core.sources.reader import Entry, Reader, link
from kh_core.sources.workspace_map import MAP_FILE, WorkspaceMap, parse_map

_TEMPORARY = re.compile(r"^~\$|^~.*\.tmp$|~$|^#.*#$|\.(tmp|temp|swp|bak|part|partial|crdownload)$", re.IGNORECASE)
_SYSTEM = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information", "lost+found", "@eadir"}
_OURS = {".kh", MAP_FILE}


class _Patterns:
    """Patterns as in .gitignore."""

    def __init__(self, patterns: Sequence[str]) -> None:
        from pathspec import GitIgnoreSpec

        self.matches = GitIgnoreSpec.from_lines(patterns).match_file


class FileReader(Reader):
    def __init__(self, hub: Hub, ref: SourceRef, source: FolderSource) -> None:
        super().__init__(hub, ref)
        self.source = source
        self._include = _Patterns(source.include) if source.include else None
        self._exclude = _Patterns(source.exclude) if source.exclude else None
        self._reincludes = any(pattern.startswith("!") for pattern in source.exclude)
        self._format = cache(self._format_of)

    def workspace_map(self, map_file: bytes | None) -> WorkspaceMap:
        mappings = self.source.mappings
        if mappings is None:
            mappings = [] if map_file is None else parse_map(map_file, self.ref.name)
        return WorkspaceMap(self.source.workspaces, mappings)

    def wants(self, key: str) -> bool:
        """Whether the patterns let a file in. What they keep out is not recorded, not even by name."""
        if key in _OURS or (self._exclude and self._exclude.matches(key)):
            return False
        return self._include is None or self._include.matches(key)

    def prunes(self, folder_key: str) -> bool:
        """Whether nothing in a folder can be wanted."""
        if folder_key.rpartition("/")[2] in _OURS:
            return True
        if self._exclude and not self._reincludes and self._exclude.matches(f"{folder_key}/"):
            return True
        top = folder_key.partition("/")[0]
        return bool(self.source.include) and all(
            re.fullmatch(r"/([^/*?\[]|\\.)+", pattern) and pattern[1:].replace("\\", "") != top
            for pattern in self.source.include
        )

    @staticmethod
    def hidden_reason(name: str) -> str | None:
        if name.startswith(".") or name.lower() in _SYSTEM:
            return "hidden or kept by the system"
        return "a temporary file" if _TEMPORARY.search(name) else None

    def _format_of(self, extension: str) -> tuple[str | None, str | None]:
        name = f"file{extension}"
        reason = formats.unsupported_reason(name)
        return reason, None if reason else formats.converter_for(name, self.conversion)

    def file_entry(
        self,
        key: str,
        stamp: str | None,
        size: int,
        modified_at: datetime,
        workspaces: WorkspaceMap,
        location: bytes | None,
    ) -> Entry:
        name = key.rpartition("/")[2]
        unsupported, converter = self._format(name[name.rfind(".") :] if "." in name else "")
        if reason := self.hidden_reason(name) or unsupported:
            return Entry(key, skipped=reason)
        url = link(self.source.link, key)
        return Entry(
            key, stamp, converter, size, workspaces.workspaces(key), None, location, url, modified_at=modified_at
        )

    def refuse_if_large(self, size: int) -> None:
        if reason := formats.too_large_reason(size, self.conversion):
            raise DocumentError(reason)
