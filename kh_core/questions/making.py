"""Makes judged queries from a corpus that has none."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from kh_core.answers import stage as answers
from kh_core.answers.questions import key_of
from kh_core.base import progress
from kh_core.base.errors import UsageError
from kh_core.db.knowledge import question_making as sql
from kh_core.db.knowledge.question_making import Passage, Searchable
from kh_core.enrichment import stage as enrichment
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.questions.recollections import Recollections
from kh_core.questions.search_log import SearchLog
from kh_core.runs import queue
from kh_core.runs.run import Run
from kh_core.search import evaluation, judgements
from kh_core.search.judgements import MODEL, Judged

ORIGINS = ("feedback", "authored", MODEL, "text")
"""The most like what readers ask come first."""
_PASSAGE_CHARACTERS = 2000
_LEAST_SAMPLE = 2000
"""So many passages show which words are rare."""
_ROUNDS = 5
"""The most questions that one passage of a small corpus gives."""
_FROM_A_PART = 2

Made = Iterator[tuple[str, int]]
"""Questions, each with a record that answers it."""


@dataclass(frozen=True)
class Generated:
    folder: str
    queries: int
    origins: dict[str, int]
    model_labelled: int


def generate(hub: Hub, dataset: str, folder: Path, count: int, origins: Sequence[str] = ORIGINS) -> Generated:
    """Writes up to `count` questions. The same corpus and feedback give the same ones."""
    judgements.check_unwritten(folder)
    maker, questions = _Maker(hub, dataset), dict[bytes, tuple[str, str, set[int]]]()
    for origin in (origin for origin in ORIGINS if origin in origins):
        room = count - len(questions)
        if origin == "authored" and {MODEL, "text"} & set(origins):
            room = min(room, (count + 1) // 2)  # a long FAQ must not be all that is tested
        limit = len(questions) + room
        for text, record in maker.made(origin, room) if room else ():
            if record in maker.records and (len(questions) < limit or key_of(text) in questions):
                questions.setdefault(key_of(text), (text, origin, set()))[2].add(record)
    if not questions:
        raise UsageError(f"No question could be made from {' or '.join(origins)}: the dataset has too little of it.")
    name_of = evaluation.namer(hub, dataset)
    judged = [
        Judged(f"{origin}-{number}", text, {name_of(id_, maker.records[id_].key): 1 for id_ in sorted(ids)}, origin)
        for number, (text, origin, ids) in enumerate(questions.values(), 1)
    ]
    judgements.write(folder, judged)
    made = Counter(origin for _, origin, _ in questions.values())
    return Generated(str(folder), len(judged), {origin: made[origin] for origin in ORIGINS}, made[MODEL])


class _Maker:
    def __init__(self, hub: Hub, dataset: str) -> None:
        self._hub, self._dataset = hub, dataset
        self._number = generations.active(hub, dataset).number
        self.records = {record.id: record for record in sql.searchable.all(hub.knowledge, number=self._number)}

    def made(self, origin: str, count: int) -> Made:
        """At least `count` where there are so many, but what is paid for is made only as far as it is needed."""
        if origin == "feedback":
            return self._from_feedback()
        if origin == "authored":
            return self._authored()
        return self._by_model(count) if origin == MODEL else self._from_text(count)

    def _from_feedback(self) -> Made:
        marks = sorted(SearchLog(self._hub, self._dataset).marks(), key=lambda mark: -mark.useful)
        return ((mark.query, mark.id) for mark in marks if mark.query and mark.useful > mark.wrong)

    def _authored(self) -> Made:
        answers.find_pairs(Run(self._hub, self._dataset, queue.ANSWERS))
        return iter(sql.authored.all(self._hub.knowledge, dataset=self._dataset))

    def _by_model(self, count: int) -> Made:
        if (settings := self._hub.datasets[self._dataset].enrichment) is None:
            return
        from kh_core.enrichment.chat import Chat

        run = Run(self._hub, self._dataset, queue.ENRICHMENT)
        parts = list(islice(_places(self.records.values(), settings.part_size), -(-count // _FROM_A_PART)))

        def ask(part: tuple[int, int]) -> tuple[tuple[int, int], list[str]]:
            asked = enrichment.questions_about(run, settings, chat, *part)
            advance(1)
            return part, asked

        with closing(Chat(settings, self._hub.home)) as chat, progress.task("Asking the model", len(parts)) as advance:
            replies = dict(run.in_threads(ask, parts, settings.concurrency))
        each = -(-count // max(len(parts), 1))  # a small corpus gives more from each part
        for record, start in parts:
            asked = replies[record, start]
            yield from ((text, record) for text in random.Random(start).sample(asked, min(each, len(asked))))

    def _from_text(self, count: int) -> Made:
        passages = self._passages(max(2 * count, _LEAST_SAMPLE))
        recollections, chance = Recollections([_whole_words(passage) for passage in passages]), random.Random(0)
        for _ in range(_ROUNDS):
            for place, passage in enumerate(passages):
                if text := recollections.of(place, chance):
                    yield text, passage.id

    def _passages(self, count: int) -> list[Passage]:
        places = list(islice(_places(self.records.values(), _PASSAGE_CHARACTERS), count))
        where = {"records": [record for record, _ in places], "starts": [start for _, start in places]}
        return sql.passages.all(self._hub.knowledge, number=self._number, size=_PASSAGE_CHARACTERS, **where)


def _places(records: Iterable[Searchable], size: int) -> Iterator[tuple[int, int]]:
    """Where each stretch of `size` characters starts: one from every record, before any record gives another."""
    unused = [(record, _starts(record, size)) for record in records]
    while unused:
        going, unused = unused, []
        for record, starts in going:
            if (start := next(starts, None)) is not None:
                unused.append((record, starts))
                yield record.id, start


def _starts(record: Searchable, size: int) -> Iterator[int]:
    starts = range(0, max(record.characters - size // 4, 1), size)  # a short tail has too little to ask about
    yield from random.Random(record.characters).sample(starts, len(starts))


def _whole_words(passage: Passage) -> str:
    """Leaves out the word at each end that the cut may have gone through."""
    text = passage.text.split(" ", 1)[-1] if passage.start else passage.text
    return text.rsplit(" ", 1)[0] if len(passage.text) == _PASSAGE_CHARACTERS else text
