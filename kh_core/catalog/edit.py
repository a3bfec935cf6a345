"""The changes that commands make to kh.yaml."""

import fcntl
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kh_core.base.errors import UsageError
from kh_core.catalog.base import NAME_PATTERN, NAME_RULE
from kh_core.catalog.file import FILE_NAME, Raw, as_list, copy_of, parse, read_raw, refuse_mistakes, sources_of
from kh_core.catalog.placement import place
from kh_core.catalog.syntax import load


def add_source(
    home: Path, dataset: str | None, name: str | None, kind: str, target: str, workspaces: Sequence[str]
) -> tuple[str, str]:
    """Returns the dataset and source that now have `target`. A relative path starts at the working directory."""
    with _editing(home) as raw:
        if raw.get("datasets"):
            parse(raw, home / FILE_NAME)  # the run that follows needs the variables too
        changed, dataset, name = with_source(raw, home, dataset, name, kind, target, workspaces)
        raw.update(changed)
    return dataset, name


def with_source(
    raw: Raw, home: Path, dataset: str | None, name: str | None, kind: str, target: str, workspaces: Sequence[str]
) -> tuple[Raw, str, str]:
    """What `add_source` would make of `raw`, which is left as it is."""
    if not all(re.fullmatch(NAME_PATTERN, given) for given in (dataset, name) if given is not None):
        raise UsageError(f"Choose another name: {NAME_RULE}.")
    refuse_mistakes(raw, home / FILE_NAME)
    raw = copy_of(raw)
    datasets = raw["datasets"] = raw.get("datasets") or {}
    if dataset is None and len(datasets) > 1:
        raise UsageError(f"There are several datasets; choose one of {', '.join(datasets)} with --dataset.")
    dataset = dataset or next(iter(datasets), "default")
    sources = sources_of(raw, dataset)
    name = place(sources, home, name, kind, target, [workspace.strip() for workspace in workspaces])
    datasets[dataset] = {**(datasets.get(dataset) or {}), "sources": sources}
    parse({"datasets": {dataset: {"sources": {name: sources[name]}}}})
    return raw, dataset, name


def remove_source(home: Path, dataset: str, source: str) -> None:
    with _editing(home) as raw:
        take_out(raw, dataset, source)


def take_out(raw: Raw, dataset: str, source: str) -> None:
    """Takes a source out of a catalog, and out of the interests that name it."""
    sources_of(raw, dataset).pop(source, None)
    for given in (((raw.get("datasets") or {}).get(dataset) or {}).get("interests") or {}).values():
        for each in (given, *((given or {}).get("about") or {}).values()):
            if isinstance(each, dict) and source in (named := as_list(each.get("sources"))):
                each["sources"] = [name for name in named if name != source]


def remove_dataset(home: Path, dataset: str) -> None:
    with _editing(home) as raw:
        (raw.get("datasets") or {}).pop(dataset, None)


def revise_sources(home: Path, dataset: str, revised: Callable[[str, Raw], Raw]) -> None:
    """Gives each source the settings that `revised(name, settings)` returns."""
    with _editing(home) as raw:
        for name, source in sources_of(raw, dataset).items():
            source.update(revised(name, source))


@contextmanager
def _editing(home: Path) -> Iterator[Raw]:
    """Yields the catalog under a lock, and saves it if it was changed."""
    path = (home / FILE_NAME).resolve()
    try:
        home.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # the folder, because saving replaces the file
            content = path.read_bytes() if path.exists() else b""
            before = {} if load(content) is None else read_raw(path)
            after = copy_of(before)
            yield after
            if after != before:
                from kh_core.catalog.layout import rewritten

                _replace(path, rewritten(content, before, after))
        finally:
            os.close(folder)
    except OSError as error:
        raise UsageError(f"Cannot change {path} ({error.strerror}); fix that, or edit it by hand.") from None


def _replace(path: Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix=".kh-edit-", dir=path.parent) as scratch:
        draft = Path(scratch, FILE_NAME)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            status = path.stat()
            draft.chmod(status.st_mode)
            with suppress(PermissionError):  # only root may give a file away
                os.chown(draft, status.st_uid, status.st_gid)
        draft.replace(path)
