"""Races `kh ingest` against its peers: `python -m benchmarks.race CORPUS`."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from benchmarks.corpus import Corpus, Edit, markdown_files
from benchmarks.endpoint import Endpoint, running_endpoint
from benchmarks.environments import CACHE
from benchmarks.hub import open_hub
from benchmarks.options import FILE, FOLDER, Repeats, names_from, new_folder, numbers
from benchmarks.peer import CHUNKS, WITH_HYBRID_SEARCH, Peer, open_peer
from benchmarks.process import BenchmarkError
from benchmarks.queries import latency, sample_queries
from benchmarks.report import Failure, Report, SearchTiming, Timing
from benchmarks.tool import Tool, verify

TOOLS = ("kh", *CHUNKS)
WITH_LOCAL_MODEL = ("kh", "cocoindex")
LOCAL_BYTES = 1_100_000
EDITED_SHARE = 0.01
MOVED_SHARE = 0.1


@contextmanager
def open_tools(names: Sequence[str], corpus: Corpus, endpoint: Endpoint | None) -> Iterator[list[Tool]]:
    """The hub lies beside the corpus, to be kept or not with it. The peers' state is always thrown away."""
    with tempfile.TemporaryDirectory(prefix="kh-peers-") as scratch, ExitStack() as stack:
        tools: list[Tool] = []
        for name in names:
            if name == "kh":
                embedding = endpoint.embedding if endpoint else {}
                tools.append(stack.enter_context(open_hub(corpus.folder.parent, corpus.folder, embedding)))
            else:
                tools.append(stack.enter_context(open_peer(name, Path(scratch, name), corpus.folder, endpoint)))
        yield tools


class Race:
    """Some tools on one corpus. They take turns, so that a slow spell of the machine falls on all alike."""

    def __init__(self, corpus: Corpus, tools: Sequence[Tool], endpoint: Endpoint | None, report: Report) -> None:
        self._corpus, self._tools, self._endpoint, self._report = corpus, list(tools), endpoint, report
        model = "instant endpoint" if endpoint else "local model"
        self._label = f"{len(corpus.keys()):,} files, {corpus.megabytes():.1f} MB, {model}"

    def run(self, scenario: str) -> None:
        edit = self._corpus.edit(EDITED_SHARE) if scenario == "edited" else None
        if scenario == "moved":
            self._corpus.move(MOVED_SHARE)
        for tool in list(self._tools):
            with self._retiring_on_failure(tool, scenario):
                if scenario == "first":
                    tool.reset()
                    tool.settle()
                self._report.add(self._time(tool, scenario, edit))

    def search(self, queries: Sequence[str]) -> None:
        for tool in list(self._tools):
            if isinstance(tool, Peer) and tool.name in WITH_HYBRID_SEARCH:
                with self._retiring_on_failure(tool, "search"):
                    seconds = [answer["seconds"] for answer in tool.search(queries, k=10)]
                    self._report.add(SearchTiming(self._label, tool.name, len(seconds), **latency(seconds)))

    @contextmanager
    def _retiring_on_failure(self, tool: Tool, scenario: str) -> Iterator[None]:
        """The others go on, since their ingests may have taken a quarter of an hour."""
        try:
            yield
        except BenchmarkError as error:
            error.show()
            self._tools.remove(tool)
            self._report.add(Failure(self._label, scenario, tool.name))

    def _time(self, tool: Tool, scenario: str, edit: Edit | None) -> Timing:
        texts_before = self._endpoint.texts if self._endpoint else 0
        finished = tool.ingest()
        timing = Timing(
            corpus=self._label,
            scenario=scenario,
            tool=tool.name,
            seconds=finished.seconds,
            embedded=self._endpoint.texts - texts_before if self._endpoint else None,
            chunks=verify(tool, self._corpus, edit),
            peak_mb=finished.peak_mb,
            database_mb=tool.database_bytes() / 1e6,
            files_mb=tool.file_bytes() / 1e6,
        )
        tool.settle()
        return timing


def race_with_endpoint(
    corpus: Corpus, names: Sequence[str], scenarios: Sequence[str], queries: Sequence[str], report: Report
) -> None:
    with running_endpoint() as endpoint, open_tools(names, corpus, endpoint) as tools:
        race = Race(corpus, tools, endpoint, report)
        for scenario in scenarios:
            race.run(scenario)
        if queries:
            race.search(queries)


def race_with_local_models(source: Path, folder: Path, names: Sequence[str], repeats: int, report: Report) -> None:
    # One file first, so that no timed run includes the download of a model.
    corpus = Corpus.copy(source, folder / "corpus", max_bytes=1)
    with open_tools([name for name in names if name in WITH_LOCAL_MODEL], corpus, None) as tools:
        for tool in tools:
            tool.reset()
            tool.ingest()
        race = Race(Corpus.copy(source, corpus.folder, max_bytes=LOCAL_BYTES), tools, None, report)
        for _ in range(repeats):
            race.run("first")


@click.command(context_settings={"show_default": True})
@click.argument("source", metavar="CORPUS", type=FOLDER)
@click.option("--tools", type=names_from(TOOLS), default=",".join(TOOLS), help="Which tools to time.")
@click.option("--sizes", type=numbers, default="1,10", help="Multiples of the corpus.")
@click.option(
    "--repeats",
    type=Repeats,
    default="3,10:1",
    help="Rules, of which the last that applies wins: N for everything, then SIZE:N, SCENARIO:N or SIZE:SCENARIO:N."
    " The scenarios are first, unchanged, edited and moved. 0 leaves one out.",
)
@click.option("--local", is_flag=True, help="Instead, time a first ingest of 1.1 MB with each tool's own local model.")
@click.option(
    "--searches", type=click.IntRange(0), default=0, help="Queries for the peers' hybrid search, at each size."
)
@click.option("--keep", type=new_folder, help="Leave the last size's hub here, stopped, with its corpus.")
@click.option("--json", "output", type=FILE, default=CACHE / "race.json")
def main(
    source: Path,
    tools: list[str],
    sizes: list[int],
    repeats: Repeats,
    local: bool,
    searches: int,
    keep: Path | None,
    output: Path,
) -> None:
    """Times whole ingest commands on copies of the Markdown files in CORPUS, with the servers already up."""
    if not markdown_files(source):
        raise click.UsageError(f"There is no .md file in {source}.")
    report = Report(output)
    queries = sample_queries(source, searches) if searches else []
    sizes = [1] if local else sizes
    try:
        for size in sizes:
            with tempfile.TemporaryDirectory(prefix="kh-race-") as scratch:
                folder = keep if keep and size == sizes[-1] else Path(scratch)
                scenarios = repeats.scenarios(size)
                if local:
                    race_with_local_models(source, folder, tools, scenarios.count("first"), report)
                else:
                    race_with_endpoint(Corpus.copy(source, folder / "corpus", size), tools, scenarios, queries, report)
    finally:
        print(report.markdown())
    print(f"Every run is in {output}", file=sys.stderr)
    sys.exit(1 if report.failures else 0)


if __name__ == "__main__":
    main()
