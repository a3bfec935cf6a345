"""One search of one generation: it embeds the query, reranks the hits and gathers the notices."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import psycopg

from kh_core.base.errors import HubError
from kh_core.db.knowledge import answers as answers_sql
from kh_core.db.knowledge import reading as sql
from kh_core.db.knowledge.answers import AnswerHit
from kh_core.db.knowledge.reading import Hit, ListedDocument
from kh_core.db.queries import Connection
from kh_core.search.options import Mode, QueryOptions, defaults
from kh_core.search.query import Query, Question, as_parameters
from kh_core.search.services import Head, Services

Access = dict[str, object]
"""The `head` and `allowed` that each of the reader's functions takes."""
Shown = Hit | ListedDocument | AnswerHit


@dataclass(frozen=True)
class Answer:
    hits: list[Hit] = field(default_factory=list)
    notice: str | None = None
    """Says so when the answer came from keywords alone or without the reranker, and what the search remarked on."""
    is_degraded: bool = False
    """Whether a model that the search should have used was out of reach."""
    embedding: str | None = field(default=None, repr=False, compare=False)
    """The query's vector, as a Postgres array."""


@dataclass(frozen=True)
class PromotedAnswers:
    answers: list[AnswerHit]
    """The pairs that ask the same thing."""
    notice: str | None = None
    """Says so when they were found by keywords alone, or when a workspace holds nothing."""
    is_degraded: bool = False
    """Whether the model was out of reach."""
    related: list[AnswerHit] = field(default_factory=list)
    """Near pairs that ask something else, and so are no answer to the question."""
    passages: list[Hit] = field(default_factory=list)
    """The corpus's best passages, if there is no answer."""


class Searcher:
    def __init__(self, knowledge: Connection, services: Services, head: Head, access: Access) -> None:
        self._knowledge, self._services, self._head, self._access = knowledge, services, head, access

    def search(self, query: Query, text: str) -> Answer:
        mode, embedding, notices = self._embedded(text, query.options["mode"])
        asked = as_parameters(query.options) | {"query": text, "embedding": embedding, "mode": mode} | self._access

        def page(offset: int, k: int) -> list[Hit]:
            return sql.search.all(self._knowledge, **asked | {"offset": offset, "k": k, "context": 0})

        with self._remarks() as remarks:
            hits = None
            try:
                hits = self._reranked(query, text, page)
            except HubError as error:
                notices.append(f"These hits were not reranked. {error}")
            if hits is None:
                hits = sql.search.all(self._knowledge, **asked)
            elif context := query.options["context"]:  # only now is it known which hit comes first, and so holds it
                citations = [hit.citation for hit in hits]
                contexts = sql.contexts.one(self._knowledge, citations=citations, context=context, **self._access)
                hits = [hit._replace(context=each) for hit, each in zip(hits, contexts, strict=True)]
        notice = _joined(self.unknown_names(query.options, hits), *notices, *remarks)
        return Answer(hits, notice, bool(notices), embedding)

    def answers(self, question: Question, text: str) -> tuple[PromotedAnswers, Answer]:
        """Gives also the search for passages that an unanswered question falls back on, with its own remarks."""
        options = question.options
        mode, embedding, notices = self._embedded(text, options["mode"])
        given = {"query": text, "embedding": embedding, "mode": mode} | self._access
        found = answers_sql.search.all(self._knowledge, **as_parameters(options) | given)
        answers, passages, remarks = [hit for hit in found if hit.asks_the_same], [], list[str]()
        if not answers and options["passages"]:
            wanted = as_parameters({**defaults(QueryOptions), **options}) | {"k": options["passages"]}
            with self._remarks() as remarks:
                passages = sql.search.all(self._knowledge, **wanted | given)
        notice = _joined(self.unknown_names(options, [*found, *passages]), *notices)
        return (
            PromotedAnswers(answers, notice, bool(notices), found[len(answers) :], passages),
            Answer(passages, _joined(notice, *remarks), bool(notices), embedding),
        )

    def unknown_names(self, options: Mapping[str, Any], shown: Sequence[Shown]) -> str | None:
        """What was found usually shows that every name is known, and then nothing need be asked."""
        seen: dict[str, set[str | None]] = {
            "workspaces": {name for each in shown for name in each.workspaces},
            "sources": {each.source for each in shown},
            "where": {name for each in shown for name in getattr(each, "metadata", ())},
        }
        are_seen = all(names.issuperset(options.get(option) or ()) for option, names in seen.items())
        if are_seen and (shown or self._access["allowed"] is None):
            return None
        return sql.unknown_names.first(self._knowledge, **as_parameters(options), **self._access)

    def _embedded(self, text: str, mode: Mode) -> tuple[Mode, str | None, list[str]]:
        """The mode to search in, the query's vector, and a notice if a hybrid search must do without one."""
        try:
            return mode, None if mode == "keyword" else self._services.embed(self._head, text), []
        except HubError as error:
            if mode == "vector":
                raise
            return "keyword", None, [f"The query could not be embedded, so this answer is from keywords alone. {error}"]

    @contextmanager
    def _remarks(self) -> Iterator[list[str]]:
        """The SQL function remarks on a search, such as on a word that it mended, by notices with the code KH100."""
        remarks = list[str]()

        def note(notice: psycopg.errors.Diagnostic) -> None:
            if notice.sqlstate == "KH100" and notice.message_primary:
                remarks.append(notice.message_primary)

        self._knowledge.add_notice_handler(note)
        try:
            yield remarks
        finally:
            self._knowledge.remove_notice_handler(note)

    def _reranked(self, query: Query, text: str, page: Callable[[int, int], list[Hit]]) -> list[Hit] | None:
        """Gives None if no reranker reaches this page. Every page reranks the same hits, so that pages agree."""
        reranker, start = self._services.reranker(self._head), query.options["offset"]
        end = start + query.options["k"]
        if reranker is None or start >= reranker.candidates or query.options["order"] == "newest":
            return None
        hits = page(0, reranker.candidates)
        with self._services.calling(reranker):
            hits = reranker.reorder(text, hits)
        if end > len(hits) == reranker.candidates:
            hits += page(len(hits), end - len(hits))
        return hits[start:end]


def _joined(*notices: str | None) -> str | None:
    return " ".join(filter(None, dict.fromkeys(notices))) or None
