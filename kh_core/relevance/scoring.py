"""Scores passages against interests, by meaning and by keyword.

A passage's match runs from 0, for an unrelated text, to 1. Its score is how far that stands above the usual match of
its source, since in a specialist's feed every entry is somewhat near to every interest.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from kh_core.db.knowledge import relevance as sql
from kh_core.db.knowledge.relevance import Interest
from kh_core.generations.generations import Generation
from kh_core.hub.hub import Hub, SourceRef
from kh_core.relevance import teasers
from kh_core.relevance.vectors import Embedder, Matrix, matrix

_KEYWORD_SHARE = 0.3
_HEAVIEST_TERM = 2200  # BM25's limit, in the thousandths that chunks store
_SAMPLE = 500
_CAUTION = 100  # a sample counts as if it also held this many unrelated entries, so a small one says little
_MOST_USUAL = 0.2  # so that a feed which is all on the subject still passes its better entries
_TOWARDS, _AWAY = 1.5, 0.5
_STRICTER = 0.03
_DEVIATIONS = 3
_AT_ONCE = 2000


class Passage(Protocol):
    @property
    def embedding(self) -> bytes: ...
    @property
    def weights(self) -> bytes: ...


class Scorer:
    """Its arrays have a column for each interest. It embeds any interest that is new, and raises if it cannot."""

    def __init__(self, hub: Hub, generation: Generation, interests: Sequence[Interest]) -> None:
        self._hub, self._generation, self.interests = hub, generation, interests
        self.thresholds = np.array([interest.threshold for interest in interests])
        self._where = {"generation": generation.number, "interests": [interest.id for interest in interests]}
        self._columns = {interest.id: column for column, interest in enumerate(interests)}
        teasers.renew(hub, generation, _SAMPLE)
        embedder = Embedder(hub, generation)
        self._worded = embedder.of_interests([interest.about for interest in interests])
        self._unrelated = embedder.of_unrelated()
        self._terms, self._term_weights = self._keywords()
        self._learnt, self._strictness = self._learn()
        self._bars: dict[str, Matrix] = {}

    def scores(self, source: str, passages: Sequence[Passage]) -> Matrix:
        """Has a row for each of a source's passages."""
        if source not in self._bars:
            self._bars[source] = self._bar(source)
        scores: Matrix = np.clip(self._matches(passages, self._learnt) - self._bars[source], 0, 1)
        return scores

    def seeing(self, source: str, holders: Collection[str]) -> NDArray[np.bool_]:
        """Which interests see a document of this source that these workspaces hold."""
        return np.array([source in i.feeds or (source in i.sources and i.workspace in holders) for i in self.interests])

    def _keywords(self) -> tuple[NDArray[np.int64], Matrix]:
        """The interests' terms in order, and each one's share of each interest. A last row is for all other terms."""
        rows = sql.terms.all(self._hub.knowledge, **self._where)
        terms = np.unique(np.array([row.term for row in rows], np.int64))
        weights = np.zeros((len(terms) + 1, len(self.interests)), np.float32)
        for row in rows:
            weights[np.searchsorted(terms, row.term), self._columns[row.interest_id]] += row.weight
        return np.append(terms, 2**40), weights / np.maximum(weights.sum(axis=0), 1e-6)

    def _learn(self) -> tuple[Matrix, Matrix]:
        """Rocchio's rule moves each interest towards what was marked relevant, and away from what was not."""
        sums = np.zeros((2, *self._worded.shape), np.float32)
        counts = np.zeros((2, len(self.interests), 1), np.float32)
        for example in sql.examples.all(self._hub.knowledge, **self._where):
            vector, place = matrix([example.embedding])[0], (int(example.relevant), self._columns[example.interest_id])
            sums[place] += vector / np.linalg.norm(vector)
            counts[place] += 1
        unwanted, wanted = sums / (counts + 1)
        moved = self._worded + _TOWARDS * wanted - _AWAY * unwanted
        unwanted_share = (counts[0] / (counts.sum(axis=0) + 1))[:, 0]
        return moved / np.linalg.norm(moved, axis=1, keepdims=True), _STRICTER * unwanted_share

    def _bar(self, source: str) -> Matrix:
        """What is taken off each match in a source."""
        ref = SourceRef(self._generation.dataset, source)
        query = sql.usual_teasers if source in self._hub.datasets[ref.dataset].sifted else sql.usual_chunks
        asked = {"generation": self._generation.number, "space": self._generation.space, "limit": _SAMPLE}
        if not (sample := list(query.stream(self._hub.knowledge, **asked, **ref.where))):
            return self._strictness
        masks = {holders: self.seeing(source, holders) for holders in {tuple(row.holders) for row in sample}}
        seen = np.array([masks[tuple(row.holders)] for row in sample])
        worded, learnt = (np.ma.array(self._matches(sample, each), mask=~seen) for each in (self._worded, self._learnt))
        trust = seen.sum(axis=0) / (seen.sum(axis=0) + _CAUTION)
        # Marks bring an interest nearer to its whole field. That rise is taken off, so they reorder and do not flood.
        rise = (learnt.mean(0) + _DEVIATIONS * learnt.std(0)) - (worded.mean(0) + _DEVIATIONS * worded.std(0))
        usual = np.clip(trust * worded.mean(0).filled(0), 0, _MOST_USUAL)
        bar: Matrix = usual + trust * rise.filled(0) + self._strictness
        return bar

    def _matches(self, passages: Sequence[Passage], interests: Matrix) -> Matrix:
        unrelated = np.clip(np.median(self._unrelated @ interests.T, axis=0), 0, 0.99)
        parts = []
        for start in range(0, len(passages), _AT_ONCE):
            part = passages[start : start + _AT_ONCE]
            meaning = (matrix([passage.embedding for passage in part]) @ interests.T - unrelated) / (1 - unrelated)
            parts.append((1 - _KEYWORD_SHARE) * meaning + _KEYWORD_SHARE * self._by_keyword(part))
        return np.concatenate(parts)

    def _by_keyword(self, passages: Sequence[Passage]) -> Matrix:
        """The share of each interest's terms that a passage has, each counted by its BM25 weight there."""
        # A sparsevec is a header of twelve bytes, its terms counted from 0, and then their weights.
        sizes = [(len(passage.weights) - 12) // 2 for passage in passages]
        sized = list(zip((passage.weights for passage in passages), sizes, strict=True))
        terms = np.frombuffer(b"".join(each[12 : 12 + size] for each, size in sized), ">i4").astype(np.int64) + 1
        weights = np.frombuffer(b"".join(each[12 + size :] for each, size in sized), ">f4")
        columns = np.searchsorted(self._terms, terms)
        is_asked = self._terms[columns] == terms
        held = np.zeros((len(passages), len(self._terms)), np.float32)
        held[np.repeat(np.arange(len(passages)), np.array(sizes) // 4)[is_asked], columns[is_asked]] = weights[is_asked]
        shares: Matrix = held @ self._term_weights / _HEAVIEST_TERM
        return shares
