"""The command that writes the corpus to a file."""

from pathlib import Path

import click

from kh_app.commands.common import dataset_option, json_option
from kh_app.commands.output import report, say


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--records", is_flag=True, help="Write a row for each record, with its Markdown, in place of chunks.")
@click.option("--vectors", is_flag=True, help="Add each chunk's embedding.")
@click.option("--workspace", "workspaces", multiple=True, help="Only what this workspace may see. May be repeated.")
@click.option("--since", metavar="CURSOR", help="Only what has changed since the export that printed this.")
@dataset_option
@json_option
def export(
    file: Path,
    records: bool,
    vectors: bool,
    workspaces: tuple[str, ...],
    since: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Write the served chunks and their metadata to FILE, as .jsonl or .parquet."""
    from kh_core.operations.export import exporting
    from kh_core.operations.session import explaining_outages
    from kh_core.search.library import Library

    selection = exporting.Selection(
        dataset=dataset, allowed=workspaces or None, since=since, records=records, vectors=vectors
    )
    with explaining_outages(), Library() as library:
        done = exporting.export(library, file, selection)
    counts = f"{done.added:,} records added, {done.changed:,} changed and {done.removed:,} removed"
    message = f"Wrote {done.rows:,} rows: {counts}.\nFor what changes next, add --since {done.cursor}"
    report(done, as_json, lambda: say(message))


COMMANDS = [export]
