"""A clone that holds a ref's commits and the names of its files, but no document's text."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kh_core.sources.files.git.contents import BlobReader, Contents, sizes_in
from kh_core.sources.files.git.program import Git, GitError
from kh_core.sources.files.git.remote import PARTIAL, WITHOUT_FILES, Remote

MAX_FILES = 1_000_000
"""A few small trees that hold one another can name billions."""
_TIP = "refs/tip"


class Change(NamedTuple):
    seconds: int
    path: str
    blob_id: str


class Clone:
    def __init__(self, git: Git, remote: Remote, scratch: Path) -> None:
        self._git, self._remote, self._scratch = git, remote, scratch

    def find(self, ref: str) -> str:
        """The commit that a ref names now. Where there is a clone to add to, the server need not list its refs."""
        with suppress(GitError):
            return self._remote.fetch_ref(self._aside(self._tip()), ref)
        return self._remote.find(self._git, ref)

    def _tip(self) -> str:
        return self._git.run("rev-parse", "--verify", f"{_TIP}^{{object}}").strip()

    def update(self, commit: str) -> None:
        """Brings in a commit. History that a force-push has dropped goes, with a clone that is damaged."""
        with suppress(GitError):
            if (tip := self._tip()) == commit:
                return
            self._fetch(commit, since=tip)
            if self.descends(commit, tip):
                self._git.configured([*PARTIAL, ("gc.autoDetach", "false")]).run("gc", "--auto", "--quiet")
                return
        shutil.rmtree(self._git.folder, ignore_errors=True)
        self._git.create(like=commit)
        self._fetch(commit, since=None)

    def _aside(self, since: str | None) -> Git:
        """Some servers send the files' content too, so all goes to a scratch folder, and only the rest is kept."""
        objects = self._scratch / f"since-{since}"
        (objects / "info").mkdir(parents=True, exist_ok=True)
        (objects / "info" / "alternates").write_text(f"{self._git.folder / 'objects'}\n")
        return self._git.configured(GIT_OBJECT_DIRECTORY=str(objects))

    def _fetch(self, commit: str, since: str | None) -> None:
        aside = self._aside(since)
        try:
            self._remote.fetch(aside, [commit])
        except GitError as error:
            if not (since and "unresolved delta" in str(error)):
                raise
            # Such a server sends an edited file as a difference from the old one, which git must then ask for.
            self._remote.fetch(aside.configured(GIT_NO_LAZY_FETCH="0"), [commit])
        options = ("--objects", "--no-object-names", f"--filter={WITHOUT_FILES}", "--missing=allow-any")
        self._keep(aside, aside.run("rev-list", *options, commit, *([f"^{since}"] if since else [])).split())
        self._git.run("update-ref", _TIP, commit)

    def _keep(self, holder: Git, object_ids: Collection[str]) -> None:
        if object_ids:
            pack = self._git.folder / "objects" / "pack" / "pack"
            for name in holder.run("pack-objects", "--quiet", str(pack), lines=object_ids).split():
                Path(f"{pack}-{name}.promisor").touch()

    def descends(self, commit: str, ancestor: str) -> bool:
        with suppress(GitError):
            self._git.run("merge-base", "--is-ancestor", ancestor, commit)
            return True
        return False

    def files(self, commit: str) -> dict[str, str]:
        """Each path of a commit, with its mode, type and id as one string."""
        lines = (line.partition("\t") for line in self._git.fields("ls-tree", "-rz", commit))
        files = {path: described for described, _, path in islice(lines, MAX_FILES)}
        if next(lines, None):
            raise GitError(f"it has more than {MAX_FILES:,} files")
        return files

    def keep_and_read(self, blob_ids: Collection[str], contents: Contents) -> dict[str, bytes]:
        """Reads what every listing needs, which is fetched only once: the workspace map, and where links lead."""
        if not blob_ids:
            return {}
        if absent := set(blob_ids) - sizes_in(self._git, blob_ids).keys():
            contents.fetch(absent)
            self._keep(contents.git, absent)
        with ExitStack() as held:
            reader = BlobReader(self._git, held)
            return {blob_id: reader.read(blob_id) for blob_id in blob_ids}

    def paths_touched(self, since: str, commit: str) -> set[str]:
        """Those that differ between two commits, and those that were changed and changed back."""
        differing = self._git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", since, commit)
        return {*differing, *(change.path for change in self._changes(f"{since}..{commit}"))}

    def dates(self, commit: str, blob_ids: Mapping[str, str]) -> dict[str, int]:
        """When each path was last given this content. History is read only as far back as the oldest of them."""
        dates: dict[str, int] = {}
        for change in self._changes(commit) if blob_ids else ():
            if blob_ids.get(change.path) == change.blob_id:
                dates.setdefault(change.path, change.seconds)
                if len(dates) == len(blob_ids):
                    break
        return dates

    def _changes(self, revisions: str) -> Iterator[Change]:
        """Newest first. A merge changes only what differs from all its parents."""
        options = ("-z", "--format=%ct", "--raw", "-c", "--root", "--no-abbrev", "--no-renames", "--no-mailmap")
        fields, seconds = self._git.fields("log", *options, revisions, "--"), 0
        for field in map(str.strip, fields):
            if field.startswith(":"):
                yield Change(seconds, next(fields), field.split()[-2])
            elif field:
                seconds = int(field)
