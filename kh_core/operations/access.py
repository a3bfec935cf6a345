"""Why a record is in a workspace, or is hidden from one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from kh_core.base.errors import UsageError
from kh_core.db.knowledge import corpus as sql
from kh_core.db.knowledge import workspaces as workspaces_sql
from kh_core.db.knowledge.corpus import CopyAccess
from kh_core.hub.hub import Hub, SourceRef
from kh_core.records import brake
from kh_core.sources.kinds import open_reader


class Access(NamedTuple):
    workspace: str
    visible: bool
    reason: str


def of_record(hub: Hub, dataset: str, record: int, asked: str | None = None) -> list[Access]:
    """One line for each workspace that the record has or was meant to have, and for the one that is asked about."""
    copies = sql.access.all(hub.knowledge, record=record)
    has = set(workspaces_sql.of_record.all(hub.knowledge, record=record))
    names = {name for copy in copies for name in (*copy.workspaces, *copy.linked, *copy.unlinked)}
    lines = []
    for name in sorted(names | has | ({asked} if asked else set())):
        found = [reason for copy in copies for reason in _reasons(hub, dataset, copy, name, name in has)]
        lines.append(Access(name, name in has, "; ".join(dict.fromkeys(found)) or "no source or link gives it"))
    return lines


def why_hidden(hub: Hub, dataset: str, record: int) -> list[str]:
    """A sentence for each copy that is in no workspace because its permissions at its source are not known."""
    sentences = []
    for copy in sql.access.all(hub.knowledge, record=record):
        if copy.location and not copy.workspaces:
            with suppress(UsageError), open_reader(hub, SourceRef(dataset, copy.source)) as reader:
                if reason := reader.why_hidden(copy.location):
                    sentences.append(f"{copy.key} is hidden from every workspace, since {reason}.")
    return sentences


def _reasons(hub: Hub, dataset: str, copy: CopyAccess, workspace: str, visible: bool) -> Iterator[str]:
    is_listed, is_linked = workspace in copy.workspaces, workspace in copy.linked
    if visible:
        if workspace in copy.served_workspaces and workspace not in copy.withheld and not copy.excluded:
            yield f"from {_origin(hub, SourceRef(dataset, copy.source), workspace)} of {copy.source}, for {copy.key}"
        if is_linked and not copy.excluded:
            by = "a confirmed older version" if workspace in copy.inherited else f"`kh link` on {copy.key}"
            yield f"from {by}"
        if workspace in copy.interests:
            yield f"from the interest {copy.interests[workspace]}, for {copy.key}"
    elif workspace in copy.unlinked:
        yield "taken away by `kh unlink`, until `kh link`"
    elif (is_listed or is_linked) and copy.excluded:
        yield f"the patterns of {copy.source} now leave {copy.key} out"
    elif workspace in copy.withheld:
        command = brake.approval_command(hub, SourceRef(dataset, copy.source))
        yield f"the text of {copy.key} is from a narrower prefix: mend the map, or run `{command}`"
    elif is_listed and copy.served and copy.missing:
        yield f"the text of {copy.key} has moved to where this workspace is not given"
    elif is_listed or is_linked:
        yield f"given for a version of {copy.key} that is not published yet"


def _origin(hub: Hub, ref: SourceRef, workspace: str) -> str:
    with suppress(UsageError), open_reader(hub, ref) as reader:
        return "the `workspaces`" if workspace in hub.source(ref).workspaces else reader.workspace_origin
    return "the last listing"
