"""Checks a folder, on a disk or in an object store, with the reader that would ingest it."""

from collections.abc import Iterator

from kh_core.base import progress
from kh_core.base.errors import DocumentError, HubError, UsageError
from kh_core.base.file_names import HIDDEN, TEMPORARY
from kh_core.base.keys import lies_under, shown_key
from kh_core.base.wording import counted
from kh_core.convert.converter import Converter
from kh_core.operations.readiness.tally import Tally
from kh_core.sources.reader import Entry, Reader


def check_folder(reader: Reader, within: str, converter: Converter, tally: Tally) -> None:
    """`within` is the key of the one file or sub-folder to look at, or is empty."""
    report = tally.report
    try:
        entries = [entry for entry in reader.entries() if lies_under(entry.key, within)]
    except UsageError:
        raise
    except HubError as error:
        report.refuse(f"{error} ({error.detail})" if error.detail else str(error))
        return
    for problem in reader.problems:
        report.add("unreachable", problem)
    for note in reader.notes:
        report.add("unused_prefix", note)
    for entry in entries:
        if entry.skipped:
            report.add(
                "hidden" if entry.skipped in (HIDDEN, TEMPORARY) else "unsupported", shown_key(entry.key), entry.skipped
            )
    wanted = [entry for entry in entries if not entry.skipped]
    report.found, report.skipped = len(entries), len(entries) - len(wanted)

    with progress.task("Converting", len(wanted)) as advance:

        def jobs() -> Iterator[tuple[Entry, str, bytes]]:
            for entry in wanted:
                try:
                    yield entry, *reader.read(entry)
                except DocumentError as error:
                    tally.add(shown_key(entry.key), error, entry.workspaces)
                    advance(1)

        for entry, outcome in converter.convert_many(jobs()):
            tally.add(shown_key(entry.key), outcome, entry.workspaces)
            advance(1)

    for document in report.documents:
        if not document.workspaces:
            report.add("no_workspace", document.key)
    report.summary = (
        f"Of {counted(report.found, 'file')}, {len(report.documents):,} would be ingested, "
        f"{report.failed:,} would fail and {report.skipped:,} would be skipped."
    )
