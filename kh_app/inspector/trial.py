"""Another generation's hits beside those of the active one."""

from dataclasses import dataclass
from typing import Any

from kh_app.inspector import query_words
from kh_app.inspector.paging import Asked
from kh_core.generations import generations
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import NotFound
from kh_core.search.library import Hit, Library, Query


@dataclass(frozen=True)
class Side:
    generation: Generation
    hits: list[Hit]
    notice: str | None

    def place_of(self, record: int) -> int | None:
        return next((place for place, hit in enumerate(self.hits, 1) if hit.id == record), None)


def trial(hub: Hub, library: Library, asked: Asked) -> dict[str, Any]:
    number, text = int(asked["number"]), asked.get("q", "").strip()
    other = next((each for each in generations.of(hub, None, "ready", "retired") if each.number == number), None)
    if other is None:
        raise NotFound("Only a generation that is ready or retired can be tried beside the active one.")
    both = [generations.active(hub, other.dataset), other]
    sides = [_side(library, generation, text, asked.get("workspace")) for generation in both] if text else []
    texts = (hit.text for side in sides for hit in side.hits)
    return {
        "dataset": other.dataset,
        "other": other,
        "workspaces": [workspace.name for workspace in library.workspaces(other.dataset)],
        "sides": sides,
        "words": query_words.pattern(hub, both[0].number, text, texts) if text else None,
    }


def _side(library: Library, generation: Generation, text: str, workspace: str | None) -> Side:
    """One passage a record, since two recipes may cut a text differently and only records can be compared."""
    query = Query(text, per_document=1, generation=generation.number, workspaces=[workspace] if workspace else None)
    answer = library.search(query, generation.dataset)
    return Side(generation, answer.hits, answer.notice)
