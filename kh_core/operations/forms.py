"""Form templates: listing them, and suggesting answers for their fields."""

from collections.abc import Iterator
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from kh_core.base.errors import HubError, UsageError
from kh_core.db.knowledge import forms as sql
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.forms import FormField, Template
from kh_core.embed.model import Model
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.operations.lookup import find_records
from kh_core.search.library import Library, Question
from kh_core.search.query import MAX_QUERY_CHARACTERS

_UNRELATED = ("When are orchards pruned?", "Who approves an invoice?", "Which chord opens this song?")
_LEAST_SIMILARITY = 0.55


class Suggested(NamedTuple):
    field: FormField
    answers: list[AnswerHit]
    """Best first, and empty if no promoted question is near enough."""

    def is_too_long(self, hit: AnswerHit) -> bool:
        words, characters = self.field["word_limit"], self.field["character_limit"]
        return bool((words and len(hit.answer.split()) > words) or (characters and len(hit.answer) > characters))


def templates(hub: Hub, dataset: str | None, workspace: str | None = None) -> list[Template]:
    return sql.templates.all(hub.knowledge, dataset=hub.dataset_to_read(dataset), workspace=workspace, record=None)


def near_enough(model: Model) -> float:
    """Half way from unrelated questions to equal ones, since some models give a high cosine to any two texts."""
    try:
        vectors = [model.embed_query(question) for question in _UNRELATED]
    except HubError as error:
        raise HubError(f"No suggestions were made. {error}") from None
    unrelated = fmean(float(one @ other) for one, other in combinations(vectors, 2))
    return max(_LEAST_SIMILARITY, (1 + unrelated) / 2)


def suggest(hub: Hub, doc: str | int, dataset: str | None, k: int, min_similarity: float | None) -> Iterator[Suggested]:
    """Gives each field's best promoted answers. It asks as a reader who is limited to the template's workspace."""
    dataset, (record,) = find_records(hub, [doc], dataset)
    template = sql.templates.first(hub.knowledge, dataset=dataset, workspace=None, record=record)
    if template is None:
        raise UsageError(f"{doc} is no form template that can be used: `kh explain record:{record}` says what it is.")
    if min_similarity is None:
        min_similarity = near_enough(hub.model(generations.active(hub, dataset).recipe.embedding))
    with Library(hub.home) as library:
        for field in template.fields:
            question = Question(field["question"][:MAX_QUERY_CHARACTERS], k=k, min_similarity=min_similarity)
            found = library.answers(question, dataset, allowed=[template.workspace])
            if found.is_degraded and found.notice:  # keywords alone would say that most fields have no answer
                raise HubError(f"No suggestions were made. {found.notice.partition('. ')[2]}")
            yield Suggested(field, found.answers)
