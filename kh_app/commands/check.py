"""`kh check`: whether a folder, feed or page is ready for ingest."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kh_app.commands import output
from kh_app.commands.common import dataset_option, json_option
from kh_core.base.errors import UsageError

if TYPE_CHECKING:
    from kh_core.operations.readiness.report import Report

_COLOURS = {"problem": "red", "warning": "yellow", "note": "blue"}
_ITEMS_SHOWN = 10


@click.command()
@click.argument("target", metavar="PATH_OR_URL")
@click.option("--html", "page", type=click.Path(dir_okay=False, path_type=Path), help="Also write the report here.")
@dataset_option
@json_option
def check(target: str, page: Path | None, dataset: str | None, as_json: bool) -> int:
    """Report whether a folder, feed, page or service is ready for ingest. It needs no hub, and stores nothing."""
    from kh_app.commands.ingest import targets
    from kh_core.operations.readiness import check as readiness

    if page and not page.parent.is_dir():  # said now, and not after minutes of converting
        raise UsageError(f"There is no folder {page.parent} to write the report in: choose another path for --html.")
    home = targets.home()
    report = readiness.check(target, home, targets.written(home), dataset)
    output.report(report, as_json, lambda: _describe(report))
    if page:
        _write_page(report, page)
    return 0 if report.readable else 1


def _write_page(report: "Report", page: Path) -> None:
    from kh_core.operations.readiness.page import render

    try:
        page.write_text(render(report), "utf-8")
    except OSError as error:
        raise UsageError(f"{page} cannot be written ({error.strerror}): choose another path for --html.") from None
    output.tell(f"The report is in {page}.")


def _line(text: str) -> str:
    """A name with a line break in it must not pass for a line of the report."""
    return " ".join(text.splitlines())


def _describe(report: "Report") -> None:
    from kh_core.base.wording import counted

    output.say(f"{report.verdict}: {_line(report.target)}", bold=True)
    if report.summary:
        output.say(report.summary)
    if report.documents:
        sizes = f"{counted(report.records, 'record')} in {counted(report.chunks, 'chunk')}"
        output.say(f"That makes {sizes}, and about {counted(report.tokens, 'token')} for {report.model} to embed.")
    if report.forecast:
        output.say(str(report.forecast))
    for finding in report.findings:
        output.say(f"\n{finding.title} ({len(finding.items):,})", fg=_COLOURS[finding.severity], bold=True)
        for item in finding.items[:_ITEMS_SHOWN]:
            output.say(_line(f"  {item.key}: {item.detail}" if item.detail else f"  {item.key}"))
        if len(finding.items) > _ITEMS_SHOWN:
            output.say(f"  and {len(finding.items) - _ITEMS_SHOWN:,} more, which --html and --json list")
        output.say(f"  What to do: {finding.advice}")
    if report.kind != "folder":
        for document in report.documents:
            output.say(f"\n{_line(document.title or document.key)}", bold=True)
            output.say(f"  {_line(document.key)} ({document.extraction_method})")
            output.say(f"  {' '.join(document.preview.split())}")


COMMANDS: list[click.Command] = [check]
