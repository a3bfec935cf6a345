"""`kh duplicates` and its sub-commands."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import click

from kh_app.commands import common
from kh_app.commands.common import by_option, dataset_option, json_option, open_hub, passes_to_subcommand, yes_option
from kh_app.commands.output import report, say, tell
from kh_core.base.errors import UsageError

_STATES = ("proposed", "confirmed", "dismissed")
_LINES = 3
_MANY = 20


source_option = click.option(
    "--source", "sources", multiple=True, help="Only pairs of which a record is in this source. It can be repeated."
)


@click.group(invoke_without_command=True)
@click.option("--state", type=click.Choice([*_STATES, "all"]), help="By default, proposed and confirmed pairs.")
@source_option
@click.option("--limit", type=click.IntRange(1, 2**62), help="List only this many, the most alike first.")
@dataset_option
@json_option
@click.pass_context
def duplicates(
    context: click.Context,
    state: str | None,
    sources: tuple[str, ...],
    limit: int | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """List records that are versions of one another, with what differs."""
    if passes_to_subcommand(context):
        return
    from kh_app.launch import in_this_process
    from kh_core.operations import curation

    states = _STATES if state == "all" else [state] if state else _STATES[:2]
    with open_hub(writing=True) as hub:
        found = curation.duplicates(hub, in_this_process(hub), hub.dataset_to_read(dataset), states, sources, limit)
    if not found.scanned:
        tell("The dataset is not indexed yet, so nothing was scanned: let `kh ingest` finish first.")
    report(found.pairs, as_json, lambda: _print_pairs([pair._asdict() for pair in found.pairs]))


def _print_pairs(pairs: Sequence[Mapping[str, Any]]) -> None:
    from kh_core.duplicates.report import as_percentage

    for pair in pairs:
        say(f"{pair['state'].capitalize()}, {as_percentage(pair['similarity'])} alike", bold=True)
        for side in ("older", "newer"):
            say(f"  {side}  {pair[side]} (record {pair[f'{side}_id']}, in {pair[f'{side}_source']})")
        say(f"  why    {pair['evidence']}")
        differences = pair["differences"]
        for kind, sign, colour in (("removed", "-", "red"), ("added", "+", "green")):
            for line in differences[kind][:_LINES]:
                say(f"  {sign} {line}", fg=colour)
            if (more := differences[f"{kind}_count"] - _LINES) > 0:
                say(f"  {sign} and {more:,} more", fg=colour)
        if not differences["removed"] and not differences["added"]:
            say("  Only order or formatting differs.")
        if pair["state"] == "proposed":
            say(f"  To confirm it: kh duplicates confirm record:{pair['older_id']} record:{pair['newer_id']}")
        say()
    if not pairs:
        tell("There are no such pairs.")
    elif any(pair["state"] == "proposed" for pair in pairs):
        tell("To keep both records of a pair, write `dismiss` in place of `confirm`.")
    proposals = Counter((pair["older_source"], pair["newer_source"]) for pair in pairs if pair["state"] == "proposed")
    for (source, other), count in proposals.most_common():
        if source == other and count >= _MANY:
            tell(
                f"{count:,} proposals lie within {source}. If they only share a template, run "
                f"`kh duplicates dismiss --source {source}`, or give the source `duplicates: false`."
            )


@duplicates.command()
@click.argument("docs", nargs=2, metavar="DOC DOC")
@click.option("--newer", metavar="DOC", help="Which of the two is the newer, whatever the evidence says.")
@click.option("--share-workspaces", is_flag=True, help="Also put the newer in the older's workspaces.")
@by_option
@dataset_option
@json_option
def confirm(
    docs: tuple[str, str], newer: str | None, share_workspaces: bool, by: str | None, dataset: str | None, as_json: bool
) -> None:
    """Supersede the older of two records: it leaves default search in the workspaces that hold the newer."""
    from kh_core.operations import curation

    with open_hub(writing=True) as hub:
        done = curation.confirm(hub, docs, dataset, newer, share_workspaces, by)
    gained = f", and is now also in {', '.join(done.workspaces_gained)}" if done.workspaces_gained else ""
    report(done, as_json, lambda: say(f"Record {done.newer_id} supersedes record {done.older_id}{gained}."))


docs_or_none = click.argument("docs", nargs=-1, metavar="[DOC DOC]")
all_option = click.option("--all", "everything", is_flag=True, help="Every such pair, in place of two documents.")


def _is_bulk(docs: tuple[str, ...], sources: tuple[str, ...], everything: bool) -> bool:
    if len(docs) != (0 if sources or everything else 2):
        raise UsageError("Give either two documents, or else --source or --all.")
    return not docs


@duplicates.command()
@docs_or_none
@source_option
@all_option
@yes_option
@by_option
@dataset_option
@json_option
def dismiss(
    docs: tuple[str, ...],
    sources: tuple[str, ...],
    everything: bool,
    yes: bool,
    by: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Say that two records are not versions of one another, or dismiss many proposals. None is proposed again."""
    from kh_core.operations import curation

    if _is_bulk(docs, sources, everything):
        question = f"Dismiss every proposal in {', '.join(sources) or 'the dataset'}?"
        common.confirm(question, yes or not sys.stdin.isatty())  # it can be undone, so a script need not say --yes
        with open_hub(writing=True) as hub:
            many = curation.dismiss_all(hub, dataset, sources, by)
        report(many, as_json, lambda: say(f"Pairs dismissed: {many.pairs:,}. Both records of each stay."))
        return
    with open_hub(writing=True) as hub:
        done = curation.dismiss(hub, docs, dataset, by)
    message = f"Records {done.older_id} and {done.newer_id} both stay, and will not be proposed again."
    report(done, as_json, lambda: say(message))


@duplicates.command()
@docs_or_none
@source_option
@all_option
@by_option
@dataset_option
@json_option
def undo(
    docs: tuple[str, ...],
    sources: tuple[str, ...],
    everything: bool,
    by: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Take back a confirmation, with any workspaces that it gave, or a dismissal. In bulk, only dismissals."""
    from kh_core.operations import curation

    if _is_bulk(docs, sources, everything):
        with open_hub(writing=True) as hub:
            many = curation.dismiss_all(hub, dataset, sources, by, undo=True)
        report(many, as_json, lambda: say(f"Pairs that are undecided again: {many.pairs:,}."))
        return
    with open_hub(writing=True) as hub:
        done = curation.undo(hub, docs, dataset, by)
    report(done, as_json, lambda: say(f"Records {done.older_id} and {done.newer_id} are undecided again."))


COMMANDS = [duplicates]
