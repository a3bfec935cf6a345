"""`kh forms` and its sub-command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kh_app.commands.answers import excerpt, source_of
from kh_app.commands.common import dataset_option, json_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, say, table

if TYPE_CHECKING:
    from kh_core.operations.forms import Suggested


@click.group(invoke_without_command=True)
@click.option("--workspace", help="Only this workspace's templates.")
@dataset_option
@json_option
@click.pass_context
def forms(context: click.Context, workspace: str | None, dataset: str | None, as_json: bool) -> None:
    """List the blank questionnaires that match a source's `forms` patterns."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations import forms as operations

    with open_hub() as hub:
        templates = operations.templates(hub, dataset, workspace)
    rows = [template._asdict() | {"fields": len(template.fields)} for template in templates]
    empty = "There is no form template: name some with a source's `forms` in kh.yaml, and run `kh ingest`."
    report(templates, as_json, lambda: table(rows, ["id", "source", "key", "workspace", "fields"], empty))


@forms.command()
@click.argument("doc", metavar="KEY")
@click.option("-k", type=int, default=3, show_default=True, help="The most answers for one field.")
@click.option("--min-similarity", type=float, help="How near a promoted question must be. The default suits the model.")
@dataset_option
@json_option
def suggest(doc: str, k: int, min_similarity: float | None, dataset: str | None, as_json: bool) -> None:
    """Give each field of a template its best promoted answers, from the template's workspace alone."""
    from kh_core.operations import forms as operations

    with open_hub() as hub:
        suggested = list(operations.suggest(hub, doc, dataset, k, min_similarity))
    rows = [
        {**each.field, "answers": [hit._asdict() | {"too_long": each.is_too_long(hit)} for hit in each.answers]}
        for each in suggested
    ]
    report(rows, as_json, lambda: _print_suggested(suggested))


def _print_suggested(suggested: "Sequence[Suggested]") -> None:
    for number, each in enumerate(suggested, 1):
        field = each.field
        facts = [
            field["section"],
            field["place"],
            field["word_limit"] and f"up to {field['word_limit']:,} words",
            field["character_limit"] and f"up to {field['character_limit']:,} characters",
            " / ".join(field["choices"]),
        ]
        say(f"{number}. {field['question']}", bold=True)
        say("  " + ", ".join(str(fact) for fact in facts if fact))
        for hit in each.answers:
            say(f"  {hit.question} ({source_of(hit)}){' Over the limit.' if each.is_too_long(hit) else ''}", fg="cyan")
            say(excerpt(hit.answer))
        if not each.answers:
            say("  There is no promoted answer for this.", fg="yellow")
        say()


COMMANDS = [forms]
