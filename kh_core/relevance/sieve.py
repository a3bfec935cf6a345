"""`keep: {interests: true}`, which scores a feed's entry on its teaser: its title and its summary."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from kh_core.convert.language import stemmer_for
from kh_core.db.knowledge import relevance as sql
from kh_core.db.knowledge import staging as staging_sql
from kh_core.generations import generations
from kh_core.generations.terms import Vocabulary
from kh_core.hub.hub import Hub, SourceRef
from kh_core.relevance.scoring import Scorer
from kh_core.relevance.vectors import Embedder, hash_of

_LONGEST_TEASER = 800  # characters, which the default models read whole
_USUAL_TERMS = 70.0  # in a chunk, until a generation has measured that


class _Teaser(NamedTuple):
    embedding: bytes
    weights: bytes


class Sieve:
    def __init__(self, hub: Hub, ref: SourceRef, checkpoint: Callable[[], None]) -> None:
        self._hub, self._ref, self._checkpoint = hub, ref, checkpoint
        known = sql.interests.all(hub.knowledge, dataset=ref.dataset)
        self._interests = [interest for interest in known if ref.name in interest.feeds]
        wording = sorted({(interest.about, interest.threshold) for interest in self._interests})
        self.digest = hashlib.sha256(repr(wording).encode()).hexdigest()[:16]
        """It leaves marks out, so that they guide later entries and never remove a stored one."""

    def prepare(self, texts: Mapping[int, str]) -> None:
        """Embeds entries, given by their ids, and the interests. Raises if the model fails."""
        if self._interests and texts:
            self._teasers(texts)
            _ = self._scorer

    def why_left_out(self, texts: Mapping[int, str]) -> dict[int, str]:
        """The reason for each of these entries that passes no interest."""
        if not (self._interests and texts):
            return dict.fromkeys(texts, "keep.interests is on, and no interest names this source")
        marked = set(sql.marked_articles.all(self._hub.knowledge, **self._ref.where))
        scorer = self._scorer
        reasons = {}
        for article, scores in zip(texts, scorer.scores(self._ref.name, self._teasers(texts)), strict=True):
            nearest = self._interests[best := int((scores - scorer.thresholds).argmax())]
            if scores[best] < nearest.threshold and article not in marked:
                reasons[article] = (
                    f"it passes no interest in keep.interests: its best score is {int(scores[best] * 100) / 100:.2f}, "
                    f"for {nearest.name} of {nearest.workspace}, which needs {nearest.threshold:.2f}"
                )
        return reasons

    @cached_property
    def _generation(self) -> generations.Generation:
        return generations.active(self._hub, self._ref.dataset)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._hub, self._generation, self._interests)

    def _teasers(self, texts: Mapping[int, str]) -> list[_Teaser]:
        """Stores each batch as soon as it is paid for."""
        knowledge, embedder = self._hub.knowledge, Embedder(self._hub, self._generation)
        cut = {article: text[:_LONGEST_TEASER].strip() or "-" for article, text in texts.items()}
        hashes = {article: hash_of(text) for article, text in cut.items()}
        version, average = staging_sql.weighing.one(knowledge, generation=self._generation.number)
        language = self._generation.recipe.language
        bodies = [(text, (), stemmer_for(text, language)) for text in cut.values()]
        terms = Vocabulary(version).weigh(knowledge, bodies, average or _USUAL_TERMS)
        weights = {article: each.weights for article, each in zip(cut, terms, strict=True)}

        def store(vectors: dict[bytes, bytes]) -> None:
            articles = [article for article in cut if hashes[article] in vectors]
            sql.store_teasers.run(
                knowledge,
                articles=articles,
                hashes=[hashes[article] for article in articles],
                embeddings=[vectors[hashes[article]] for article in articles],
                weights=[weights[article] for article in articles],
                **embedder.where,
            )

        store(known := embedder.known(list(hashes.values())))
        for made in embedder.of_documents({key: cut[each] for each, key in hashes.items() if key not in known}):
            store(made)
            known |= made
            self._checkpoint()
        return [_Teaser(known[hashes[article]], weights[article]) for article in cut]
