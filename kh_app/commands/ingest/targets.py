"""From the arguments of `kh ingest` to sources in the catalog."""

from collections.abc import Sequence
from pathlib import Path

from kh_app.commands.output import tell
from kh_core.base.errors import HubError, UsageError
from kh_core.base.git_addresses import looks_like_repository
from kh_core.catalog import file
from kh_core.hub.hub import SourceRef


def home() -> Path:
    return file.find_home() or Path.cwd()


def written(folder: Path) -> file.Raw:
    path = folder / file.FILE_NAME
    return file.read_raw(path) if path.exists() and path.read_bytes().strip() else {}


def kind_of(target: str, crawl: bool = False) -> str:
    if crawl:
        return "crawl"
    if looks_like_repository(target):
        return "git"
    if target.lower().startswith(("http://", "https://")):
        return _kind_on_the_web(target)
    if "://" in target:
        return "folder"
    if not file.typed_path(target).exists():
        raise UsageError(f"There is no {target}: give a folder, a file, or a URL that starts with https://.")
    return "opml" if target.lower().endswith(".opml") else "folder"


def _kind_on_the_web(url: str) -> str:
    from kh_core.web.detect import detect
    from kh_core.web.fetch.git_refs import is_repository

    web = file.parse({"datasets": {}, "web": written(home()).get("web")}).web
    try:
        kind = detect(url, web)
    except HubError:
        if is_repository(url, web):  # a plain git server has no page at a repository's address
            return "git"
        raise
    return "git" if kind == "urls" and is_repository(url, web) else kind


def add(
    targets: Sequence[str], dataset: str | None, name: str | None, workspaces: Sequence[str], crawl: bool = False
) -> list[SourceRef]:
    if not targets:
        return []
    from kh_core.catalog import edit

    kinds = [kind_of(target, crawl) for target in targets]  # all are checked before any is written
    if "urls" in kinds:
        tell("A page is added alone. To follow its links as well, add it with --crawl.")
    home().mkdir(parents=True, exist_ok=True)
    added = (edit.add_source(home(), dataset, name, *pair, workspaces) for pair in zip(kinds, targets, strict=True))
    return list(dict.fromkeys(SourceRef(*ref) for ref in added))
