"""`kh answers` and its sub-commands."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.common import (
    by_option,
    confirm,
    dataset_option,
    json_option,
    open_hub,
    passes_to_subcommand,
    yes_option,
)
from kh_app.commands.output import report, say, tell
from kh_app.commands.search_options import options_of
from kh_core.search.options import QuestionOptions

if TYPE_CHECKING:
    from kh_core.answers.groups import Group
    from kh_core.db.knowledge.answers import AnswerHit
    from kh_core.db.knowledge.reading import Hit
    from kh_core.operations.answers import Decided, Written

_STATES = ("candidate", "review", "promoted", "dismissed")
document_option = click.option("--document", metavar="DOC", help="Only this document's pairs.")
workspace_option = click.option("--workspace", "workspaces", multiple=True, metavar="NAME", help="Serve it there.")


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
    """List the questions and answers that the documents hold, with those that mean the same together."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations import answers as operations

    states = _STATES if state == "all" else [state] if state else _STATES[:3]
    with open_hub(writing=True) as hub:
        groups = operations.listing(hub, dataset, states, document, disagreeing)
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
            facts = [f"pair {pair.pair}", pair.state, pair.origin, pair.key or pair.decided_by, pair.section]
            facts += ["superseded" if pair.superseded else None, "expired" if pair.expired else None]
            facts += [None if pair.in_text else "no longer in the text"]
            say("  " + ", ".join(filter(None, facts)), fg="cyan")
            if pair.question != group.pairs[0].question:
                say(excerpt(pair.question), bold=True)
            say(excerpt(pair.answer))
            if pair.found_answer:
                say(excerpt(f"The document says: {pair.found_answer}"), dim=True)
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
        by_option,
        click.option("--all", "everything", is_flag=True, help="Every candidate, and every pair under review."),
        click.argument("pairs", nargs=-1, type=int, metavar="[PAIR]..."),
    ):
        command = decorate(command)
    return answers.command()(command)


@_deciding
def promote(as_json: bool, by: str | None, **choice: Any) -> None:
    """Approve pairs as they now read, so that a search by question finds them."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_decision(operations.promote(hub, operations.Choice(**choice), by), as_json)


@_deciding
def dismiss(as_json: bool, by: str | None, **choice: Any) -> None:
    """Turn pairs down. Their documents' later versions do not offer those questions again."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_decision(operations.dismiss(hub, operations.Choice(**choice), by), as_json)


def _report_decision(decided: "Decided", as_json: bool) -> None:
    tell(decided.notice)
    report(decided, as_json, lambda: say(f"Pairs {decided.state}: {len(decided.pairs):,}."))


@answers.command()
@click.argument("question")
@click.argument("answer")
@workspace_option
@by_option
@dataset_option
@json_option
def add(as_json: bool, **given: Any) -> None:
    """Add a promoted pair that no document holds. Put -- before an answer that starts with a dash."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_written(operations.add(hub, **given), as_json)


@answers.command()
@click.argument("pair", type=int)
@click.argument("answer", required=False)
@click.option("--question", help="Its new question.")
@workspace_option
@by_option
@json_option
def reword(as_json: bool, workspaces: tuple[str, ...], **given: Any) -> None:
    """Change a pair's answer, question or workspaces, and promote it. Its document stays as it is."""
    from kh_core.operations import answers as operations

    with open_hub(writing=True) as hub:
        _report_written(operations.reword(hub, workspaces=workspaces or None, **given), as_json)


def _report_written(written: "Written", as_json: bool) -> None:
    tell(written.notice)
    where = ", ".join(written.workspaces) or "no workspace, so a limited reader does not find it"
    report(written, as_json, lambda: say(f"Pair {written.pair} is promoted, in {where}."))


@answers.command()
@click.argument("pair", type=int)
@yes_option
@json_option
def withdraw(pair: int, yes: bool, as_json: bool) -> None:
    """Erase a hand-written pair for good."""
    from kh_core.operations import answers as operations

    confirm(f"Erase pair {pair}, for good?", yes)
    with open_hub(writing=True) as hub:
        withdrawn = operations.withdraw(hub, pair)
    report(withdrawn, as_json, lambda: say(f"Pair {pair} is erased. Backups expire after seven days."))
    if not withdrawn.archived:
        tell("The archive could not be reached, so it lacks this withdrawal: mend that, then run `kh up`.")


@answers.command()
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@options_of(QuestionOptions)
@click.option("--related", is_flag=True, help="With --json, give an object of `answers`, `related` and `passages`.")
@dataset_option
@json_option
def search(words: tuple[str, ...], related: bool, dataset: str | None, as_json: bool, **options: Any) -> None:
    """Find the promoted answers that ask the same thing, and otherwise related ones and the best passages."""
    from kh_core.search.library import Library
    from kh_core.search.query import Question

    with Library(for_readers=True) as library:
        found = library.answers(Question(" ".join(words), **options), dataset)
    tell(found.notice)
    if not found.answers:
        has_more = as_json and not related and (found.related or found.passages)
        tell("No promoted answer asks the same thing." + (" --related gives what is near." if has_more else ""))

    def print_found() -> None:
        for place, hit in enumerate(found.answers, 1):
            say(f"{place}. {hit.question}", bold=True)
            say(f"   {source_of(hit)}", fg="cyan")
            say(textwrap.indent(hit.answer, "   ") + "\n")
        print_near(found.related, found.passages)

    whole = {"answers": found.answers, "related": found.related, "passages": found.passages}
    report(whole if related else found.answers, as_json, print_found)


def print_near(related: "Sequence[AnswerHit]", passages: "Sequence[Hit]") -> None:
    for hit in related:
        say(f"  Related, but another question: {hit.question} ({source_of(hit)})", fg="yellow")
        say(excerpt(hit.answer))
    for passage in passages:
        say(f"  A passage from {passage.url or passage.key or passage.id}, citation {passage.citation}", fg="cyan")
        say(excerpt(passage.text))


def source_of(hit: "AnswerHit") -> str:
    origin = f"citation {hit.citation}" if hit.citation else "written by hand"
    return ", ".join(filter(None, [hit.url or hit.key, hit.section, f"pair {hit.pair}", origin]))


COMMANDS = [answers]
