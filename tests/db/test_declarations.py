"""Holds every declared query against its SQL, the real schema and the code that calls it."""

import ast
import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from importlib import import_module
from types import NoneType, UnionType
from typing import get_args, get_origin, get_type_hints
from uuid import UUID

from psycopg.pq import ExecStatus
from psycopg.sql import Literal

from kh_core.control.startup import prepare_for_writing
from kh_core.db.knowledge import archive, listing, moves, preview, push_log
from kh_core.db.queries import SQL_ROOT, Select, Statement, queries_in

FILES = sorted(f"{path.parts[-3]}/{path.stem}" for path in SQL_ROOT.glob("*/queries/*.sql"))
POSTGRES_TYPES = {
    bool: {"bool"},
    bytes: {"bytea"},
    date: {"date"},
    datetime: {"timestamptz"},
    Decimal: {"numeric"},
    float: {"float4", "float8"},
    int: {"int2", "int4", "int8"},
    str: {"text"},
    timedelta: {"interval"},
    UUID: {"uuid"},
}
# The parameters whose type Postgres learns only from the value that is sent.
PARAMETER_TYPES = {"every": "interval", "keep": "interval"}


def module_of(file):
    return import_module(f"kh_core.db.{file.replace('/', '.')}")


def declared(file):
    return {
        name: value
        for name, value in vars(module_of(file)).items()
        if isinstance(value, Statement) and value.file.path == file
    }


def describe(connection, query):
    """Gives the name and type of each column, without running the query."""
    text = query.text(connection, generation=1)
    for number, name in enumerate(dict.fromkeys(re.findall(r"%\((\w+)\)[sb]", text)), 1):
        cast = f"::{PARAMETER_TYPES[name]}" if name in PARAMETER_TYPES else ""
        text = re.sub(rf"%\({name}\)[sb]", f"${number}{cast}", text)
    prepared = connection.pgconn.prepare(b"", text.replace("%%", "%").encode())
    assert prepared.status == ExecStatus.COMMAND_OK, f"{query.file.path} {query.name}: {prepared.error_message}"
    result = connection.pgconn.describe_prepared(b"")
    types = connection.adapters.types
    return [
        (result.fname(column).decode(), types[oid].name + ("[]" if oid == types[oid].array_oid else ""))
        for column, oid in enumerate(map(result.ftype, range(result.nfields)))
    ]


def fits(annotation, postgres_type):
    origin, arguments = get_origin(annotation), get_args(annotation)
    if postgres_type == "jsonb":
        return annotation not in POSTGRES_TYPES
    if origin is UnionType:
        return all(fits(option, postgres_type) for option in arguments if option is not NoneType)
    if origin is list:
        return postgres_type.endswith("[]") and fits(arguments[0], postgres_type[:-2])
    return postgres_type in POSTGRES_TYPES.get(annotation, ())


def is_as_declared(query, columns):
    if not hasattr(query.gives, "_fields"):
        return len(columns) == 1 and fits(query.gives, columns[0][1])
    fields = get_type_hints(query.gives)
    return list(fields) == [name for name, _ in columns] and all(fits(fields[name], kind) for name, kind in columns)


def test_every_query_gives_the_columns_that_it_declares(hub):
    with hub.core() as core:
        prepare_for_writing(core)
        core.knowledge.autocommit = False  # one of the temporary tables lasts only until the commit
        for temporary_tables in (listing.prepare, archive.prepare_plan, moves.prepare, push_log.prepare_recovered):
            temporary_tables.run(core.knowledge)
        push_log.choose_leaving.format(retiring=Literal([]), transformed=Literal([]), weight=0).run(core.knowledge)
        preview.gather.run(core.knowledge, dataset="default", source="docs")
        with core.servers.connect("platform", "owner") as platform:
            servers = {"knowledge": core.knowledge, "platform": platform}
            wrong = {
                f"{file} {name}": columns
                for file in FILES
                for name, query in declared(file).items()
                if isinstance(query, Select)
                and not is_as_declared(query, columns := describe(servers[file.split("/")[0]], query))
            }
    assert wrong == {}


def test_every_query_is_declared_under_its_own_name():
    for file in FILES:
        assert {name: query.name for name, query in declared(file).items()} == {name: name for name in queries_in(file)}


def names_used(path):
    """Gives the full name of each attribute that a file reads from an imported module, and of all that it imports."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    imported = {
        alias.asname or alias.name: f"{node.module}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    attributes = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name))
    return {*imported.values(), *(f"{imported.get(node.value.id)}.{node.attr}" for node in attributes)}


def test_every_query_is_called():
    used = {name for path in SQL_ROOT.parent.glob("kh_*/**/*.py") for name in names_used(path)}
    assert {f"{module_of(file).__name__}.{name}" for file in FILES for name in declared(file)} - used == set()
