"""A race's results: JSON that is rewritten as they come in, and Markdown tables at the end."""

import json
import os
import platform
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Timing:
    corpus: str
    scenario: str
    tool: str
    seconds: float
    embedded: int | None
    """Unknown with a local model, which the endpoint does not see."""
    chunks: int
    peak_mb: float
    database_mb: float
    files_mb: float


@dataclass(frozen=True)
class SearchTiming:
    corpus: str
    tool: str
    queries: int
    p50_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Failure:
    corpus: str
    scenario: str
    tool: str


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def write_json(path: Path, **results: object) -> None:
    machine = {"processor": platform.machine(), "cores": os.cpu_count(), "python": platform.python_version()}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": machine, **results}, indent=1, default=asdict) + "\n", encoding="utf-8")


@dataclass
class Report:
    path: Path
    timings: list[Timing] = field(default_factory=list)
    searches: list[SearchTiming] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    def add(self, result: Timing | SearchTiming | Failure) -> None:
        if isinstance(result, Timing):
            self.timings.append(result)
            print(f"{result.corpus}, {result.scenario}: {result.tool} {result.seconds:.2f} s", file=sys.stderr)
        elif isinstance(result, SearchTiming):
            self.searches.append(result)
        else:
            self.failures.append(result)
        write_json(self.path, timings=self.timings, searches=self.searches, failures=self.failures)

    def markdown(self) -> str:
        corpora = dict.fromkeys(timing.corpus for timing in self.timings)
        parts = [part for corpus in corpora for part in self._section(corpus)]
        parts += [
            f"**{each.tool} failed and left the race** ({each.corpus}, {each.scenario})." for each in self.failures
        ]
        return "\n\n".join(parts)

    def _section(self, corpus: str) -> Iterable[str]:
        scenarios: dict[str, dict[str, list[Timing]]] = {}
        for timing in self.timings:
            if timing.corpus == corpus:
                scenarios.setdefault(timing.scenario, {}).setdefault(timing.tool, []).append(timing)
        yield f"### {corpus}"
        yield table(_HEADER, [row for tools in scenarios.values() for row in _rows(tools)])
        if searches := [search for search in self.searches if search.corpus == corpus]:
            yield table(
                ["Hybrid search", "Queries", "p50 ms", "p95 ms"],
                [[each.tool, each.queries, f"{each.p50_ms:.1f}", f"{each.p95_ms:.1f}"] for each in searches],
            )


_HEADER = (
    "Scenario",
    "Tool",
    "Runs",
    "Median s",
    "Range s",
    "Best peer ÷ this",
    "Texts embedded",
    "Chunks",
    "Peak MB",
    "Database MB",
    "Other state MB",
)


def _rows(tools: dict[str, list[Timing]]) -> Iterable[Sequence[object]]:
    medians = {tool: median(run.seconds for run in runs) for tool, runs in tools.items()}
    best_peer = min((seconds for tool, seconds in medians.items() if tool != "kh"), default=None)
    for tool, runs in tools.items():
        embedded = [run.embedded for run in runs if run.embedded is not None]
        yield (
            runs[0].scenario,
            tool,
            len(runs),
            f"{medians[tool]:.2f}",
            f"{min(run.seconds for run in runs):.2f} to {max(run.seconds for run in runs):.2f}",
            f"{best_peer / medians[tool]:.2f}" if best_peer else "",
            f"{median(embedded):,.0f}" if embedded else "",
            f"{runs[-1].chunks:,}",
            f"{max(run.peak_mb for run in runs):,.0f}",
            f"{runs[-1].database_mb:,.0f}",
            f"{runs[-1].files_mb:,.0f}",
        )
