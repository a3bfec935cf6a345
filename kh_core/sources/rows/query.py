"""Runs a source's query on someone else's database: read-only, streamed, and exactly as it was written."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy import exc

from kh_core.base.errors import HubError, UsageError
from kh_core.catalog.file import typed_path
from kh_core.catalog.sources.rows import DatabaseSource

_ROWS_AT_ONCE = 200
_REQUIRED, _OPTIONAL = ("id", "text"), ("title", "updated_at", "workspaces")
# Other databases have no such statement. Nothing is committed in any of them.
_READ_ONLY = {
    "postgresql": "set transaction read only",
    "sqlite": "pragma query_only = on",
    "mysql": "start transaction read only",
    "mariadb": "start transaction read only",
    "oracle": "set transaction read only",
}


def stream_rows(source: DatabaseSource, name: str, home: Path) -> Iterator[dict[str, Any]]:
    """Each row's known columns, by their names in lower case. Raises HubError if the query fails at any point."""
    engine = _engine(source.database, name, home)
    failure = f"The database of source {name} cannot be reached, so nothing was changed: check its URL and login."
    try:
        with engine.connect() as connection:
            failure = f"The query of source {name} failed, so nothing was changed: it must be one SELECT that runs."
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            streaming = connection.execution_options(no_parameters=True, yield_per=_ROWS_AT_ONCE, stream_results=True)
            with streaming.exec_driver_sql(source.query) as result:
                places = _places(list(result.keys()) if result.returns_rows else [], source.metadata, name)
                for rows in result.partitions(_ROWS_AT_ONCE):
                    for row in rows:
                        yield {column: row[place] for column, place in places.items()}
    except exc.SQLAlchemyError as error:
        raise HubError(failure, _cause(error, engine.url)) from None


def _engine(written: str, name: str, home: Path) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(written.strip())
        if "@" in (url.host or ""):  # the rest of a password, which the driver's errors would show
            raise ValueError
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.drivername == "postgresql+psycopg":
            url = url.set(query={"connect_timeout": "20", **url.query})
        if url.get_backend_name() == "sqlite":
            url = _existing_file(url, name, home)
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    except (ImportError, exc.NoSuchModuleError):
        raise UsageError(f"Source {name} needs a driver for {url.drivername}: install it beside the hub.") from None
    except (exc.ArgumentError, ValueError):
        raise UsageError(
            f"The database of source {name} is no SQLAlchemy URL: write it as postgresql://user:password@host/name "
            "or sqlite:///file.db, with %40 for an @ in the password."
        ) from None
    if engine.dialect.name == "sqlite":
        # SQLite stores whatever bytes it is given as text, and one such row must not stop the others.
        sqlalchemy.event.listen(engine, "connect", lambda raw, _: setattr(raw, "text_factory", _stored_text))
    return engine


def _stored_text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _existing_file(url: sqlalchemy.URL, name: str, home: Path) -> sqlalchemy.URL:
    path = (home / typed_path((url.database or "").removeprefix("file:"))).absolute()
    if not path.is_file():
        raise HubError(
            f"The SQLite file of source {name} is not there, so nothing was changed: correct its path in kh.yaml.",
            str(path),
        )
    return url.set(database=path.as_uri(), query={**url.query, "mode": "ro", "uri": "true"})


def _places(columns: Sequence[str], fields: Sequence[str], name: str) -> dict[str, int]:
    lowered = [column.lower() for column in columns]
    required = [*_REQUIRED, *(field.lower() for field in fields)]
    for column in (*required, *_OPTIONAL):
        if lowered.count(column) > 1:
            raise UsageError(f"The query of source {name} gives the column {column} twice: select it once.")
        if column in required and column not in lowered:
            raise UsageError(
                f"The query of source {name} gives no column {column}, only {', '.join(columns) or 'none'}: "
                f"name one with `as {column}`."
            )
    return {column: lowered.index(column) for column in (*required, *_OPTIONAL) if column in lowered}


def _cause(error: exc.SQLAlchemyError, url: sqlalchemy.URL) -> str:
    """The driver's words for a bad login or bad SQL. Its other errors may quote a row, so only their kind is given."""
    original = getattr(error, "orig", None) or error
    is_raised_by_query = str(getattr(original, "sqlstate", "")).startswith("P0")
    if is_raised_by_query or not isinstance(error, exc.OperationalError | exc.ProgrammingError):
        return type(original).__name__
    words = str(original).strip().partition("\n")[0]
    return words.replace(url.password, "***") if url.password else words
