"""The file formats of an export. Each takes its rows as they come."""

from collections.abc import Callable, Iterable
from typing import IO, Any

from pydantic_core import to_json  # unlike orjson, it takes any integer that metadata may hold

Row = dict[str, Any]


def _json_lines(file: IO[bytes], _: list[str], rows: Iterable[Row]) -> None:
    file.writelines(to_json(row) + b"\n" for row in rows)


def _parquet(file: IO[bytes], columns: list[str], rows: Iterable[Row]) -> None:
    from kh_core.operations.export import parquet

    parquet.write(file, columns, rows)


WRITERS: dict[str, Callable[[IO[bytes], list[str], Iterable[Row]], None]] = {
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
