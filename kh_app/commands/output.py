"""What commands print. Documents' text is never allowed to drive the terminal."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def say(text: str = "", **style: Any) -> None:
    click.secho(printable(text), **style)


def tell(text: str | None) -> None:
    """Prints a remark, if there is one, on standard error."""
    if text:
        click.echo(printable(text), err=True)


def _plain(value: object) -> object:
    """For JSON, a named row is an object, and anything else that has no form of its own is text."""
    return value._asdict() if hasattr(value, "_asdict") else str(value)


def report(value: object, as_json: bool, for_people: Callable[[], object]) -> None:
    if as_json:
        import orjson

        sys.stdout.flush()
        sys.stdout.buffer.write(orjson.dumps(value, default=_plain, option=orjson.OPT_APPEND_NEWLINE))
    else:
        for_people()


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "" if value is None else " ".join(str(value).split())


def table(rows: "Iterable[Mapping[str, Any] | NamedTuple]", columns: Sequence[str], empty: str = "") -> None:
    """Leaves out the columns that hold nothing."""
    mappings = (row._asdict() if isinstance(row, tuple) else row for row in rows)
    cells = [[_cell(row.get(column)) for column in columns] for row in mappings]
    if not cells:
        tell(empty)
        return
    filled = [index for index in range(len(columns)) if any(row[index] for row in cells)]
    cells.insert(0, [column.replace("_", " ") for column in columns])
    widths = {index: min(60, max(len(row[index]) for row in cells)) for index in filled}
    lines = ["  ".join(row[index].ljust(width) for index, width in widths.items()).rstrip() for row in cells]
    say(lines[0], bold=True)
    say("\n".join(lines[1:]))


def report_table(rows: Sequence[NamedTuple], as_json: bool, columns: Sequence[str], empty: str) -> None:
    report(rows, as_json, lambda: table(rows, columns, empty))
