"""What `auto` stands for in a recipe, judged from a sample of the converted text."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from psycopg.types.json import Jsonb

from kh_core.base.wording import listed
from kh_core.catalog.recipe import ENGLISH, Choice
from kh_core.convert.language import evident_language, is_plainly_english
from kh_core.db.knowledge import health as sql
from kh_core.db.knowledge import partitions as partitions_sql
from kh_core.db.platform import generations as generations_sql
from kh_core.hub.hub import Hub

# The shares of text that is not English at which the multilingual model is taken, and given up again. The gap between
# them keeps a corpus near the line from being embedded anew every night.
_MULTILINGUAL_FROM, _MULTILINGUAL_UNTIL = 0.15, 0.05
# The same for each language's stemmer, in a corpus that is not English.
_STEMMED_FROM, _STEMMED_UNTIL = 0.05, 0.02


class Finding(NamedTuple):
    choice: Choice | None
    """None while no text has shown a language."""
    summary: str


def recorded(hub: Hub, dataset: str) -> Choice | None:
    stored = generations_sql.choice.first(hub.platform, dataset=dataset)
    return Choice(tuple(stored["languages"]), stored["multilingual"]) if stored else None


def is_unseen(hub: Hub, dataset: str) -> bool:
    return generations_sql.choice.first(hub.platform, dataset=dataset) is None


def record(hub: Hub, dataset: str, choice: Choice | None) -> None:
    """An empty record says that the text was looked at, and showed no language."""
    generations_sql.record_choice.run(hub.platform, dataset=dataset, choice=Jsonb(choice._asdict() if choice else {}))


def could_change(hub: Hub, dataset: str, arriving: int) -> bool:
    """Says whether so many documents are a large enough part of the dataset to change its choice."""
    most = round(arriving / _STEMMED_FROM)
    return arriving > 0 and not sql.has_more_records.one(hub.knowledge, dataset=dataset, count=most)


def finding(hub: Hub, dataset: str) -> Finding | None:
    """Looks at the text, if the recipe leaves anything to it. Gives None if there is nothing new to record."""
    if not hub.datasets[dataset].recipe.is_auto:
        return None
    before = recorded(hub, dataset)
    found = choose(sample(hub, dataset), partitions_sql.languages.all(hub.knowledge), before)
    return found if found.choice != before or is_unseen(hub, dataset) else None


def sample(hub: Hub, dataset: str) -> list[str]:
    return list(filter(None, sql.sample_texts.all(hub.knowledge, dataset=dataset, count=200)))


def shares(texts: Sequence[str]) -> dict[str, float]:
    """Each language's share of the texts that show one, the largest first."""
    sizes = Counter[str | None]()
    for text in texts:
        sizes[evident_language(text)] += _size(text)
    total = sizes.total() - sizes[None]
    return {language: size / total for language, size in sizes.most_common() if language}


def choose(texts: Sequence[str], stemmed: Collection[str], before: Choice | None = None) -> Finding:
    """`stemmed` are the languages that Postgres knows. Texts that show no language leave the choice as it was."""
    least = _MULTILINGUAL_UNTIL if before and before.multilingual else _MULTILINGUAL_FROM
    doubtful = sum(_size(text) for text in texts if not is_plainly_english(text))
    if doubtful < least * sum(map(_size, texts)):
        return Finding(ENGLISH, "English")
    if not (found := shares(texts)):
        return Finding(before, "")
    if 1 - found.get("english", 0) < least:
        return Finding(ENGLISH, "English")
    stemmers = Counter[str]()
    for language, share in found.items():
        stemmers[language if language in stemmed else "simple"] += round(1000 * share)
    earlier = before.languages if before else ()
    languages = tuple(
        name
        for name, share in stemmers.most_common()
        if share >= 1000 * (_STEMMED_UNTIL if name in earlier else _STEMMED_FROM)
    )
    # Another order alone is not worth a generation.
    languages = earlier if set(earlier) == set(languages) else languages
    return Finding(Choice(languages or ("simple",), multilingual=True), _in_words(found))


def _size(text: str) -> int:
    """A long document counts for more than a short one, but a few long ones do not outvote the rest."""
    return round(sqrt(len(text)))


def _in_words(found: Mapping[str, float]) -> str:
    return listed(f"{share:.0%} {language.title()}" for language, share in list(found.items())[:4])
