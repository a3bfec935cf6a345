"""Scores a batch of documents, and stores what follows: matches, workspaces and items for the next digests."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import orjson
from numpy.typing import NDArray

from kh_core.db.knowledge import interests as sql
from kh_core.db.knowledge import relevance as relevance_sql
from kh_core.db.knowledge.interests import Taken
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub
from kh_core.interests import stories
from kh_core.relevance.scoring import Scorer

MARGIN = 0.05
"""A score this near to the threshold, on either side, is borderline."""
Pair = tuple[int, int]
"""An interest and a document."""
Found = tuple[float, int | None]
"""A score, and the key of the chunk that has it."""


class Matcher:
    def __init__(self, hub: Hub, generation: Generation) -> None:
        self._hub, self._generation, self._dataset = hub, generation, hub.datasets[generation.dataset]
        self._where = {"dataset": generation.dataset, "generation": generation.number, "space": generation.space}
        self._interests = relevance_sql.interests.all(hub.knowledge, **self._where)
        self._ids = np.array([interest.id for interest in self._interests])
        self._scorer = Scorer(hub, generation, self._interests)

    def is_current(self) -> bool:
        knowledge = self._hub.knowledge
        is_same = relevance_sql.interests.all(knowledge, **self._where) == self._interests
        return is_same and not sql.outdated.all(knowledge, **self._where)

    def match(self, ids: list[int]) -> Counter[str]:
        """The caller holds the corpus lock."""
        knowledge = self._hub.knowledge
        documents = sql.take_backlog.all(knowledge, documents=ids, feeds=self._dataset.feeds, **self._where)
        asked = {document.id: document.interests for document in documents}
        stored = [
            match
            for match in sql.matches.all(knowledge, documents=list(asked))
            if (wanted := asked[match.document_id]) is None or match.interest_id in wanted
        ]
        marked = {(match.interest_id, match.document_id) for match in stored if match.is_marked}
        by_source = defaultdict[str, list[Taken]](list)
        for document in documents:
            by_source[document.source].append(document)
        found = {pair: best for each in by_source.items() for pair, best in self._best(*each, marked).items()}

        if found:
            interests, matched = map(_array, zip(*found, strict=True))
            scores, chunks = map(_array, zip(*found.values(), strict=True))
            columns = {"interests": interests, "documents": matched, "scores": scores, "chunks": chunks}
            sql.store_matches.run(knowledge, margin=MARGIN, **columns)
        if gone := {(match.interest_id, match.document_id) for match in stored} - found.keys() - marked:
            interests, unmatched = map(_array, zip(*gone, strict=True))
            sql.forget_matches.run(knowledge, interests=interests, documents=unmatched)
        thresholds = {interest.id: interest.threshold for interest in self._interests}
        passing = {document for (interest, document), (score, _) in found.items() if score >= thresholds[interest]}
        touched = sorted(passing.union(match.document_id for match in stored))
        sql.regrant.run(knowledge, documents=touched)
        return Counter(scored=len(documents), matched=stories.gather(self._hub, self._generation, touched))

    def _best(self, source: str, documents: Sequence[Taken], marked: set[Pair]) -> dict[Pair, Found]:
        """Each document's best passage, for each interest that it passes, nearly passes or was marked for."""
        sifted = [document.id for document in documents] if source in self._dataset.sifted else []
        records = list({document.record_id for document in documents})
        passages = sorted(
            relevance_sql.passages.stream(self._hub.knowledge, records=records, sifted=sifted, **self._where),
            key=lambda passage: passage.record_id,
        )
        if not passages:
            return {}
        scores = self._scorer.scores(source, passages)
        scored, starts, owners = np.unique(
            [each.record_id for each in passages], return_index=True, return_inverse=True
        )
        places = {record: place for place, record in enumerate(scored.tolist())}
        documents = [document for document in documents if document.record_id in places]
        rows = [places[document.record_id] for document in documents]

        @cache
        def concerned(holders: tuple[str, ...], wanted: tuple[int, ...] | None) -> NDArray[np.bool_]:
            return self._scorer.seeing(source, holders) & (wanted is None or np.isin(self._ids, wanted))

        highest = np.maximum.reduceat(scores, starts)
        numbers = np.arange(len(passages), dtype=np.int32)[:, None]
        best = np.minimum.reduceat(np.where(scores == highest[owners], numbers, len(passages)), starts)[rows]
        is_kept = highest[rows] >= self._scorer.thresholds - MARGIN
        row_of = {document.id: row for row, document in enumerate(documents)}
        for interest, document in marked:
            if document in row_of:
                is_kept[row_of[document]] |= self._ids == interest
        is_kept &= [
            concerned(tuple(each.holders), None if each.interests is None else tuple(each.interests))
            for each in documents
        ]
        kept_rows, columns = np.nonzero(is_kept)
        pairs = zip(self._ids[columns].tolist(), [documents[row].id for row in kept_rows.tolist()], strict=True)
        chunks = [passages[number].chunk_key for number in best[is_kept].tolist()]
        return dict(zip(pairs, zip(highest[rows][is_kept].tolist(), chunks, strict=True), strict=True))


def _array(numbers: Sequence[float | None]) -> str:
    """As Postgres writes an array. psycopg would convert a list one item at a time, in Python."""
    return f"{{{orjson.dumps(numbers).decode()[1:-1]}}}"
