"""`kh ingest --dry-run`, which leaves kh.yaml and the corpus as they are."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from kh_app.commands.ingest import targets as adding
from kh_app.commands.output import report, say, table, tell
from kh_core.catalog import edit
from kh_core.catalog.file import Raw
from kh_core.control.startup import join_servers
from kh_core.db.servers import Servers
from kh_core.hub.hub import Hub, SourceRef
from kh_core.operations import syncing

_SHOWN = 50


def dry_run(
    targets: Sequence[str], dataset: str | None, name: str | None, workspaces: Sequence[str], crawl: bool, as_json: bool
) -> int:
    home, refs = adding.home(), list[SourceRef]()
    raw = adding.written(home)
    for target in targets:
        raw, *ref = edit.with_source(raw, home, dataset, name, adding.kind_of(target, crawl), target, workspaces)
        refs.append(SourceRef(*ref))
    with _hub(home, raw if targets else None) as hub:
        chosen = dict.fromkeys(refs or syncing.chosen(hub, dataset, name))
        results = [syncing.dry_run(hub, ref) for ref in chosen if hub.source(ref).enabled]
    for result in results:
        for note in result.notes:
            tell(f"{result.source}: {note}")
    rows = [{name: value for name, value in vars(result).items() if name != "notes"} for result in results]
    report(rows, as_json, lambda: _print(results))
    return 0


@contextmanager
def _hub(home: Path, raw: Raw | None) -> Iterator[Hub]:
    """A folder that is no hub yet borrows servers that are thrown away."""
    with Hub(home, raw=raw) as hub, TemporaryDirectory() as scratch:
        borrowed = hub.servers.mode == "embedded" and not (home / "kh.yaml").exists()
        if borrowed:
            hub.servers = Servers(Path(scratch) / ".kh", "embedded")
        try:
            join_servers(hub)
            yield hub
        finally:
            if borrowed:
                hub.servers.down()


def _print(results: list[syncing.Previewed]) -> None:
    for result in results:
        for step in result.plan[:_SHOWN]:
            say(f"{step['change']:<7}{result.source}: {step['key']}")
        if len(result.plan) > _SHOWN:
            say(f"... and {len(result.plan) - _SHOWN:,} more, which --json lists")
    counts = [name.replace("embedded", "to_embed") for name in syncing.COUNTS]
    table(map(vars, results), ["source", *counts])
    for result in results:
        if result.forecast and result.forecast.disk_mb:
            say(f"{result.source}: {result.forecast}")
        if result.would_hold:
            say(f"{result.source} would be held at the brake.")
