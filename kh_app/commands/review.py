"""`kh review` and `kh review done`."""

import click

from kh_app.commands.common import by_option, dataset_option, json_option, open_hub, passes_to_subcommand
from kh_app.commands.output import report, report_table, say, tell

_COLUMNS = ("owner", "due", "state", "id", "key", "source", "expires", "problem")
_NOTHING = {
    "overdue": "Nothing is overdue.",
    "expired": "Nothing has expired.",
    "unclear": "No date is unclear.",
    "lapsed": "No correction has lapsed.",
    "all": "There are no such records.",
}


@click.group(invoke_without_command=True)
@click.option("--owner", help="Only this owner's records. An empty name gives those that have none.")
@click.option("--source", help="Only this source's records.")
@click.option("--state", type=click.Choice(list(_NOTHING)), default="overdue", show_default=True)
@click.option("--limit", type=click.IntRange(1, 2**62), help="List this many at most.")
@dataset_option
@json_option
@click.pass_context
def review(
    context: click.Context,
    owner: str | None,
    source: str | None,
    state: str,
    limit: int | None,
    dataset: str | None,
    as_json: bool,
) -> None:
    """List the records that are overdue for review or whose correction has lapsed, by owner."""
    if passes_to_subcommand(context):
        return
    from kh_core.operations import reviews
    from kh_core.reviews import overdue

    with open_hub(writing=True) as hub:  # so that a change to the setting holds at once
        found = reviews.listing(hub, dataset, state=state, owner=owner, source=source, limit=limit)
        if not found and not overdue.is_used(hub):
            tell("No source has a `review` setting, such as `review: {every: 365d, owner: NAME}`.")
        elif state == "overdue":
            for remark in overdue.remarks(overdue.totals(hub, with_overdue=False)):
                tell(remark)
    if any(due.state == "lapsed" for due in found):
        tell("For a lapsed correction, `kh review done` accepts the new text, and `kh correct --again` replaces it.")
    report_table(found, as_json, _COLUMNS, _NOTHING[state])


@review.command()
@click.argument("doc")
@by_option
@dataset_option
@json_option
def done(doc: str, by: str | None, dataset: str | None, as_json: bool) -> None:
    """Mark a record as reviewed."""
    from kh_core.operations import reviews

    with open_hub(writing=True) as hub:
        marked = reviews.mark_reviewed(hub, doc, dataset, by=by)
    if marked.state == "expired":
        tell("It has expired all the same: change its `expires` to bring it back to default search.")
    next_due = f"is next due on {marked.due}" if marked.due else "has no further review date"
    report(marked, as_json, lambda: say(f"Record {marked.id} is marked as reviewed, and {next_due}."))


COMMANDS = [review]
