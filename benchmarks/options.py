"""The values that the benchmarks' options take. click reports a ValueError from any of these as a usage error."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
SCENARIOS = ("first", "unchanged", "edited", "moved")


def names_from(known: Sequence[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        chosen = list(dict.fromkeys(text.split(",")))
        if not set(chosen) <= set(known):
            raise ValueError(f"choose from {', '.join(known)}")
        return chosen

    return names


def numbers(text: str) -> list[int]:
    parts = text.split(",")
    if not all(part.isdecimal() and int(part) for part in parts):
        raise ValueError("give whole numbers from 1, with commas between")
    return list(dict.fromkeys(map(int, parts)))


def new_folder(text: str) -> Path:
    """A benchmark empties the hub that it works in, so it must never be given someone's own."""
    path = Path(text).resolve()
    if path.exists():
        raise ValueError(f"{path} already exists")
    return path


class Repeats:
    """How often to run each scenario at each size, from rules such as `3,10:1,10:unchanged:3`."""

    def __init__(self, text: str) -> None:
        self._rules: list[tuple[set[str], int]] = []
        for rule in text.split(","):
            *conditions, count = rule.split(":")
            if not count.isdecimal() or not all(each.isdecimal() or each in SCENARIOS for each in conditions):
                raise ValueError(f"{rule!r} is none of N, SIZE:N, SCENARIO:N and SIZE:SCENARIO:N")
            self._rules.append((set(conditions), int(count)))

    def scenarios(self, size: int) -> list[str]:
        """Each scenario as often as it is to run, in order. The first ingest always runs: the others follow on it."""
        counts = dict.fromkeys(SCENARIOS, 1)
        for conditions, count in self._rules:
            counts |= {scenario: count for scenario in SCENARIOS if conditions <= {str(size), scenario}}
        counts["first"] = max(counts["first"], 1)
        return [scenario for scenario, count in counts.items() for _ in range(count)]
