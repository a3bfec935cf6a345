"""`keep: {interests: true}`, which scores a feed's entry on its teaser: its title and its summary."""

from collections.abc import Callable, Mapping
from functools import cached_property

from kh_core.base.marks import stand_in
from kh_core.db.knowledge import relevance as sql
from kh_core.generations import generations
from kh_core.hub.hub import Hub, SourceRef
from kh_core.relevance import teasers
from kh_core.relevance.scoring import Scorer


class Sieve:
    def __init__(self, hub: Hub, ref: SourceRef, checkpoint: Callable[[], None]) -> None:
        self._hub, self._ref, self._checkpoint = hub, ref, checkpoint
        known = sql.interests.all(hub.knowledge, dataset=ref.dataset)
        self._interests = [interest for interest in known if ref.name in interest.feeds]
        wording = sorted({(interest.about, interest.threshold) for interest in self._interests})
        self.digest = stand_in(wording)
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

    def _teasers(self, texts: Mapping[int, str]) -> list[teasers.Teaser]:
        return teasers.store(self._hub, self._generation, texts, self._checkpoint)
