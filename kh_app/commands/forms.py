"""`kh forms` and its sub-commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kh_app.commands.answers import excerpt, print_near, source_of
from kh_app.commands.common import dataset_option, json_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, say, table

if TYPE_CHECKING:
    from kh_core.operations.forms import FilledField, Suggested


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
@click.option("--min-similarity", type=float, help="Drop pairs whose questions are not this near.")
@dataset_option
@json_option
def suggest(doc: str, k: int, min_similarity: float | None, dataset: str | None, as_json: bool) -> None:
    """Give each field of a template the promoted answers that ask the same, from the template's workspace alone."""
    from kh_core.operations import forms as operations

    with open_hub() as hub:
        suggested = list(operations.suggest(hub, doc, dataset, k, min_similarity))
    report(list(map(_suggested_row, suggested)), as_json, lambda: _print_suggested(suggested))


def _suggested_row(each: "Suggested") -> dict[str, Any]:
    answers = [hit._asdict() | {"too_long": each.is_too_long(hit)} for hit in each.answers]
    return {**each.field, "answers": answers, "related": each.related, "passages": each.passages}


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
            print_near(each.related, each.passages)
        say()


@forms.command()
@click.argument("doc", metavar="KEY")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE even if it is not an untouched copy from this command.")
@dataset_option
@json_option
def fill(doc: str, file: Path, force: bool, dataset: str | None, as_json: bool) -> None:
    """Write a copy of a Word or Excel template with its answers in place, and list each field."""
    from kh_core.operations import forms as operations

    with open_hub() as hub:
        filled = operations.fill(hub, doc, file, dataset, force)
    report(list(map(_filled_row, filled)), as_json, lambda: _print_filled(filled, file))


def _filled_row(each: "FilledField") -> dict[str, Any]:
    answer, written_at, remark = each.entered or (None, None, None)
    outcome = {"filled": each.entered is not None, "answer": answer, "written_at": written_at, "remark": remark}
    return {**each.suggested.field, **outcome, "source": each.source, "reason": each.reason}


def _print_filled(filled: "Sequence[FilledField]", file: Path) -> None:
    for number, each in enumerate(filled, 1):
        say(f"{number}. {each.suggested.field['question']} ({each.suggested.field['place']})", bold=True)
        if each.entered and each.source:
            say(excerpt(each.entered.text))
            say(f"  From: {each.source.question} ({source_of(each.source)})", fg="cyan")
        if note := each.reason or (each.entered and each.entered.remark):
            say(f"  {'Left blank' if each.reason else 'Note'}: {note}.", fg="yellow")
    done = sum(each.entered is not None for each in filled)
    say(f"\nWrote {file}, with {done:,} of {len(filled):,} fields filled in.")
    if done < len(filled):
        say("`kh forms suggest` shows related answers and passages for the rest.")


COMMANDS = [forms]
