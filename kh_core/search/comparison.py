"""Compares two generations on the same questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kh_core.base.errors import UsageError
from kh_core.generations import generations
from kh_core.hub.hub import Hub
from kh_core.search.evaluation import Evaluation, built, evaluate
from kh_core.search.judgements import MODEL
from kh_core.search.options import Mode

_SIGNIFICANT = 0.05
_SHUFFLES = 10_000


@dataclass(frozen=True)
class Contest:
    """One question's nDCG@10 on each side."""

    id: str
    query: str
    origin: str | None
    model_labelled: bool
    ndcg_at_10: float
    against: float
    outcome: str


@dataclass(frozen=True)
class Comparison:
    """Wins, losses and the difference are those of `ours`."""

    ours: Evaluation
    theirs: Evaluation
    questions: list[Contest]
    """The greatest differences first."""
    wins: int
    losses: int
    ties: int
    difference: float
    p_value: float

    @property
    def could_be_chance(self) -> bool:
        return self.p_value >= _SIGNIFICANT

    @property
    def winner(self) -> int | None:
        """The generation that scores higher, whether by chance or not."""
        return (self.ours if self.difference > 0 else self.theirs).generation if self.difference else None


def compare(hub: Hub, dataset: str, folder: Path, mode: Mode, number: int | None, against: int) -> Comparison:
    number = generations.active(hub, dataset).number if number is None else number
    if built(hub, dataset, against) == number:
        raise UsageError(f"Generation {against} would be compared with itself: name the other with --generation.")
    ours, theirs = (evaluate(hub, dataset, folder, mode, each) for each in (number, against))
    questions = [
        Contest(asked.id, asked.text, asked.origin, asked.origin == MODEL, one, other, _outcome(one, other))
        for (asked, one), (_, other) in zip(ours.questions, theirs.questions, strict=True)
    ]
    differences = [question.ndcg_at_10 - question.against for question in questions]
    questions.sort(key=lambda question: -abs(question.ndcg_at_10 - question.against))
    wins, losses, ties = (sum(each.outcome == outcome for each in questions) for outcome in ("win", "loss", "tie"))
    difference = round(sum(differences) / len(differences), 4)
    return Comparison(ours, theirs, questions, wins, losses, ties, difference, round(chance_of(differences), 4))


def _outcome(one: float, other: float) -> str:
    return "tie" if one == other else "win" if one > other else "loss"


def chance_of(differences: Sequence[float]) -> float:
    """How often two equally good generations would differ as much, either way: a paired randomisation test."""
    import numpy as np

    unequal, generator = np.array([each for each in differences if each]), np.random.default_rng(0)
    observed = abs(unequal.sum()) - 1e-9  # a sum in another order may differ in its last digit
    as_large = sum(
        int((abs(generator.choice((-1.0, 1.0), (100, len(unequal))) @ unequal) >= observed).sum())
        for _ in range(_SHUFFLES // 100)
    )
    return (as_large + 1) / (_SHUFFLES + 1)
