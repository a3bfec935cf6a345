"""Checks a target under the settings that `kh ingest` would use for it."""

import unicodedata
from contextlib import nullcontext
from pathlib import Path

from kh_core.base.errors import UsageError
from kh_core.base.urls import is_web_url, without_secrets
from kh_core.catalog import file
from kh_core.catalog.edit import with_source
from kh_core.catalog.sources import KINDS
from kh_core.catalog.sources.files import FolderSource
from kh_core.catalog.sources.services import ServiceSettings
from kh_core.convert.converter import Converter
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations.readiness.report import Report
from kh_core.operations.readiness.tally import Tally
from kh_core.pipeline.costing import Estimator
from kh_core.sources.kinds import open_reader


def check(target: str, home: Path, written: file.Raw, dataset: str | None) -> Report:
    """`written` is the hub's kh.yaml, and is empty if there is no hub. No server is started or asked."""
    file.refuse_mistakes(written, home / file.FILE_NAME)
    service = _service_meant(target, written, dataset)
    is_url = not service and target.lower().startswith(("http://", "https://"))
    if not service and "://" not in target and not file.typed_path(target).exists():
        raise UsageError(f"There is no {target}: give a folder, a file, or a URL that starts with https://.")
    is_folder = not is_url and not target.lower().endswith(".opml")
    hub, ref = _hub_for(target if is_folder and not service else None, home, written, dataset, service)
    settings = hub.datasets[ref.dataset]
    report = Report(_shown(target, is_url), "folder" if is_folder else "page", settings.recipe.embedding.model)
    tally = Tally(report, estimator := Estimator(settings.recipe, hub.model))
    if is_folder:
        from kh_core.operations.readiness.folder import check_folder

        with open_reader(hub, ref) as reader, hub.services.converter(reader.conversion) as converter:
            reader.is_offline = True
            check_folder(reader, _within(hub, ref, target), converter, tally)
    else:
        with hub.services.converter(settings.conversion.at(hub.home)) as converter:
            _check_web(hub, target, converter, tally)
    tally.finish()
    report.model = estimator.recipe.chosen(None).embedding.model
    report.conclude()
    return report


def _service_meant(target: str, written: file.Raw, dataset: str | None) -> SourceRef | None:
    """A service needs its credential, so it is checked as the source of kh.yaml that has this URL or name."""
    kinds = [kind for kind, source in KINDS.items() if issubclass(source, ServiceSettings)]
    for name in (name for name in written.get("datasets") or {} if dataset in (None, name)):
        for source, settings in file.sources_of(written, name).items():
            urls = [str(settings[kind]).rstrip("/") for kind in kinds if kind in settings]
            if urls and (target.rstrip("/") in urls or (target == source and not file.typed_path(target).exists())):
                return SourceRef(name, source)
    return None


def _shown(target: str, is_url: bool) -> str:
    if not is_url:
        return target.encode(errors="surrogateescape").decode(errors="backslashreplace")
    if not is_web_url(target):
        raise UsageError("That is no URL: write a whole one, such as https://example.org/page.")
    return without_secrets(target)


def _hub_for(
    folder: str | None, home: Path, written: file.Raw, dataset: str | None, service: SourceRef | None
) -> tuple[Hub, SourceRef]:
    """A hub with only the settings that bear on the target, so that no other source's variables need be set."""
    dataset = service.dataset if service else dataset
    names = list(written.get("datasets") or {}) or ["default"]
    if dataset not in names and (dataset or len(names) > 1):
        raise UsageError(f"Choose one of the datasets {', '.join(names)} with --dataset.")
    dataset = dataset or names[0]
    given = (written.get("datasets") or {}).get(dataset) or {}
    kept = {key: given[key] for key in ("recipe", "conversion") if key in given}
    name = ""
    if service:
        name = service.name
        kept["sources"] = {name: file.sources_of(written, dataset)[name]}
    elif folder:
        changed, _, name = with_source(written, home, dataset, None, "folder", folder, [])
        kept["sources"] = {name: file.sources_of(changed, dataset)[name]}
    raw = {"datasets": {dataset: kept}, "web": None if folder else written.get("web")}
    return Hub(home, raw=raw), SourceRef(dataset, name)


def _within(hub: Hub, ref: SourceRef, target: str) -> str:
    """The target's key in the source, which may reach further than the target does."""
    source = hub.source(ref)
    if not isinstance(source, FolderSource) or "://" in target:
        return ""
    inner = file.typed_path(target).resolve().relative_to((hub.home / file.typed_path(source.folder)).resolve())
    return unicodedata.normalize("NFC", "/".join(inner.parts))


def _check_web(hub: Hub, target: str, converter: Converter, tally: Tally) -> None:
    from kh_core.operations.readiness.web import WebCheck
    from kh_core.web.fetch.fetcher import Fetcher
    from kh_core.web.pages.routing import PageConverter

    web = hub.catalog.web
    with Fetcher(web) as fetcher, hub.services.pullmd(web.pullmd) if web.pullmd else nullcontext() as pullmd:
        WebCheck(fetcher, PageConverter(fetcher, converter, pullmd), tally).check(target)
