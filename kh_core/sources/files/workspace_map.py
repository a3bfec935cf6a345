"""Which workspaces a file gets from its path."""

import json
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import ValidationError

from kh_core.base.decoding import decode
from kh_core.base.errors import HubError
from kh_core.base.keys import lies_under
from kh_core.catalog.base import Settings
from kh_core.catalog.sources.files import Mapping

MAP_FILE = ".kh-workspace-map.json"


class _MapFile(Settings):
    mappings: list[Mapping]


def parse_map(data: bytes, source: str) -> list[Mapping]:
    try:
        return _MapFile.model_validate(json.loads(decode(data))).mappings
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc'])) or 'the top level'}: {first['msg']}"
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError):
        problem = "it is not JSON text"
    raise HubError(f"{MAP_FILE} of source {source} is broken, so nothing was changed: mend it and run again.", problem)


def _segments(prefix: str) -> str:
    parts = unicodedata.normalize("NFC", prefix).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def enclosing(key: str) -> Iterator[str]:
    """The key and each path that it lies under, the longest first and the empty one last."""
    yield key
    while key:
        yield (key := key.rpartition("/")[0])


class WorkspaceMap:
    def __init__(
        self, base: Sequence[str], mappings: Sequence[Mapping], origin: Literal["catalog", "file"] | None
    ) -> None:
        self.base = sorted(set(base))
        self.origin = origin
        """Where the mappings are written. None if neither the catalog nor the folder has any."""
        self._by_prefix: dict[str, list[str]] = {}
        for mapping in mappings:
            prefix = _segments(mapping.path_prefix)
            self._by_prefix[prefix] = sorted({*self._by_prefix.get(prefix, base), *mapping.workspace_ids})
        self._unmatched = set(self._by_prefix)

    def workspaces(self, key: str) -> list[str]:
        """The source's workspaces, plus those of the longest prefix that matches on whole segments."""
        found = None
        while self._by_prefix:
            if key in self._by_prefix:
                self._unmatched.discard(key)
                found = self._by_prefix[key] if found is None else found
            if not key:
                break
            key = key.rpartition("/")[0]
        return self.base if found is None else found

    @property
    def prefixes(self) -> dict[str, list[str]]:
        """Each prefix, with the workspaces that it gives."""
        return self._by_prefix

    def vacant(self, unseen: Sequence[str]) -> list[str]:
        """The prefixes that have matched no file, but for those whose files an error could have hidden."""
        return [
            prefix
            for prefix in sorted(self._unmatched)
            if not any(lies_under(prefix, path) or lies_under(path, prefix) for path in unseen)
        ]

    def notes(self, unseen: Sequence[str]) -> list[str]:
        return [f"The workspace prefix '{prefix}/' matches no file." for prefix in self.vacant(unseen)]
