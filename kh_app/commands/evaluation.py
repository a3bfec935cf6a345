"""`kh eval`."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kh_app.commands.common import dataset_option, json_option, open_hub
from kh_app.commands.output import report, say, table, tell
from kh_app.commands.search_options import options_of
from kh_core.base.errors import UsageError
from kh_core.search.options import Mode, QueryOptions

if TYPE_CHECKING:
    from kh_core.hub.hub import Hub
    from kh_core.search.comparison import Comparison
    from kh_core.search.evaluation import Evaluation

_MOST_NAMED = 20
_MOST_SHOWN = 5
_ORIGINS = {
    "feedback": "from readers' feedback",
    "authored": "asked in the documents",
    "model": "model-labelled",
    "text": "made by rule from the text",
}


@click.command("eval")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--generate", is_flag=True, help="Write questions made from the corpus into FOLDER, and score nothing.")
@click.option("--count", type=click.IntRange(1, 100_000), default=300, show_default=True, help="The most to write.")
@click.option("--from", "origins", type=click.Choice(list(_ORIGINS)), multiple=True, help="Write only such questions.")
@options_of(QueryOptions, "mode")
@click.option("--generation", type=int, help="By default, the active one.")
@click.option("--against", type=int, metavar="GENERATION", help="Compare it with this one, question by question.")
@dataset_option
@json_option
def evaluate(
    folder: Path,
    generate: bool,
    count: int,
    origins: tuple[str, ...],
    mode: Mode,
    generation: int | None,
    against: int | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Score search on the judged queries in FOLDER, or make them from the corpus."""
    from kh_core.search import comparison, evaluation

    if generate and (generation, against) != (None, None):
        raise UsageError("--generate only writes the questions: score them with a second `kh eval FOLDER`.")
    if not generate and origins:
        raise UsageError("--from says what --generate makes its questions from, so give both.")
    if not generate and not folder.is_dir():
        raise UsageError(f"There is no folder {folder}: add --generate to fill one with questions from the corpus.")
    with open_hub() as hub:
        dataset = hub.dataset_to_read(dataset)
        if generate:
            _generate(hub, dataset, folder, count, origins, as_json)
        elif against is None:
            scored = evaluation.evaluate(hub, dataset, folder, mode, generation)
            _remark_on(scored)
            report(_as_json(scored), as_json, lambda: _print_scores(scored))
        else:
            compared = comparison.compare(hub, dataset, folder, mode, generation, against)
            _remark_on(compared.ours)
            report(_comparison_as_json(compared), as_json, lambda: _print_comparison(compared))


def _generate(hub: "Hub", dataset: str, folder: Path, count: int, origins: tuple[str, ...], as_json: bool) -> None:
    from kh_core.questions import making

    made = making.generate(hub, dataset, folder, count, origins or making.ORIGINS)
    report(made, as_json, lambda: say(f"Wrote {made.queries:,} questions to {folder}: {_counted(made.origins)}."))


def _counted(origins: Mapping[str, float]) -> str:
    return ", ".join(f"{count:,} {_ORIGINS.get(origin, origin)}" for origin, count in origins.items() if count)


def _remark_on(scored: "Evaluation") -> None:
    if unmatched := scored.unmatched:
        more = f" and {len(unmatched) - _MOST_NAMED:,} more, which --json lists" if unmatched[_MOST_NAMED:] else ""
        tell(
            f"These judged ids match no document, so no search finds them: {', '.join(unmatched[:_MOST_NAMED])}{more}."
        )
    if scored.origins:
        tell(f"The questions: {_counted({origin: each['queries'] for origin, each in scored.origins.items()})}.")


def _as_json(scored: "Evaluation") -> dict[str, object]:
    made = {"origins": scored.origins, "model_labelled": scored.model_labelled} if scored.origins else {}
    return {**scored.scores, **made, **({"unmatched": scored.unmatched} if scored.unmatched else {})}


def _comparison_as_json(compared: "Comparison") -> dict[str, object]:
    ours, theirs = ({"generation": side.generation} | _as_json(side) for side in (compared.ours, compared.theirs))
    figures = ("wins", "losses", "ties", "difference", "p_value", "could_be_chance", "winner", "questions")
    return ours | {"against": theirs} | {name: getattr(compared, name) for name in figures}


def _print_scores(scored: "Evaluation") -> None:
    parts = scored.origins if len(scored.origins) > 1 else {}
    rows = [{"origin": "all" if parts else None, **scored.scores}]
    table(rows + [{"origin": origin, **scores} for origin, scores in parts.items()], ["origin", *scored.scores])


def _print_comparison(compared: "Comparison") -> None:
    ours, theirs = compared.ours, compared.theirs
    table([{"generation": side.generation, **side.scores} for side in (ours, theirs)], ["generation", *ours.scores])
    say(
        f"\nAgainst generation {theirs.generation}, generation {ours.generation} wins {compared.wins:,} questions, "
        f"loses {compared.losses:,} and ties {compared.ties:,}."
    )
    if compared.winner is None:
        say("They score the same.")
    else:
        doubt = "which could be chance" if compared.could_be_chance else "which is unlikely to be chance"
        lead = f"{abs(compared.difference):.4f} in nDCG@10"
        say(f"Generation {compared.winner} leads by {lead}, {doubt} (p = {compared.p_value:.2g}).")
    for outcome, heading in (("win", "greatest wins"), ("loss", "greatest losses")):
        if shown := [question for question in compared.questions if question.outcome == outcome][:_MOST_SHOWN]:
            say()
            rows = [vars(each) | {heading: textwrap.shorten(each.query, 80)} for each in shown]
            table(rows, ["id", "ndcg_at_10", "against", heading])


COMMANDS = [evaluate]
