"""The pages of sources, and what a curator does there: approving a hold, and uploading files."""

import unicodedata
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from starlette.datastructures import UploadFile

from kh_app.inspector.actions import Done, Form, Proposal, state_of
from kh_app.inspector.paging import Asked, paged
from kh_app.inspector.waiting import Waiting
from kh_core.base.document import Document
from kh_core.base.errors import Outdated, UsageError
from kh_core.base.wording import counted, listed
from kh_core.convert import registry
from kh_core.db.knowledge import inspection as sql
from kh_core.db.knowledge.brake import HeldPlan
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import lookup, pushing, status, syncing
from kh_core.records import brake
from kh_core.runs import faults
from kh_core.search.library import Library
from kh_core.sources import source_status

VIEWS = ("held", "failed", "missing", "pending", "skipped", "indexed")
"""Most urgent first. A source's page opens on the first of the first four that holds anything."""
_FEEDS_TO_A_PAGE = 10
_NAMES_SHOWN = 20


def states(hub: Hub) -> dict[str, Any]:
    # A source's own faults are on its row, which is current even where no daemon reviews them.
    others = status.current_faults(hub, apart_from=faults.OF_SOURCES)
    return {"sources": sorted(status.sources(hub), key=lambda source: str(source.ref)), "faults": others}


def waiting(hub: Hub) -> Iterator[Waiting]:
    for ref, plan in brake.held_plans(hub).items():
        why = f"It would {listed(change for change, _ in _changes(plan))}."
        yield Waiting(f"A large change to {ref.name} is on hold", why, quote(f"/sources/{ref}"), ref.dataset)


def source(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    ref = SourceRef(asked["dataset"], asked["source"])
    found = next(iter(status.sources(hub, ref)), None)
    if found is None:
        raise lookup.NotFound("There is no such source.")
    library.check(ref.dataset)
    counts = {view: found.documents[view] for view in VIEWS} | {"all": found.total}
    urgent = next((view for view in VIEWS[:4] if counts[view]), "all")
    view = asked["view"] if asked.get("view") in counts else urgent
    settings = hub.source(ref) if found.kind else None
    every = settings and settings.every
    feeds = partial(sql.feeds.all, hub.knowledge, every=every, **ref.where)
    plan = brake.held_plans(hub).get(ref)
    return {
        "source": found,
        "settings": settings,
        "dataset": ref.dataset,
        "counts": counts,
        "view": view,
        "documents": paged(asked, _documents(hub, ref, view)),
        "feeds": every and paged(asked, feeds, _FEEDS_TO_A_PAGE, "feeds"),
        "plan": plan,
        "changes": plan and list(_changes(plan)),
        "problems_at": state.listed_at if (state := source_status.states(hub).get(ref)) else None,
        "now": datetime.now(UTC),
    }


def _documents(hub: Hub, ref: SourceRef, view: str) -> Callable[..., list[sql.DocumentState]]:
    return partial(sql.documents.all, hub.knowledge, datasets=[ref.dataset], source=ref.name, view=view, words=None)


def _changes(plan: HeldPlan) -> Iterator[tuple[str, str]]:
    """Each thing that a plan would do, with what ends that part of the hold and loses nothing."""
    for count, change, way_back in (
        (plan.removals, "remove {}", "put the files back"),
        (plan.rewrites, "replace most of the text of {}", "put the earlier texts back"),
        (plan.costly, "go over the token budget for {}", "take the new files out or raise `brake.tokens`"),
        (plan.widenings, "show {} to more workspaces", "move the files back"),
    ):
        if count:
            yield change.format(counted(count, "document")), way_back


def approve(hub: Hub, library: Library, form: Form) -> Proposal:
    ref = SourceRef(form.text("dataset"), form.text("source"))
    if (plan := brake.held_plans(hub).get(ref)) is None:
        raise Outdated("This source has no change on hold any more.")
    keys = [row.key for row in _documents(hub, ref, "held")(limit=_NAMES_SHOWN + 1, offset=0)]
    return Proposal(
        f"Approve the change to {ref.name}?",
        [
            *(f"The hub will {change}." for change, _ in _changes(plan)),
            "Only this change is approved. Another large one will be held again.",
        ],
        "Approve",
        lambda hub, by: syncing.approve(hub, None, ref, plan.digest),
        ref.dataset,
        f"Approved a change to {ref.name}, to {listed(change for change, _ in _changes(plan))}",
        state=plan.digest,
        quoted={"Documents": "\n".join(keys[:_NAMES_SHOWN] + ["…"] * (len(keys) > _NAMES_SHOWN))},
        sync=ref,
    )


def upload(hub: Hub, library: Library, form: Form) -> Proposal:
    ref = pushing.push_source(hub, form.text("source"), form.text("dataset"))
    files, always = _checked(hub, ref, form.files("files")), hub.source(ref).workspaces
    own = form.names("workspaces")
    present = sql.pushed.all(hub.knowledge, keys=list(files), **ref.where)
    replaced, readers = [row.key for row in present], sorted({*always, *own})
    effects = [
        f"{counted(len(files), 'file')} will be stored in {ref.name}, and become searchable.",
        f"Readers in {listed(readers)} will find them." if readers else "They will be in no workspace.",
    ]
    if replaced:
        effects.append(f"They replace {counted(len(replaced), 'document')} of the same name.")
    if lost := {name for row in present for name in row.workspaces} - set(readers):
        effects.append(f"What they replace leaves {listed(sorted(lost))}.")
    lists = {"New": [key for key in files if key not in replaced], "Replaced": replaced}

    def perform(hub: Hub, by: str) -> Done:
        documents = (Document(key, data=partial(_read, file), workspaces=own) for key, file in files.items())
        try:
            pushing.put(hub, ref, documents)
        except pushing.Refused as refused:
            reasons = " ".join(f"{each.key} was not stored: {each.reason}." for each in refused.refusals)
            if not (taken := refused.put.stored + refused.put.unchanged):
                raise UsageError(reasons) from None
            return Done(f"Uploaded {counted(taken, 'file')} to {ref.name}", reasons)
        return Done()

    return Proposal(
        f"Upload to {ref.name}?",
        effects,
        "Upload",
        perform,
        ref.dataset,
        f"Uploaded {counted(len(files), 'file')} to {ref.name}",
        state=state_of(always),
        also_rests_on=present,
        quoted={label: "\n".join(keys) for label, keys in lists.items() if keys},
        sync=ref,
    )


def _checked(hub: Hub, ref: SourceRef, files: list[UploadFile]) -> dict[str, UploadFile]:
    """The files by their keys. What is sure to be refused is refused now, before any is stored."""
    by_key = {unicodedata.normalize("NFC", file.filename or "").strip(): file for file in files}
    if not files or len(by_key) < len(files):
        raise UsageError("Choose at least one file, and no two with the same name.")
    limit = pushing.size_limit(hub, ref)
    for key, file in by_key.items():
        if not registry.format_for(key, hub.datasets[ref.dataset].conversion):
            raise UsageError(f"{key} cannot be read, so nothing was stored: {registry.unsupported_reason(key)}.")
        if not 0 < (file.size or 0) <= limit:
            fault = f"over the source's limit of {limit / registry.MEGABYTE:.3g} MB" if file.size else "empty"
            raise UsageError(f"{key} is {fault}, so nothing was stored.")
    return by_key


def _read(file: UploadFile) -> bytes:
    file.file.seek(0)
    return file.file.read()
