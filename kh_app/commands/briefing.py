"""`kh digest` and `kh interests`."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from kh_app.commands.common import by_option, dataset_option, json_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, report_table, say, tell
from kh_core.base import links
from kh_core.base.errors import UsageError

if TYPE_CHECKING:
    from kh_core.hub.hub import Hub

interest_option = click.option("--interest", metavar="NAME", help="Only this interest.")


@click.command()
@click.argument("workspace")
@click.option("--day", type=click.DateTime(["%Y-%m-%d"]), help="That day's digest, in place of the latest.")
@click.option("--send", is_flag=True, help="Make today's digest now, and send it wherever it has not gone.")
@click.option("--again", is_flag=True, help="With --send: send it even where it has gone.")
@dataset_option
@json_option
def digest(workspace: str, day: datetime | None, send: bool, again: bool, dataset: str | None, as_json: bool) -> None:
    """Print what is new and what has changed for a workspace, by interest."""
    from kh_core.digests import reading, text
    from kh_core.operations import briefing
    from kh_core.search.library import Library

    if again and not send:
        raise UsageError("--again goes with --send.")
    until = day.date() if day else None
    with open_hub(writing=True) as hub:
        dataset = briefing.dataset_of(hub, workspace, dataset)
        if send:
            sent = briefing.send(hub, workspace, dataset, until, again)
            if not hub.datasets[dataset].interests[workspace].digest.to:
                tell(f"Workspace {workspace} has no `digest.to` in kh.yaml, so its digests are only stored.")
            done = f"The digest of {sent.day} went to {sent.sent:,} of its destinations."
            return report(sent, as_json, lambda: say(done if sent.sent else "There was nothing to send."))
        _scored(hub, dataset)
    with Library(hub.home) as library:
        found = reading.read(library, workspace, dataset, until=until)
    items = [item for item in found.items if until in (None, item.day)]

    def for_people() -> None:
        if not items:
            return tell("Nothing has matched." if until is None else "There is no digest of that day.")
        say(f"The digest of {items[0].day}\n" if items[0].day else "The next digest, so far\n", bold=True)
        return say(text.written(items, lambda record: links.inspector(hub.home, f"records/{record}")))

    return report(items, as_json, for_people)


def _scored(hub: "Hub", dataset: str) -> str:
    from kh_core.operations import briefing

    tell(briefing.refresh(hub, dataset))
    return dataset


@click.group(invoke_without_command=True)
@dataset_option
@json_option
@click.pass_context
def interests(context: click.Context, dataset: str | None, as_json: bool) -> None:
    """List the workspaces' interests, see what they match, and mark entries."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations import briefing

    with open_hub(writing=True) as hub:
        found = briefing.totals(hub, _scored(hub, hub.dataset_to_read(dataset)))
    report_table(found, as_json, ["workspace", "interest", "passing", "marks", "about"], "kh.yaml has no `interests`.")


@interests.command()
@click.argument("workspace")
@interest_option
@click.option("--left-out", is_flag=True, help="Those that came near, or that a reader or the model turned down.")
@click.option("--limit", type=click.IntRange(1, 2**31), help="At most this many.")
@dataset_option
@json_option
def matches(
    workspace: str, interest: str | None, left_out: bool, limit: int | None, dataset: str | None, as_json: bool
) -> None:
    """List the documents that pass a workspace's interests, with their scores, best first."""
    from kh_core.operations import briefing

    with open_hub(writing=True) as hub:
        dataset = _scored(hub, briefing.dataset_of(hub, workspace, dataset))
        found = briefing.matches(hub, dataset, workspace, interest, left_out, limit)
    report_table(found, as_json, ["id", "interest", "score", "relevant", "title", "key", "reason"], "There are none.")


@interests.command()
@click.argument("workspace")
@click.argument("doc")
@click.option("--relevant/--not-relevant", default=True, help="By default, relevant.")
@click.option("--undo", is_flag=True, help="Take the mark back.")
@interest_option
@by_option
@dataset_option
@json_option
def mark(
    workspace: str,
    doc: str,
    relevant: bool,
    undo: bool,
    interest: str | None,
    by: str | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """Mark an entry as relevant to a workspace or not. The scores of the others follow."""
    from kh_core.operations import briefing

    with open_hub(writing=True) as hub:
        marked = briefing.mark(hub, workspace, doc, None if undo else relevant, dataset, interest=interest, by=by)
        _scored(hub, briefing.dataset_of(hub, workspace, dataset))
    state = "no longer marked" if undo else "marked as relevant" if relevant else "marked as not relevant"
    what = f"Record {marked.id}" if marked.id else "The left-out entry"
    report(marked, as_json, lambda: say(f"{what} is {state} for {', '.join(marked.interests) or workspace}."))


COMMANDS = [digest, interests]
