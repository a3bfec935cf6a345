"""Commands that look after the hub as a whole."""

from typing import TYPE_CHECKING

import click

from kh_app.commands.common import confirm, dataset_option, json_option, open_hub, yes_option
from kh_app.commands.output import report, say, table, tell

if TYPE_CHECKING:
    from kh_core.hub.hub import Hub, SourceRef
    from kh_core.operations.status import Status

reason_option = click.option("--reason", default="no reason given", help="Kept for good, so name no document.")


@click.command()
@dataset_option
@json_option
def status(dataset: str | None, as_json: bool) -> None:
    """Show sources, open runs, generations and tokens spent."""
    from kh_core.operations.status import status as read_status

    with open_hub() as hub:
        found = read_status(hub, dataset and hub.choose_dataset(dataset))
    report(found, as_json, lambda: _print_status(found))


def _print_status(found: "Status") -> None:
    rows = [vars(source) | source.documents for source in found.sources]
    counts = ["indexed", "pending", "missing", "failed", "skipped", "tokens"]
    table(rows, ["dataset", "source", "kind", "state", *counts, "listed_at"], "There are no sources yet.")
    for source in found.sources:
        held = source.held_plan and f"held at the brake: {source.held_plan}"
        left = source.unembedded and f"{source.unembedded:,} of {source.chunks:,} chunks have no vector yet."
        for line in filter(None, [held, left, source.waiting, source.error, source.error_detail, *source.problems]):
            say(f"{source.source}: {line}")
    if found.runs:
        say()
        table(found.runs, ["id", "dataset", "lane", "state", "started_at", "dagster_run_id"])
    if found.generations:
        say()
        rows = [vars(each) | {"generation": each.number} for each in found.generations]
        table(rows, ["dataset", "generation", "state", "chunks"])
    for fault in found.faults:
        say(f"\n{fault.title}. {fault.advice}")
    say(f"\n{found.tokens:,} tokens spent; catalog version {found.catalog_version}.")


@click.command()
@click.argument("source")
@reason_option
@yes_option
@dataset_option
@json_option
def remove(source: str, reason: str, yes: bool, dataset: str | None, as_json: bool) -> None:
    """Delete a source and its documents, from kh.yaml too. A record that another source lists stays."""
    from kh_core.operations.lookup import find_source

    with open_hub(writing=True) as hub:
        ref = find_source(hub, source, dataset, known_to_catalog=False)
        confirm(f"Delete source {ref} and its documents?", yes)
        _delete(hub, ref, reason, as_json)


@click.command()
@click.argument("dataset")
@reason_option
@yes_option
@json_option
def drop(dataset: str, reason: str, yes: bool, as_json: bool) -> None:
    """Delete a dataset with its documents, caches and generations, from kh.yaml too."""
    from kh_core.hub.hub import SourceRef

    with open_hub(writing=True) as hub:
        confirm(f"Delete dataset {dataset} and all that it holds?", yes)
        _delete(hub, SourceRef(dataset, ""), reason, as_json)


def _delete(hub: "Hub", ref: "SourceRef", reason: str, as_json: bool) -> None:
    from kh_core.operations import removal

    done = removal.delete(hub, ref, reason or "no reason given")
    report(done, as_json, lambda: say(f"Deleted {str(ref).rstrip('/')}. Documents removed: {done.removed:,}."))


@click.command()
@json_option
def maintain(as_json: bool) -> int:
    """Do the night's work now: waiting runs and builds, upkeep and the checks."""
    from kh_app.commands.ingest.results import as_row, conclude
    from kh_app.launch import in_this_process
    from kh_core.operations import syncing

    with open_hub(writing=True) as hub:
        done = syncing.maintain(hub, in_this_process(hub))
        for error in done.errors:
            tell(error)
        exit_status = conclude(hub, done.sources)
    text = "\n".join(f"{fault.title}. {fault.advice}" for fault in done.faults)
    rows = {"sources": list(map(as_row, done.sources))}
    report(vars(done) | rows, as_json, lambda: say(text or "Upkeep is done, and every check passes."))
    return 1 if done.errors else exit_status


COMMANDS = [status, remove, drop, maintain]
