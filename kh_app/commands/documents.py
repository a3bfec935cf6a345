"""Commands about single documents. DOC is `record:NUMBER` or `key:KEY`, or either without its prefix."""

import sys
from typing import TYPE_CHECKING

import click

from kh_app.commands.common import dataset_option, json_option, open_hub
from kh_app.commands.output import printable, report, report_table, say, table
from kh_core.base.errors import UsageError

if TYPE_CHECKING:
    from kh_core.operations.documents import Explanation


@click.command()
@click.option("--state", type=click.Choice(["indexed", "pending", "missing", "failed", "skipped"]))
@click.option("--source", help="Only this source.")
@click.option("--order", type=click.Choice(["key", "newest"]), default="key", help="By source and key, or by date.")
@dataset_option
@json_option
def documents(state: str | None, source: str | None, order: str, dataset: str | None, as_json: bool) -> None:
    """List source documents."""
    from kh_core.operations.documents import listing

    with open_hub() as hub:
        rows = listing(hub, dataset, source, state)
    columns = ["id", "state", "source", "key", "workspaces", "reason"]
    if order == "newest":
        rows.sort(key=lambda row: (row.date is not None, row.date), reverse=True)
        columns.insert(2, "date")
    report_table(rows, as_json, columns, "There are none.")


@click.command()
@click.argument("doc")
@click.option("--section", help="Only this section, by its number in `kh outline` or by its title.")
@click.option("--pages", help="Only these pages, as in 3 or 3-5, or the sheet of this name.")
@click.option("--version", type=int, help="This version, by its number in `kh history`.")
@click.option("--at", metavar="TIME", help="The version served at this time, or at the end of this day (UTC).")
@dataset_option
@json_option
def show(
    doc: str,
    section: str | None,
    pages: str | None,
    version: int | None,
    at: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Print the Markdown that is being served, a part of it, or an earlier version."""
    from kh_core.operations.documents import served_text
    from kh_core.operations.history import History
    from kh_core.search.library import Library

    with open_hub() as hub:
        if version is None and at is None:
            record, markdown = served_text(hub, doc, dataset, section, pages)
            shown = {"id": record}
        elif section is not None or pages is not None:
            raise UsageError("A version is read whole: leave out --section and --pages.")
        else:
            with Library(hub.home) as library:
                past = History(hub, library, doc, dataset)
                version, markdown = past.text(version, at)
            shown = {"id": past.found.record, "version": version}
    text = printable(markdown) if sys.stdout.isatty() else markdown
    report({**shown, "markdown": markdown}, as_json, lambda: click.echo(text.rstrip("\n"), color=True))


@click.command()
@click.argument("doc")
@dataset_option
@json_option
def outline(doc: str, dataset: str | None, as_json: bool) -> None:
    """List a document's headings, each with the number that `kh show --section` takes."""
    from kh_core.operations.documents import outline

    with open_hub() as hub:
        headings = outline(hub, doc, dataset)
    rows = [{**heading._asdict(), "title": f"{'#' * heading.level} {heading.title}"} for heading in headings]
    report(headings, as_json, lambda: table(rows, ["section", "page", "characters", "title"], "It has no headings."))


@click.command()
@click.argument("doc")
@click.option("--workspace", help="Also say why this workspace finds it, or does not.")
@dataset_option
@json_option
def explain(doc: str, workspace: str | None, dataset: str | None, as_json: bool) -> None:
    """Say where a document stands, who may find it, and why."""
    from kh_core.operations import documents

    with open_hub() as hub:
        status = documents.explain(hub, doc, dataset, workspace)
    report(status, as_json, lambda: _print_status(status))


def _print_status(status: "Explanation") -> None:
    say(f"Record {status.id}: {status.state}" if status.id else status.state.capitalize(), bold=True)
    say(status.explanation)
    if status.searchable:
        say(f"{status.chunks:,} chunks, in {', '.join(status.workspaces) or 'no workspace'}.")
    for line in status.access:
        say(f"{'In' if line.visible else 'Hidden from'} {line.workspace}: {line.reason}.")
    table(status.copies, ["source", "key", "state", "extraction_method", "workspaces"])


def _link_command(name: str, linked: bool, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.argument("doc")
    @click.argument("workspace")
    @dataset_option
    @json_option
    def link(doc: str, workspace: str, dataset: str | None, as_json: bool) -> None:
        from kh_core.operations.linking import set_link
        from kh_core.operations.lookup import find

        with open_hub(writing=True) as hub:
            result = set_link(hub, find(hub, doc, dataset), workspace, linked)
        message = f"Record {result.id} is in {', '.join(result.workspaces) or 'no workspace'}."
        report(result, as_json, lambda: say(message))

    return link


COMMANDS = [
    documents,
    show,
    outline,
    explain,
    _link_command("link", True, "Put a record in a workspace, whatever its sources say."),
    _link_command("unlink", False, "Take a record out of a workspace, whatever its sources say."),
]
