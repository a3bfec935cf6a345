"""The page of a record's versions, which shows one of them or the difference between two."""

from typing import Any

from kh_app.inspector.markdown import sanitised
from kh_app.inspector.pages import MARKDOWN_CHARACTERS
from kh_app.inspector.paging import Asked, paged
from kh_core.base.errors import UsageError
from kh_core.hub.hub import Hub
from kh_core.operations.history import History
from kh_core.search.library import Library

_VERSIONS_TO_A_PAGE = 10
_MOST_CHANGES = 100


def history(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    past = History(hub, library, int(asked["number"]), None)
    versions = past.versions()
    numbers = [version.version for version in versions]
    newest_first = list(zip(versions, [None, *numbers], strict=False))[::-1]
    shown = {
        "record": past.found.record,
        "dataset": past.found.dataset,
        "versions": versions,
        "listed": paged(asked, lambda limit, offset: newest_first[offset : offset + limit], _VERSIONS_TO_A_PAGE),
    }
    if "version" in asked or len(numbers) == 1:
        number, markdown = past.text(_number(asked, "version", numbers[0]))
        html = sanitised(markdown[:MARKDOWN_CHARACTERS])
        return shown | {"version": number, "html": html, "is_cut": len(markdown) > MARKDOWN_CHARACTERS}
    old, new = _number(asked, "old", numbers[-2]), _number(asked, "new", numbers[-1])
    diff = past.difference(old, new).diff
    changes = _changes(diff[:MARKDOWN_CHARACTERS])
    is_cut = len(diff) > MARKDOWN_CHARACTERS or len(changes) > _MOST_CHANGES
    return shown | {"old": old, "new": new, "changes": changes[:_MOST_CHANGES], "is_cut": is_cut}


def _number(asked: Asked, name: str, otherwise: int) -> int:
    written = asked.get(name, str(otherwise))
    if not written.isdecimal() or len(written) > 9:
        raise UsageError(f"The address's `{name}` must be a version's number.")
    return int(written)


def _changes(diff: str) -> list[tuple[str, ...]]:
    """Each stretch that a unified diff shows, as it was and as it became."""
    hunks = [hunk.split("\n")[1:] for hunk in diff.split("\n@@")[1:]]
    return [tuple("\n".join(line[1:] for line in lines if line[:1] in (" ", side)) for side in "-+") for lines in hunks]
