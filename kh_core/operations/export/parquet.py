"""An export's rows as a Parquet file."""

import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import accumulate, chain
from typing import IO, Any, cast

from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema, list_array
from arro3.io import write_parquet
from pydantic_core import to_json

from kh_core.base.batches import batches_of

Row = dict[str, Any]
_BATCH_BYTES = 8_000_000
_ROW_BYTES = 1000
_NUMBER_BYTES = 32  # as a Python float in a list
_CHUNKS_A_GROUP, _RECORDS_A_GROUP = 5000, 500  # A row group is held in memory, compressed, until it is full.
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

_NUMBERS = {"id": DataType.int64(), "superseded_by": DataType.int64(), "ordinal": DataType.int32()}
_LISTS = {"workspaces": DataType.string(), "headings": DataType.string(), "embedding": DataType.float32()}


def write(file: IO[bytes], columns: list[str], rows: Iterable[Row]) -> None:
    schema = Schema([Field(name, _column(name, [None]).type) for name in columns])
    batches = (
        RecordBatch([_column(name, [row.get(name) for row in batch]) for name in columns], schema=schema)
        for batch in batches_of(rows, _bytes_of, _BATCH_BYTES)
    )
    guard = _Guard(file)
    write_parquet(
        RecordBatchReader.from_batches(schema, guard.until_failure(batches)),
        cast(IO[bytes], guard),
        compression="zstd(1)",
        max_row_group_size=_RECORDS_A_GROUP if "markdown" in columns else _CHUNKS_A_GROUP,
    )
    if guard.failure:
        raise guard.failure


class _Guard(io.RawIOBase):
    """Keeps an error of the database or the disk for the caller. The writer would lose its type, or panic."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.failure: BaseException | None = None

    def until_failure(self, batches: Iterator[RecordBatch]) -> Iterator[RecordBatch]:
        try:
            while not self.failure and (batch := next(batches, None)) is not None:
                yield batch
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            self.failure = error

    def write(self, data: Any) -> int:
        try:
            self._file.write(data)
        except OSError as error:
            self.failure = self.failure or error
        return len(data)


def _column(name: str, values: list[Any]) -> Array:
    if name in _NUMBERS:
        return Array(values, _NUMBERS[name])
    if name in _LISTS:
        return list_array(
            Array(list(accumulate((len(value or ()) for value in values), initial=0)), DataType.int32()),
            Array(list(chain.from_iterable(filter(None, values))), _LISTS[name]),
            type=DataType.list(Field("element", _LISTS[name])),
            mask=Array([value is None for value in values], DataType.bool()),
        )
    if name == "date":
        moments = [value and (value - _EPOCH) // _MICROSECOND for value in values]
        return Array(moments, DataType.int64()).cast(DataType.timestamp("us", tz="UTC"))
    # A column has one type, so metadata and a page, which is a number or a sheet's name, become text.
    as_text = _json if name == "metadata" else str
    return Array([None if value is None else as_text(value) for value in values], DataType.string())


def _json(value: object) -> str:
    return to_json(value).decode()


def _bytes_of(row: Row) -> int:
    text = sum(len(value) for value in row.values() if isinstance(value, str))
    return _ROW_BYTES + _NUMBER_BYTES * len(row.get("embedding") or ()) + text
