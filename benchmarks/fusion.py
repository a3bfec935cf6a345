"""Chooses the constants of hybrid search by leaving one set out: `python -m benchmarks.fusion HUB=FOLDER...`.

Each HUB is running and holds a test set, as `benchmarks.retrieval --keep` leaves it, and FOLDER has its judged queries.
A FOLDER in another language than its HUB, or a HUB with a model for another language, gives a side with no signal.
"""

import posixpath
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from statistics import fmean

import click
from psycopg.types.json import Jsonb

from benchmarks.report import table
from kh_core.db.knowledge import corpus as corpus_sql
from kh_core.hub.hub import Hub
from kh_core.search.judgements import read, scores
from kh_core.search.services import Services

GRID = list(product((1.2, 1.4, 1.6), (24.0, 36.0, 54.0)))
SHORTFALL_WEIGHT = 8
SEARCH = "select id from kh.search(%s, %s, %s::real[], mode => %s, per_document => 1)"
TRY = """create or replace function kh.fusion_constants(out chance double precision, out weight double precision)
         language sql immutable as 'select {}, {}'"""

Constants = tuple[float, float]
Scores = Mapping[Constants | str, float]
"""A set's nDCG@10 for each side alone, and for hybrid search with each pair of constants."""


def measure(home: Path, folder: Path) -> Scores:
    with Hub(home) as hub, closing(hub.servers.connect("knowledge", "owner")) as owner:
        ((head,),) = hub.platform.execute("select kh.head()").fetchall()
        keys = corpus_sql.keys.all(hub.knowledge, dataset=head["dataset"])
        records, services = {posixpath.splitext(key)[0]: record for key, record in keys}, Services(home, None)
        asked = [
            (text, services.embed(head, text), {records.get(name, name): grade for name, grade in grades.items()})
            for _, text, grades, _ in read(folder)
        ]

        def score(mode: str) -> float:
            return scores(
                ([row[0] for row in owner.execute(SEARCH, [Jsonb(head), text, vector, mode])], grades)
                for text, vector, grades in asked
            )["ndcg_at_10"]

        found: dict[Constants | str, float] = {side: score(side) for side in ("vector", "keyword")}
        for constants in GRID:
            with owner.transaction(force_rollback=True):
                owner.execute(TRY.format(*constants).encode())
                found[constants] = score("hybrid")
        return found


def best(sets: Sequence[Scores]) -> Constants:
    """The constants with the best mean, where falling short of a set's better side counts many times."""

    def worth(each: Scores, constants: Constants) -> float:
        return each[constants] - SHORTFALL_WEIGHT * max(0, max(each["vector"], each["keyword"]) - each[constants])

    return max(GRID, key=lambda constants: fmean(worth(each, constants) for each in sets))


@click.command(help=__doc__)
@click.argument("pairs", metavar="HUB=FOLDER...", nargs=-1, required=True)
def main(pairs: Sequence[str]) -> None:
    if len(pairs) < 2 or not all("=" in pair for pair in pairs):
        raise click.UsageError("Give two or more sets, each as HUB=FOLDER.")
    sets = {pair: measure(*map(Path, pair.split("=", 1))) for pair in pairs}
    rows = []
    for name, each in sets.items():
        chosen = best([other for other in sets.values() if other is not each])
        rows.append([name, chosen, *(f"{each[key]:.3f}" for key in ("vector", "keyword", chosen))])
    print(table(["Set left out", "Constants from the others", "Vector", "Keyword", "Hybrid"], rows))
    print(f"\nFrom all the sets: {best(list(sets.values()))}")


if __name__ == "__main__":
    main()
