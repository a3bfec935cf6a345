"""Commands that sync sources."""

import click

from kh_app.commands.common import dataset_option, json_option, now_option, open_hub
from kh_app.commands.output import report, say, tell
from kh_core.base.errors import UsageError


@click.command()
@click.argument("targets", nargs=-1, metavar="[PATH or URL]...")
@click.option("--workspace", "workspaces", multiple=True, help="Put what is added in this workspace. May be repeated.")
@click.option("--source", help="The name for what is added; or, alone, the one source to sync.")
@click.option("--crawl", is_flag=True, help="Follow the links below each URL's path.")
@click.option("--dry-run", is_flag=True, help="Show what would change and what it would cost, and store nothing.")
@click.option("--retry-failed", is_flag=True, help="Try failed documents again now.")
@click.option("--recreate", is_flag=True, help="Let kh.yaml use the names of deleted sources and datasets again.")
@dataset_option
@json_option
def ingest(
    targets: tuple[str, ...],
    workspaces: tuple[str, ...],
    source: str | None,
    crawl: bool,
    dry_run: bool,
    retry_failed: bool,
    recreate: bool,
    dataset: str | None,
    as_json: bool,
) -> int:
    """Add folders, files, feeds or pages to kh.yaml and sync them. With none, sync every source."""
    from kh_app.commands.ingest import targets as adding
    from kh_app.commands.ingest.results import show
    from kh_app.launch import in_this_process
    from kh_core.control.startup import prepare_for_writing
    from kh_core.operations import removal, syncing
    from kh_core.pipeline import deletion

    if workspaces and not targets:
        raise UsageError("--workspace needs a PATH or URL; a source's own workspaces are set in kh.yaml.")
    if crawl and not targets:
        raise UsageError("--crawl needs the URL to start from.")
    if dry_run:
        from kh_app.commands.ingest.preview import dry_run as preview

        return preview(targets, dataset, source, workspaces, crawl, as_json)
    added = adding.add(targets, dataset, source, workspaces, crawl)
    with open_hub(writing=True) as hub:
        if again := [ref for ref in deletion.ignored(hub) if recreate or ref in added]:
            for ref in again:
                removal.allow_again(hub, ref)
            prepare_for_writing(hub)
        for ref in deletion.ignored(hub):
            tell(f"{ref} was deleted, so it is ignored: take it out of kh.yaml, or run `kh ingest --recreate`.")
        done = syncing.ingest(hub, in_this_process(hub), added or syncing.chosen(hub, dataset, source), retry_failed)
        for note in done.notes:
            tell(note)
        return show(hub, done.sources, as_json)


@click.command()
@click.argument("source")
@click.option("--plan", help="The plan's code, to approve it only if it is still the same.")
@dataset_option
@json_option
def approve(source: str, plan: str | None, dataset: str | None, as_json: bool) -> int:
    """Release the plan that is held at the brake, and carry it out."""
    from kh_app.commands.ingest.results import show
    from kh_app.launch import in_this_process
    from kh_core.operations import syncing
    from kh_core.operations.lookup import find_source

    with open_hub(writing=True) as hub:
        done = syncing.approve(hub, in_this_process(hub), find_source(hub, source, dataset), plan)
        tell(f"Approved {done.plan}.")
        return show(hub, done.synced, as_json)


@click.command()
@click.option("--source", help="Only this source.")
@now_option
@dataset_option
@json_option
def reingest(source: str | None, now: bool, dataset: str | None, as_json: bool) -> int:
    """Fetch and convert everything again. Only text that has changed is embedded."""
    from kh_app.commands.ingest.results import show
    from kh_app.launch import in_this_process
    from kh_core.operations import syncing
    from kh_core.runs.run import Options
    from kh_core.runs.window import is_night

    with open_hub(writing=True) as hub:
        marked = syncing.request_reingest(hub, syncing.chosen(hub, dataset, source))
        if now or is_night(hub):
            refs, options = [each.ref for each in marked], Options(now=now, nightly=not now)
            return show(hub, syncing.sync(hub, in_this_process(hub), refs, options), as_json)
    note = f"{sum(each.waiting for each in marked):,} documents wait for the night window; --now does them now."
    report(marked, as_json, lambda: say(note))
    return 0


COMMANDS = [ingest, approve, reingest]
