"""`kh history` and `kh correct`."""

import sys
from typing import IO

import click

from kh_app.commands.common import by_option, dataset_option, json_option, open_hub
from kh_app.commands.output import printable, report, say, table, tell
from kh_core.base.errors import UsageError


@click.command()
@click.argument("doc")
@click.option("--diff", "compared", type=int, nargs=2, metavar="A B", help="Show what changed from version A to B.")
@dataset_option
@json_option
def history(doc: str, compared: tuple[int, int] | None, dataset: str | None, as_json: bool) -> None:
    """List a document's versions, oldest first, or compare two."""
    from kh_core.operations.history import History
    from kh_core.search.library import Library

    with open_hub() as hub, Library(hub.home) as library:
        past = History(hub, library, doc, dataset)
        if compared:
            difference = past.difference(*compared)
            report(difference, as_json, lambda: _print_diff(difference.diff))
            return
        versions = past.versions()
    rows = [{**version._asdict(), "corrected": (version.corrected and "yes") or None} for version in versions]
    report(versions, as_json, lambda: table(rows, ["version", "served_from", "characters", "corrected", "title"]))


def _print_diff(diff: str) -> None:
    if not diff:
        tell("The two versions have the same Markdown.")
    click.echo(printable(diff) if sys.stdout.isatty() else diff, nl=False, color=True)


@click.command()
@click.argument("doc")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--title", help="Serve this title.")
@click.option("--date", help="Serve this date, as in 2026-03-05.")
@click.option("--undo", is_flag=True, help="Serve what the original gives again, or discard a lapsed correction.")
@click.option("--again", is_flag=True, help="Apply a lapsed correction to the original as it now is.")
@by_option
@dataset_option
@json_option
def correct(
    doc: str,
    file: IO[bytes] | None,
    title: str | None,
    date: str | None,
    undo: bool,
    again: bool,
    by: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Serve the Markdown in FILE, a title or a date in place of a document's own, until its original changes."""
    from kh_core.operations import correcting, lookup

    if undo + again + any(given is not None for given in (file, title, date)) != 1:
        raise UsageError("Give any of FILE, --title and --date, or else --undo or --again alone.")
    markdown = file.read() if file else None
    with open_hub(writing=True) as hub:
        found = lookup.find(hub, doc, dataset)
        if undo or again:
            done = (correcting.undo if undo else correcting.reapply)(hub, found, by)
        else:
            done = correcting.correct(hub, found, markdown, title, date, by)
    tell(done.notice)
    state = "is corrected" if done.corrected else "has no correction now"
    report(done, as_json, lambda: say(f"Record {done.id} {state}. Chunks embedded: {done.embedded:,}."))


COMMANDS = [history, correct]
