"""The search log as a curator reads it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import NamedTuple

from kh_core.base.errors import HubError
from kh_core.db.knowledge import search_log as sql
from kh_core.db.knowledge.search_log import Marked, UnfoundRecord, Wording
from kh_core.generations import generations
from kh_core.hub.hub import Hub

MOST_GROUPED = 500
"""How many of the commonest unanswered questions are grouped by meaning."""
_PUNCTUATION = {code: " " for code in range(0x3040) if unicodedata.category(chr(code))[0] == "P" and chr(code) != "#"}


@dataclass(frozen=True)
class Question:
    """Searches that ask the same."""

    query: str
    """Its commonest wording."""
    count: int
    unanswered: int
    """How many of its searches matched nothing well."""
    useful: int
    wrong: int
    last_at: datetime
    queries: list[str]
    """Its wordings, the commonest first."""
    hits: list[int] = field(default_factory=list)
    notice: str | None = None
    """This and `hits` are those of the last search for `query`."""


class Unanswered(NamedTuple):
    questions: list[Question]
    notice: str | None


class SearchLog:
    """One dataset's log, within the period that the catalog now gives. It only reads."""

    def __init__(self, hub: Hub, dataset: str) -> None:
        self._hub, self._dataset = hub, dataset
        self.period = hub.datasets[dataset].search.log
        self._where = {"dataset": dataset, "keep": self.period or timedelta(0)}

    def commonest(self, limit: int | None = None, offset: int = 0) -> list[Question]:
        return self._described(_by_count(map(_question, self._asked()))[offset:][:limit])

    def unanswered(self, limit: int | None = None, offset: int = 0) -> Unanswered:
        """The questions that mostly matched nothing well, or whose hits were marked as wrong and none as useful."""
        missed = sorted(filter(_is_unanswered, self._asked()), key=lambda wordings: _rank(_question(wordings)))
        common, notice = missed[:MOST_GROUPED], None
        try:
            common = self._joined_by_meaning(common)
        except HubError as error:
            notice = f"The questions could not be embedded, so they are grouped by their wording alone. {error}"
        questions = _by_count(map(_question, common + missed[MOST_GROUPED:]))
        return Unanswered(self._described(questions[offset:][:limit]), notice)

    def marks(self, limit: int | None = None, offset: int = 0) -> list[Marked]:
        return sql.marks.all(self._hub.knowledge, limit=limit, offset=offset, **self._where)

    def never_found(self, limit: int | None = None, offset: int = 0) -> list[UnfoundRecord]:
        """The searchable records that were a hit of no search that matched well."""
        active = generations.of(self._hub, self._dataset, "active")
        if self.period is None or not active:
            return []
        page = {"limit": limit, "offset": offset}
        return sql.never_found.all(self._hub.knowledge, number=active[0].number, **page, **self._where)

    def _asked(self) -> list[list[Wording]]:
        """The wordings of each question, which differ only in case, spacing or punctuation."""
        equal = defaultdict[str, list[Wording]](list)
        for wording in sql.wordings.all(self._hub.knowledge, **self._where):
            equal[_plain(wording.query)].append(wording)
        return [wordings for wordings in equal.values() if any(wording.searches for wording in wordings)]

    def _joined_by_meaning(self, questions: list[list[Wording]]) -> list[list[Wording]]:
        from kh_core.questions.meanings import groups_of

        groups = groups_of(self._hub, self._dataset, [_question(wordings).query for wordings in questions])
        return [[wording for place in group for wording in questions[place]] for group in groups]

    def _described(self, questions: Sequence[Question]) -> list[Question]:
        queries = [question.query for question in questions]
        latest = {row.query: row for row in sql.latest.all(self._hub.knowledge, dataset=self._dataset, queries=queries)}
        return [
            replace(question, hits=last.hits, notice=last.notice) if (last := latest.get(question.query)) else question
            for question in questions
        ]


def _plain(query: str) -> str:
    """Vowel signs and symbols stay, since one of them may be all that tells two short queries apart."""
    return " ".join(unicodedata.normalize("NFKC", query).casefold().translate(_PUNCTUATION).split())


def _question(wordings: list[Wording]) -> Question:
    queries = [wording.query for wording in sorted(wordings, key=lambda wording: (-wording.searches, wording.query))]
    return Question(
        query=queries[0],
        count=sum(wording.searches for wording in wordings),
        unanswered=sum(wording.unanswered for wording in wordings),
        useful=sum(wording.useful for wording in wordings),
        wrong=sum(wording.wrong for wording in wordings),
        last_at=max(wording.last_at for wording in wordings),
        queries=queries,
    )


def _is_unanswered(wordings: list[Wording]) -> bool:
    question = _question(wordings)
    return not question.useful and (question.wrong > 0 or 2 * question.unanswered >= question.count)


def _rank(question: Question) -> tuple[int, float, str]:
    return -question.count, -question.last_at.timestamp(), question.query


def _by_count(questions: Iterable[Question]) -> list[Question]:
    return sorted(questions, key=_rank)


def expire(hub: Hub) -> None:
    """Deletes what is older than each dataset's period, and all of a log that has been turned off."""
    periods = {name: dataset.search.log for name, dataset in hub.datasets.items() if dataset.search.log}
    sql.expire.run(hub.knowledge, datasets=list(periods), periods=list(periods.values()))
