"""How commands show what a sync did."""

from dataclasses import asdict

from kh_app.commands.output import report, say, table, tell
from kh_core.hub.hub import Hub
from kh_core.operations.syncing import COUNTS, Synced
from kh_core.pipeline import failures
from kh_core.records import brake
from kh_core.runs import faults

HELD = 3


def as_row(result: Synced) -> dict[str, object]:
    left_out = ("exit_status", "pending") if result.pending is None else ("exit_status",)
    return {name: value for name, value in asdict(result).items() if name not in left_out}


def show(hub: Hub, results: list[Synced], as_json: bool) -> int:
    """Prints the results and what needs attention, and gives the exit status."""
    rows = list(map(as_row, results))

    def for_people() -> None:
        columns = ["source", "state", *(name for name in COUNTS if name != "tokens")]
        table(rows, columns, "The catalog has no source yet: add one with `kh ingest FOLDER`.")
        if tokens := sum(result.tokens for result in results):
            say(f"{tokens:,} tokens")

    report(rows, as_json, for_people)
    return conclude(hub, results)


def conclude(hub: Hub, results: list[Synced]) -> int:
    """Says what needs attention, and gives the exit status."""
    held = brake.held_plans(hub) if any(result.state == "held" for result in results) else {}
    for result in results:
        ref = result.ref
        for note in result.notes[:20]:
            tell(f"{ref.name}: {note}")
        if result.failed:
            for key, reason in failures.reasons(hub.knowledge, ref.dataset, ref.name, limit=20):
                tell(f"{ref.name}: {key} failed: {reason}")
            if result.failed > 20:
                tell(f"{ref.name}: `kh documents --state failed` lists all {result.failed:,}.")
        if result.error:
            tell(f"{ref.name}: {result.error}")
        elif result.state == "succeeded" and result.pending:
            tell(f"{ref.name}: {result.pending:,} documents are still pending, and a later run carries on.")
        if ref in held:
            tell(
                f"{ref.name} is held at the brake: {brake.describe(held[ref])}. The old content keeps serving. "
                "Putting the files back ends the hold. "
                f"If the change is meant, run `{brake.approval_command(hub, ref)}`."
            )
    if any(result.pending and result.state == "succeeded" for result in results):
        for fault in faults.current(hub):
            tell(f"{fault.title}: {fault.advice}")
    return next((result.exit_status for result in results if result.exit_status), HELD if held else 0)
