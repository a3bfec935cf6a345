"""`kh answers` and its sub-commands."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.common import dataset_option, json_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, say, tell
from kh_app.commands.search_options import options_of
from kh_core.search.options import QuestionOptions

if TYPE_CHECKING:
    from kh_core.answers.groups import Group
    from kh_core.db.knowledge.answers import AnswerHit
    from kh_core.operations.answers import Decided

_STATES = ("candidate", "review", "promoted", "dismissed")
document_option = click.option("--document", metavar="DOC", help="Only this document's pairs.")


@click.group(invoke_without_command=True)
@click.option("--state", type=click.Choice([*_STATES, "all"]), help="By default, all but dismissed pairs.")
@click.option("--disagreeing", is_flag=True, help="Only questions whose answers differ.")
@document_option
@dataset_option
@json_option
@click.pass_context
def answers(
    context: click.Context,
    state: str | None,
    disagreeing: bool,
    document: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """List the questions and answers that the documents hold, with equal questions together."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations import answers as operations

    states = _STATES if state == "all" else [state] if state else _STATES[:3]
    with open_hub(writing=True) as hub:
        groups = operations.listing(hub, dataset, states, document)
    groups = [group for group in groups if group.disagrees or not disagreeing]
    disputed = {group.pairs[0].group for group in groups if group.disagrees}
    rows = [
        pair._asdict() | {"disagrees": pair.group in disputed}
        for group in groups
        for pair in group.pairs
        if pair.state in states
    ]
    report(rows, as_json, lambda: _print_groups(groups))


def _print_groups(groups: "Sequence[Group]") -> None:
    for group in groups:
        say(group.pairs[0].question + (" (the answers disagree)" if group.disagrees else ""), bold=True)
        for pair in group.pairs:
            facts = [f"pair {pair.pair}", pair.state, pair.origin, pair.key, pair.section]
            say("  " + ", ".join(filter(None, [*facts, None if pair.citation else "no longer in the text"])), fg="cyan")
            say(excerpt(pair.answer))
        say()
    if not groups:
        tell("There are no such pairs.")
    elif any(pair.state in ("candidate", "review") for group in groups for pair in group.pairs):
        tell("Decide with `kh answers promote PAIR...` or `kh answers dismiss PAIR...`.")


def excerpt(answer: str) -> str:
    return textwrap.fill(" ".join(answer.split()), 110, initial_indent="    ", subsequent_indent="    ", max_lines=6)


def _deciding(command: Callable[..., None]) -> click.Command:
    for decorate in (
        json_option,
        dataset_option,
        document_option,
        click.option("--all", "everything", is_flag=True, help="Every candidate, and every pair under review."),
        click.argument("pairs", nargs=-1, type=int, metavar="[PAIR]..."),
    ):
        command = decorate(command)
    return answers.command()(command)


@_deciding
def promote(as_json: bool, **choice: Any) -> None:
    """Approve pairs as they now read, so that a search by question finds them."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_decision(operations.promote(hub, operations.Choice(**choice)), as_json)


@_deciding
def dismiss(as_json: bool, **choice: Any) -> None:
    """Turn pairs down. Their documents' later versions do not offer those questions again."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_decision(operations.dismiss(hub, operations.Choice(**choice)), as_json)


def _report_decision(decided: "Decided", as_json: bool) -> None:
    if decided.notice:
        tell(decided.notice)
    report(decided, as_json, lambda: say(f"Pairs {decided.state}: {len(decided.pairs):,}."))


@answers.command()
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@options_of(QuestionOptions)
@dataset_option
@json_option
def search(words: tuple[str, ...], dataset: str | None, as_json: bool, **options: Any) -> None:
    """Find the promoted answers whose questions best match a question."""
    from kh_core.search.library import Library
    from kh_core.search.query import Question

    with Library() as library:
        found = library.answers(Question(" ".join(words), **options), dataset)
    if found.notice:
        tell(found.notice)
    report(found.answers, as_json, lambda: _print_hits(found.answers))


def _print_hits(hits: "Sequence[AnswerHit]") -> None:
    if not hits:
        tell("No promoted answer was found.")
    for place, hit in enumerate(hits, 1):
        say(f"{place}. {hit.question}", bold=True)
        say(f"   {source_of(hit)}", fg="cyan")
        say(textwrap.indent(hit.answer, "   ") + "\n")


def source_of(hit: "AnswerHit") -> str:
    return ", ".join(filter(None, [hit.url or hit.key, hit.section, f"pair {hit.pair}", f"citation {hit.citation}"]))


COMMANDS = [answers]
