"""What a git source keeps on the disk: a clone without documents, and scratch folders that last for one run."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from kh_core.catalog.sources.files import GitSource
from kh_core.hub.hub import Hub, SourceRef

_ABANDONED_SECONDS = 86_400


def _root(hub: Hub) -> Path:
    return hub.home / ".kh" / "git"


def clone_folder(hub: Hub, ref: SourceRef) -> Path:
    return _root(hub) / f"{ref.dataset}+{ref.name}.git"


def scratch_folder(hub: Hub) -> "tempfile.TemporaryDirectory[str]":
    for folder in (_root(hub).parent, _root(hub)):
        folder.mkdir(mode=0o700, exist_ok=True)
    return tempfile.TemporaryDirectory(".scratch", dir=_root(hub), ignore_cleanup_errors=True)


def sweep(hub: Hub) -> None:
    """Deletes the clones that no source has a use for, and the scratch folders that killed runs left."""
    used = {clone_folder(hub, ref) for ref in hub.sources(lambda source: isinstance(source, GitSource))}
    for folder in set(_root(hub).glob("*")) - used:
        with suppress(FileNotFoundError):
            if folder.suffix == ".git" or time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
