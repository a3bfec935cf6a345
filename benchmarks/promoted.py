"""How far promoted answers can be trusted, and how fast they are found: `python -m benchmarks.promoted trust|speed`."""

import csv
import hashlib
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.duplicates import bag_of_words
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub
from kh_app.commands.common import open_hub as open_core
from kh_core.catalog.recipe import ENGLISH_MODEL
from kh_core.operations import answers
from kh_core.search.library import Library, Question

_OWN = Path(__file__).parent / "questions"
_FRAMES = (
    ("Do you {} {} {}?", "Does your company {} the {} {}?"),
    ("How often do you {} {} {}?", "How frequently do you {} any {} {}?"),
    ("How do you {} {} {}?", "Describe how you {} your {} {}."),
    ("Who may {} {} {}?", "Who is allowed to {} {} {}?"),
)
_PAIRS_IN_A_FILE = 100


class Judged(NamedTuple):
    stored: str
    asked: str
    is_same: bool


def judged(path: Path) -> list[Judged]:
    with path.open(encoding="utf-8") as file:
        return [Judged(row["question_1"], row["question_2"], row["similar"] == "1") for row in csv.DictReader(file)]


def is_held_out(pair: Judged) -> bool:
    """By the stored question, so that all of its wordings lie in one half."""
    return hashlib.sha256(pair.stored.encode()).digest()[0] % 2 == 1


@click.group()
def promoted() -> None:
    """Measures the search of promoted answers."""


@promoted.command()
@click.argument("pairs", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def trust(pairs: Path) -> None:
    """Counts the right and wrong answers that are offered, on COVID-QA's PAIRS and on the model-labelled sets."""
    public = judged(pairs)
    sets = {
        "COVID-QA, tuning half": [pair for pair in public if not is_held_out(pair)],
        "tenders, tuning": judged(_OWN / "tuning.csv"),
        "COVID-QA, held out": list(filter(is_held_out, public)),
        "near misses, held out": judged(_OWN / "near-misses.csv"),
        "paraphrases, held out": judged(_OWN / "paraphrases.csv"),
    }
    with tempfile.TemporaryDirectory() as name:
        (corpus := Path(name, "corpus")).mkdir()
        Path(name).chmod(0o755)
        (corpus / "page.md").write_text("A page, so that the hub has a generation.")
        with open_hub(home := Path(name, "hub"), corpus, {"model": ENGLISH_MODEL}) as hub:
            hub.ingest()
            with open_core(home=home, writing=True) as core, Library(home) as library:
                for title, members in sets.items():
                    for question in dict.fromkeys(pair.stored for pair in members):
                        answers.add(core, question, "An answer.", [title])
                    click.echo(f"{title}: {dict(sorted(_offers(library, title, members).items()))}")


def _offers(library: Library, workspace: str, pairs: list[Judged]) -> Counter[str]:
    """Each question is asked of all its set's answers, so one may also be offered for a pair that no one judged."""
    counts, known = Counter(right=0, wrong=0, unjudged=0), {(pair.stored, pair.asked) for pair in pairs}
    offered = {}
    for pair in pairs:
        found = library.answers(Question(pair.asked), allowed=[workspace])
        offered[pair.asked] = {hit.question for hit in found.answers}
        counts["true pairs" if pair.is_same else "false pairs"] += 1
        if pair.stored in offered[pair.asked]:
            counts["right" if pair.is_same else "wrong"] += 1
        elif pair.is_same:
            counts["true, shown as related"] += pair.stored in {hit.question for hit in found.related}
    counts["unjudged"] = sum(
        stored != asked and (stored, asked) not in known for asked, given in offered.items() for stored in given
    )
    return counts


def _subjects(chance: random.Random) -> Iterator[list[str]]:
    """Three made-up words at a time. A few words are common and most are rare, as in real questions."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(5000)]
    weights = list(accumulate(1 / (rank + 10) for rank in range(len(words))))
    while True:
        yield chance.choices(words, cum_weights=weights, k=3)


@promoted.command()
@click.option("--pairs", default=50_000, show_default=True)
@click.option("--queries", default=200, show_default=True)
@click.option("--real", is_flag=True, help="Use the default model, and not a stand-in that hashes words.")
@click.option("--keep", type=click.Path(file_okay=False, path_type=Path), help="Build the hub here, or use it again.")
def speed(pairs: int, queries: int, real: bool, keep: Path | None) -> None:
    """Times searches of many promoted answers, with the embedding of each question, in and out of a workspace."""
    chance = random.Random(0)
    subjects = _subjects(chance)
    stored = [(chance.choice(_FRAMES), next(subjects)) for _ in range(pairs)]
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (corpus := folder / "corpus").mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)
        for first in range(0, pairs, _PAIRS_IN_A_FILE):
            lines = [
                f"Q: {frames[0].format(*subject)}\nA: {' '.join([*next(subjects), *next(subjects)])}."
                for frames, subject in stored[first : first + _PAIRS_IN_A_FILE]
            ]
            (corpus / f"{first}.md").write_text("\n\n".join(lines))
        embedding = {"model": ENGLISH_MODEL} if real else stack.enter_context(running_endpoint(bag_of_words)).embedding
        hub = stack.enter_context(open_hub(folder / "hub", corpus, embedding, workspaces=["bids"]))
        for command in (["ingest"], ["answers", "promote", "--all"], ["answers", "--disagreeing"]):
            click.echo(f"kh {' '.join(command)}: {hub.run(*command).seconds:.1f} s")
        hub.settle()
        library = stack.enter_context(Library(folder / "hub"))
        asked = {
            "another wording": [frames[1].format(*subject) for frames, subject in chance.sample(stored, queries)],
            "no answer": [chance.choice(_FRAMES)[1].format(*next(subjects)) for _ in range(queries)],
        }
        for title, questions in asked.items():
            for allowed in (None, ["bids"]):
                click.echo(
                    f"{title}, {'one workspace' if allowed else 'no limit'}: {_timed(library, questions, allowed)}"
                )


def _timed(library: Library, questions: list[str], allowed: list[str] | None) -> str:
    library.answers(Question("A first question opens the model and the connections."), allowed=allowed)
    milliseconds, answered = [], 0
    for question in questions:
        started = time.perf_counter()
        answered += bool(library.answers(Question(question), allowed=allowed).answers)
        milliseconds.append(1000 * (time.perf_counter() - started))
    p50, p95 = np.percentile(milliseconds, [50, 95])
    return f"p50 {p50:.1f} ms, p95 {p95:.1f} ms, {answered} of {len(questions)} answered"


if __name__ == "__main__":
    promoted()
