"""Named queries, kept in sql/SERVER/queries/*.sql."""

import re
from functools import cache
from pathlib import Path
from typing import LiteralString

_IN_WHEEL = Path(__file__).parent / "sql"
SQL_ROOT = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "sql"


def query(file: str, name: str) -> LiteralString:
    """Return the block headed `-- name: NAME` in a file such as "knowledge/listing"."""
    try:
        return _queries_in(file)[name]
    except KeyError:
        raise LookupError(f"{file} has no query named {name}") from None


@cache
def _queries_in(file: str) -> dict[str, str]:
    server, stem = file.split("/")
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
