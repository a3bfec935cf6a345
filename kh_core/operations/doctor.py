"""`kh doctor`: each check is tried whatever became of the others."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from kh_core.base.errors import DocumentError, HubError
from kh_core.catalog.file import typed_path
from kh_core.catalog.sources.files import FolderSource
from kh_core.catalog.sources.services import ServiceSettings
from kh_core.control import notify
from kh_core.control.startup import prepare_for_writing
from kh_core.db.servers import ServerState
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.runs import capacity
from kh_core.sources.kinds import open_reader


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str


def examine(hub: Hub) -> list[Finding]:
    prepared = _try("servers, id key and catalog", partial(_hub, hub))
    findings = [prepared, *map(_server, hub.servers.describe())]
    if prepared.ok:
        findings.append(_try("connections", partial(_connections, hub)))
        findings += [_try(f"embedding for {dataset}", partial(_embedding, hub, dataset)) for dataset in hub.datasets]
    for ref in hub.sources(lambda source: source.enabled and isinstance(source, FolderSource)):
        findings.append(_try(f"source {ref}", partial(_folder, hub, ref)))
    for ref in hub.sources(lambda source: source.enabled and isinstance(source, ServiceSettings)):
        findings.append(_try(f"source {ref}", partial(_service, hub, ref)))
    if hub.catalog.web.pullmd:
        findings.append(_try("PullMD", partial(_pullmd, hub)))
    if hub.catalog.alerts:
        findings.append(_try("alerts", partial(_alerts, hub)))
    if any(each.digest.to for dataset in hub.datasets.values() for each in dataset.interests.values()):
        findings.append(_try("digests", partial(_digests, hub)))
    return findings


def _try(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except HubError as error:
        return Finding(name, False, str(error))


def _server(state: ServerState) -> Finding:
    parts = [
        state.mode,
        state.postgres and f"postgres {state.postgres}",
        state.pgvector and f"pgvector {state.pgvector}",
    ]
    return Finding(
        f"{state.server} server", state.up, f"{', '.join(filter(None, parts))}. {state.advice or ''}".strip()
    )


def _hub(hub: Hub) -> str:
    prepare_for_writing(hub)
    return "They belong together."


def _connections(hub: Hub) -> str:
    allowed, needed = capacity.connections_allowed(hub), capacity.KEPT_BACK + capacity.FOR_A_RUN
    if allowed < needed:
        raise HubError(
            f"The servers allow {allowed}, and the daemon with one run needs {needed}: "
            "raise `max_connections`, or the login's or the database's connection limit."
        )
    return f"The servers allow {allowed}, so runs go {capacity.runs_at_once(allowed)} at a time."


def _embedding(hub: Hub, dataset: str) -> str:
    settings = generations.active(hub, dataset).recipe.embedding
    return f"{settings.model} answers with {len(hub.model(settings).embed_query('a test'))} dimensions."


def _folder(hub: Hub, ref: SourceRef) -> str:
    folder = getattr(hub.source(ref), "folder", "")
    if "://" in folder:
        return "An object store or a file server, which the next listing tries."
    if not os.access(path := hub.home / typed_path(folder), os.R_OK | os.X_OK):
        raise HubError(f"{path} cannot be listed: mount it, or correct its path in kh.yaml.")
    return "Its folder can be listed."


def _service(hub: Hub, ref: SourceRef) -> str:
    from kh_core.sources.services.reader import ServiceReader

    with open_reader(hub, ref) as reader:
        assert isinstance(reader, ServiceReader)
        try:
            return reader.try_rights()
        except DocumentError as error:
            raise HubError(f"{error.reason[0].upper()}{error.reason[1:]}.") from None


def _pullmd(hub: Hub) -> str:
    assert hub.catalog.web.pullmd
    with hub.services.pullmd(hub.catalog.web.pullmd) as client:
        if not client.is_ready():
            raise HubError("It does not answer: start it, or correct `web.pullmd.url` in kh.yaml.")
    return "It is ready."


def _digests(hub: Hub) -> str:
    for dataset in hub.datasets.values():
        for workspace, interests in dataset.interests.items():
            if invalid := notify.invalid_urls(interests.digest.to):
                raise HubError(f"Apprise does not know digest URL number {invalid[0] + 1} of {workspace}: correct it.")
    return "Apprise knows every URL."


def _alerts(hub: Hub) -> str:
    if invalid := notify.invalid_urls(hub.catalog.alerts):
        raise HubError(f"Apprise does not know alert URL number {invalid[0] + 1}: correct it in kh.yaml.")
    return "Apprise knows every URL."
