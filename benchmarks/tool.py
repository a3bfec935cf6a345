"""What the race needs from a tool, and the check that a timed command really did its work."""

from pathlib import Path
from typing import Protocol

from benchmarks import database
from benchmarks.corpus import Corpus, Edit
from benchmarks.process import BenchmarkError, Finished

# Splitters drop some white space and front matter, but nothing like a fifth of the text.
_LEAST_TEXT_KEPT = 0.8


class Tool(Protocol):
    name: str

    @property
    def chunks(self) -> str:
        """A query for the `path` and `text` of every chunk that it has stored."""

    def database_url(self) -> str: ...

    def reset(self) -> None:
        """Leaves it with nothing stored and its servers up."""

    def ingest(self) -> Finished: ...

    def settle(self) -> None: ...

    def database_bytes(self) -> int: ...

    def file_bytes(self) -> int:
        """The size of the state that it keeps outside Postgres."""


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def verify(tool: Tool, corpus: Corpus, edit: Edit | None) -> int:
    """Returns the number of chunks, once sure that they are those of the corpus as it now stands."""
    url = tool.database_url()
    stored = database.value(
        url,
        "select json_build_object('chunks', count(*), 'bytes', coalesce(sum(octet_length(text)), 0),"
        " 'paths', array_agg(distinct path), 'edited', array_agg(path) filter (where strpos(text, %s) > 0))"
        f" from ({tool.chunks}) chunks",
        edit.marker if edit else None,
    )
    paths = set(stored["paths"] or ())
    problems = {
        "holds files that have left the corpus": paths - set(corpus.keys()),
        "has no chunk of some files": any(corpus.has_text(key) for key in set(corpus.keys()) - paths),
        "has stored too little text": stored["bytes"] < _LEAST_TEXT_KEPT * corpus.megabytes() * 1e6,
        "has not stored each edit once": edit and sorted(stored["edited"] or ()) != sorted(edit.keys),
        "has no HNSW index": not database.has_hnsw_index(url),
    }
    if found := [problem for problem, present in problems.items() if present]:
        raise BenchmarkError(f"{tool.name} {' and '.join(found)}.")
    return int(stored["chunks"])
