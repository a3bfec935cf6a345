"""The file formats of an export. Each takes its rows as they come."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from pydantic_core import to_json  # unlike orjson, it takes any integer that metadata may hold

Row = dict[str, Any]
_ROW_GROUP_BYTES = 32_000_000
_ROW_BYTES = 1000
_NUMBER_BYTES = 32  # as a Python float in a list


def _json_lines(file: IO[bytes], _: list[str], rows: Iterable[Row]) -> None:
    file.writelines(to_json(row) + b"\n" for row in rows)


def _parquet(file: IO[bytes], columns: list[str], rows: Iterable[Row]) -> None:
    import pyarrow as arrow
    from pyarrow import parquet

    types = {
        "id": arrow.int64(),
        "superseded_by": arrow.int64(),
        "ordinal": arrow.int32(),
        "date": arrow.timestamp("us", "UTC"),
        "workspaces": arrow.list_(arrow.string()),
        "headings": arrow.list_(arrow.string()),
        "embedding": arrow.list_(arrow.float32()),
    }
    schema = arrow.schema([(name, types.get(name, arrow.string())) for name in columns])
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _row_groups(map(_flattened, rows)):
            writer.write_table(arrow.Table.from_pylist(group, schema))


def _flattened(row: Row) -> Row:
    """A Parquet column has one type, so metadata and a page, which is a number or a sheet's name, become text."""
    forms: dict[str, Callable[[Any], object]] = {"metadata": to_json, "page": str}
    return row | {name: form(row[name]) for name, form in forms.items() if row.get(name) is not None}


def _row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append(row)
        size += _ROW_BYTES + _NUMBER_BYTES * len(row.get("embedding") or ())
        size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        if size >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


WRITERS: dict[str, Callable[[IO[bytes], list[str], Iterable[Row]], None]] = {
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
