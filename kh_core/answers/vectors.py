"""Embeds the promoted questions, with the model of each generation that answers or soon may."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from kh_core.answers import alike
from kh_core.base import progress
from kh_core.base.errors import HubError
from kh_core.db.knowledge import answers as sql
from kh_core.db.knowledge import embedding as embedding_sql
from kh_core.db.knowledge.answers import Question
from kh_core.generations import generations
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.runs import queue

if TYPE_CHECKING:
    from kh_core.embed.model import Model

Checkpoint = Callable[[], None]


def is_behind(hub: Hub, dataset: str) -> bool:
    return any(
        sql.unembedded.all(hub.knowledge, dataset=dataset, space=active.space, limit=1)
        for active in generations.of(hub, dataset, "active")
    )


def embed_questions(hub: Hub, dataset: str, checkpoint: Checkpoint = lambda: None) -> int:
    """Embeds those that lack a vector, and gives their number. Raises if the active generation's model fails."""
    embedded = sum(_embed(hub, active, checkpoint) for active in generations.of(hub, dataset, "active"))
    embed_for_standby(hub, dataset, checkpoint)
    return embedded


def embed_for_standby(hub: Hub, dataset: str, checkpoint: Checkpoint) -> None:
    """Embeds for the generations that are not active. One whose model is out of reach catches up once it is active."""
    kept = generations.of(hub, dataset)
    sql.forget_spaces.run(hub.knowledge, dataset=dataset, spaces=[generation.space for generation in kept])
    for generation in kept:
        if generation.state != "active":
            with suppress(HubError):
                _embed(hub, generation, checkpoint)


def _embed(hub: Hub, generation: Generation, checkpoint: Checkpoint) -> int:
    where = {"dataset": generation.dataset, "space": generation.space}
    if waiting := sql.unembedded.all(hub.knowledge, limit=None, **where):
        _store_vectors(hub, generation, waiting, checkpoint)
    alike.compare(hub, generation)
    return len(waiting)


def _store_vectors(hub: Hub, generation: Generation, waiting: list[Question], checkpoint: Checkpoint) -> None:
    where = {"dataset": generation.dataset, "space": generation.space}
    model, questions = hub.model(generation.recipe.embedding), [pair.question for pair in waiting]
    with progress.task("Embedding questions", len(waiting)) as advance:
        for part in model.batches(questions):
            checkpoint()
            embeddings, tokens = _vectors(model, questions[part])
            pairs = [pair.id for pair in waiting[part]]
            sql.store_vectors.run(
                hub.knowledge, pairs=pairs, questions=questions[part], embeddings=list(map(str, embeddings)), **where
            )
            embedding_sql.count_tokens.run(hub.knowledge, lane=queue.ANSWERS, texts=len(pairs), tokens=tokens, **where)
            advance(len(pairs))


def _vectors(model: "Model", questions: Sequence[str]) -> tuple[list[list[float]], int]:
    from kh_core.embed.model import InputRefused

    try:
        embedded = model.embed(questions)
    except InputRefused:  # one is longer than the model's window, to which a query is cut
        return [model.embed_query(question).tolist() for question in questions], model.estimate_tokens(questions)
    return embedded.vectors.tolist(), embedded.tokens
