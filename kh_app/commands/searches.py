"""`kh searches`: what readers asked."""

from typing import TYPE_CHECKING

import click

from kh_app.commands.common import confirm, dataset_option, json_option, open_hub, passes_to_subcommand, yes_option
from kh_app.commands.output import report, report_table, say, table, tell
from kh_core.base.errors import UsageError

if TYPE_CHECKING:
    from kh_core.questions.search_log import Question

_OFF = "The search log is off, since queries can be personal. To turn it on, give the dataset `search: {log: 30d}`."
_OTHER_WORDINGS = 3


@click.group(invoke_without_command=True)
@click.option("--unanswered", is_flag=True, help="Those with no good answer, grouped by meaning.")
@click.option("--never-found", is_flag=True, help="List the records that no search has found instead.")
@click.option("--feedback", is_flag=True, help="List the hits that callers have marked instead.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="By default 50, or with --json all.")
@dataset_option
@json_option
@click.pass_context
def searches(
    context: click.Context,
    unanswered: bool,
    never_found: bool,
    feedback: bool,
    limit: int | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """List the logged questions, the commonest first."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations.searches import open_log

    if unanswered + never_found + feedback > 1:
        raise UsageError("Give only one of --unanswered, --never-found and --feedback.")
    limit = limit or (None if as_json else 50)
    with open_hub() as hub:
        log = open_log(hub, dataset)
        if log.period is None:
            tell(_OFF)
            report([], as_json, lambda: None)
        elif never_found:
            columns = ["id", "source", "key", "title"]
            report_table(log.never_found(limit), as_json, columns, "Every record has been found.")
        elif feedback:
            columns = ["wrong", "useful", "id", "key", "query"]
            report_table(log.marks(limit), as_json, columns, "No hit has been marked.")
        else:
            questions, notice = log.unanswered(limit) if unanswered else (log.commonest(limit), None)
            tell(notice)
            report(questions, as_json, lambda: _print(questions, unanswered))


def _print(questions: "list[Question]", are_unanswered: bool) -> None:
    def row(question: "Question") -> dict[str, object]:
        others = " | ".join(question.queries[1 : 1 + _OTHER_WORDINGS]) if are_unanswered else None
        return {name: value or None for name, value in vars(question).items()} | {"also_asked_as": others}

    columns = ["count", "unanswered", "useful", "wrong", "last_at", "query", "also_asked_as"]
    table(map(row, questions), columns, "No question went unanswered." if are_unanswered else "Nothing is logged yet.")


@searches.command()
@click.argument("words", nargs=-1, required=True, metavar="PHRASE")
@yes_option
@dataset_option
@json_option
def forget(words: tuple[str, ...], yes: bool, dataset: str | None, as_json: bool) -> None:
    """Erase the logged searches and the feedback that hold a phrase."""
    from kh_core.operations import searches as operations

    with open_hub() as hub:
        confirm("Erase every logged search that holds this phrase?", yes)
        done = operations.forget(hub, dataset, " ".join(words))
    report(done, as_json, lambda: say(f"Erased from the search log: {done.forgotten:,}."))


COMMANDS = [searches]
