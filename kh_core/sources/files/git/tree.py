"""The files of one commit."""

import os

from kh_core.sources.files.git.clone import Clone
from kh_core.sources.files.git.contents import Contents
from kh_core.sources.files.reader import key_for
from kh_core.sources.files.workspace_map import MAP_FILE

_FILE, _LINK = "100", "120000"
_MOST_LINKS = 40


class Tree:
    def __init__(self, clone: Clone, commit: str, contents: Contents) -> None:
        self._files = clone.files(commit)
        taken = set(self._files)
        self.paths = {key_for(path, taken): path for path in self._files}
        """Each key's path."""
        links = [path for path, described in self._files.items() if described.startswith(_LINK)]
        needed = [*links, MAP_FILE] if self.is_file(MAP_FILE) else links
        read = clone.keep_and_read(set(map(self.blob_id, needed)), contents)
        self.links = {path: os.fsdecode(read[self.blob_id(path)]) for path in links}
        """What each symbolic link says."""
        self.map_file = read.get(self.blob_id(MAP_FILE), b"") if MAP_FILE in self._files else None

    def is_file(self, path: str) -> bool:
        return self._files.get(path, "").startswith(_FILE)

    def blob_id(self, path: str) -> str:
        return self._files[path].rpartition(" ")[2]

    def keys_affected_by(self, paths: set[str]) -> set[str]:
        """A name's key depends on whether another differs from it only in how its accents are composed."""
        composed = {key_for(path, set()) for path in paths}
        if not all(map(str.isascii, paths)):
            paths = paths | {path for path in self._files if key_for(path, set()) in composed}
        return composed | {key_for(path, composed) for path in paths}

    def resolve(self, path: str) -> str | None:
        """The path once every link on the way is followed, or None if they lead out of the repository."""
        done, left, followed = list[str](), path.split("/")[::-1], 0
        while left and followed <= _MOST_LINKS:
            name = left.pop()
            if name == "..":
                if not done:
                    return None
                done.pop()
            elif (target := self.links.get("/".join([*done, name]))) is not None:
                if target.startswith("/"):
                    return None
                left += reversed(target.split("/"))
                followed += 1
            elif name not in ("", "."):
                done.append(name)
        return path if left else "/".join(done)
