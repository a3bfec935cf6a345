"""Named queries. Their SQL is in sql/SERVER/queries/FILE.sql, and kh_core.db.SERVER.FILE declares each one."""

import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, Self, TypeAlias, TypeVar

import psycopg
from psycopg.rows import RowFactory, args_row, scalar_row
from psycopg.sql import SQL, Composable, Identifier

_IN_WHEEL = Path(__file__).parent / "sql"
SQL_ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "sql"
_PARTITION = re.compile(r"\b(content_chunks|chunk_vectors|chunk_terms)_N\b")

Connection: TypeAlias = psycopg.Connection[Any]
Part: TypeAlias = "str | int | Composable | Statement"
T = TypeVar("T")


@dataclass(frozen=True)
class QueryFile:
    """Declares the queries of a file such as "knowledge/listing", which is read when one of them first runs."""

    path: str
    prepared: bool = False
    """Most are never prepared: the best plan depends on the size of the batch."""

    def statement(self, name: str) -> "Statement":
        """Declares a statement whose rows, if it has any, are not read."""
        return Statement(self, name)

    def rows(self, name: str, row: type[T]) -> "Select[T]":
        """Declares a query whose columns are the fields of `row`, in the same order."""
        return Select(self, name, row, args_row(row))

    def values(self, name: str, value: type[T]) -> "Select[T]":
        """Declares a query of one column. Where that can be null, call it with `first`."""
        return Select(self, name, value, scalar_row)

    def copy(self, name: str, types: str) -> "BulkLoad":
        """Declares a binary COPY, whose columns have these space-separated Postgres types."""
        return BulkLoad(self, name, types.split())


@dataclass(frozen=True)
class Statement:
    """The block headed `-- name: NAME`. In it, `chunk_terms_N` and its like name the partition of %(generation)s."""

    file: QueryFile
    name: str
    parts: Mapping[str, Part] = field(default_factory=dict, kw_only=True, repr=False)

    def format(self, **parts: Part) -> Self:
        """Fills in each {part}, for what Postgres does not take as a parameter. A string is quoted as a name."""
        return replace(self, parts={**self.parts, **parts})

    def text(self, connection: Connection, generation: object = None) -> str:
        """Gives the SQL as it is sent, with its parts and partitions filled in."""
        text = queries_in(self.file.path)[self.name]
        if self.parts:
            parts = {key: _composed(connection, part) for key, part in self.parts.items()}
            text = SQL(text).format(**parts).as_string(connection)
        return _PARTITION.sub(rf"kh_generations.\1_{generation}", text) if isinstance(generation, int) else text

    def run(self, connection: Connection, /, **parameters: object) -> int:
        """Runs the statement, and gives the number of rows that it affected."""
        return self._execute(connection.cursor(), parameters).rowcount

    def _execute(self, cursor: psycopg.Cursor[T], parameters: Mapping[str, object]) -> psycopg.Cursor[T]:
        text = self.text(cursor.connection, parameters.get("generation"))
        return cursor.execute(text.encode(), parameters or None, prepare=None if self.file.prepared else False)


@dataclass(frozen=True)
class Select(Statement, Generic[T]):
    """A statement that gives rows, or single values, of one type."""

    gives: type[T]
    row_factory: RowFactory[T]

    def all(self, connection: Connection, /, **parameters: object) -> list[T]:
        return self._execute(connection.cursor(row_factory=self.row_factory), parameters).fetchall()

    def stream(self, connection: Connection, /, **parameters: object) -> Generator[T, None, None]:
        """Gives the rows as they arrive. The connection is busy until they end, or the generator is closed."""
        cursor = connection.cursor(row_factory=self.row_factory, binary=True)
        yield from cursor.stream(self.text(connection, parameters.get("generation")).encode(), parameters or None)

    def first(self, connection: Connection, /, **parameters: object) -> T | None:
        """Gives the first row, or None if there is none."""
        return next(iter(self.all(connection, **parameters)), None)

    def one(self, connection: Connection, /, **parameters: object) -> T:
        """Gives the first row of a query that always has one."""
        for row in self.all(connection, **parameters):
            return row
        raise LookupError(f"The query {self.name} of {self.file.path} gave no row.")


@dataclass(frozen=True)
class BulkLoad(Statement):
    types: Sequence[str]

    def load(self, connection: Connection, rows: Iterable[Sequence[object]]) -> None:
        with connection.cursor() as cursor, cursor.copy(self.text(connection).encode()) as copy:
            copy.set_types(self.types)
            for row in rows:
                copy.write_row(row)


def _composed(connection: Connection, part: Part) -> Composable | int:
    if isinstance(part, Statement):
        return SQL(part.text(connection))
    return Identifier(part) if isinstance(part, str) else part


@cache
def queries_in(path: str) -> dict[str, str]:
    server, stem = path.split("/")
    return parse_queries((SQL_ROOT / server / "queries" / f"{stem}.sql").read_text(encoding="utf-8"))


def parse_queries(text: str) -> dict[str, str]:
    _, *parts = re.split(r"^-- name: *(\S+) *$", text, flags=re.MULTILINE)
    queries: dict[str, str] = {}
    for name, block in zip(parts[::2], parts[1::2], strict=True):
        if name in queries:
            raise ValueError(f"two queries are named {name}")
        # A % in a comment would be taken for a placeholder.
        queries[name] = "\n".join(line for line in block.splitlines() if not line.lstrip().startswith("--")).strip()
    return queries
