"""Recall and speed at millions of chunks, in steps that can be run apart: `python -m benchmarks.millions --help`.

The corpus and its vectors are those of benchmarks/scale.py. Only the first part is ingested. The rest are copies of its
records, made in SQL, whose chunks each get a vector of their own. The indexes are built by the product's own code.
"""

import hashlib
import struct
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click
import numpy as np

from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub
from benchmarks.model_vectors import model_vectors
from benchmarks.options import FILE, FOLDER, new_folder
from benchmarks.queries import sample_queries
from benchmarks.report import table
from benchmarks.scale import FIGURES, Corpus, Derived, measure, paragraphs_of, sizes, tenth_best
from kh_core.db.knowledge import embedding as embedding_sql
from kh_core.db.queries import Connection
from kh_core.db.servers import Servers
from kh_core.generations import graphs, partitions

_GENERATION = 1
_QUESTIONS = "questions.npz"
_SHIFT = 2**24  # between the numbers of a record's copies
# Each table's column that names the record, and the columns that differ in a copy.
_COPIED = {
    "content_items": ("id", {"content_hash": "null", "revision": "null"}),
    "source_documents": (
        "record_id",
        {"id": "id + %(shift)s", "key": "%(shift)s || '/' || key", "key_mark": "key_mark || int8send(%(shift)s)"},
    ),
    "publications": ("record_id", {}),
    "content_chunks_1": ("record_id", {}),
    "chunk_terms_1": ("record_id", {}),
}
_COLUMNS = """
    select attname from pg_attribute
    where attrelid = %s::regclass and attnum > 0 and not attisdropped and attgenerated = ''
"""
_ADD_CODES = """
    insert into chunk_vectors_1
    select generation, record_id + %(shift)s, chunk_key, text_hash, code_of(embedding, (select centre from graphs))
    from (select generation, record_id, chunk_key,
                 substr(%(hashes)b, 16 * substr(headings[1], length('Item ') + 1)::integer + 1, 16) as text_hash
          from content_chunks_1 where record_id < %(first_copy)s order by record_id, chunk_key offset 0) as c,
         lateral (select embedding from vectors v where v.text_hash = c.text_hash offset 0) as v
"""


@contextmanager
def running(home: Path) -> Iterator[Connection]:
    """Starts the servers, which then take the memory that the hub's size calls for, and stops them afterwards."""
    servers = Servers(home / ".kh", "embedded")
    try:
        with closing(servers.connect("knowledge", "owner")) as owner:
            owner.execute(
                "select set_config('search_path', current_setting('search_path') || ', kh_generations', false)"
            )
            yield owner
    finally:
        servers.down()


@contextmanager
def timed(step: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{step} took {time.perf_counter() - started:,.0f} s.", flush=True)


def add_copy(owner: Connection, derived: Derived, copy: int, chunks: int) -> None:
    shift = {"shift": copy * _SHIFT, "first_copy": _SHIFT}
    for name, (record, differing) in _COPIED.items():
        columns = [column for (column,) in owner.execute(_COLUMNS, [name])]
        values = {column: column for column in columns} | differing | {record: f"{record} + %(shift)s"}
        statement = (
            f"insert into {name} ({', '.join(values)}) overriding system value select {', '.join(values.values())}"
        )
        owner.execute(f"{statement} from {name} where {record} < %(first_copy)s".encode(), shift)
    numbers = np.arange(chunks) + copy * chunks
    hashes = [hashlib.sha256(number.tobytes()).digest()[:16] for number in numbers]
    ((space, dataset),) = owner.execute("select space, dataset from generations")
    header = struct.pack(">2H", derived.dimensions, 0)
    vectors = (header + vector.tobytes() for vector in derived.of(numbers).astype(">f2"))
    embedding_sql.copy_vectors.load(owner, ((key, space, dataset, v) for key, v in zip(hashes, vectors, strict=True)))
    owner.execute(_ADD_CODES, shift | {"hashes": b"".join(hashes)})


@click.group(help=__doc__, context_settings={"show_default": True})
def main() -> None:
    pass


@main.command()
@click.argument("folder", metavar="CORPUS", type=FOLDER)
@click.argument("home", metavar="HUB", type=new_folder)
@click.option("--chunks", default=5_000_000)
@click.option("--ingested", default=20_000, help="How many of them are ingested, and then copied.")
@click.option("--dimensions", type=click.IntRange(384), default=384)
@click.option("--vectors", type=FILE, help="Real vectors, as .npy. By default the local model embeds CORPUS.")
@click.option("--questions", type=FILE, help="Real questions' vectors, as .npy. By default, of sentences from CORPUS.")
def load(
    folder: Path, home: Path, chunks: int, ingested: int, dimensions: int, vectors: Path | None, questions: Path | None
) -> None:
    """Makes the hub, with its keyword index and the questions' exact answers, but no graph."""
    paragraphs, texts, copies = paragraphs_of(folder), sample_queries(folder), -(-chunks // ingested)
    derived = Derived(np.load(vectors) if vectors else model_vectors(paragraphs), dimensions)
    Corpus(home / "corpus", paragraphs, ingested)
    with running_endpoint(derived) as endpoint:
        embedding = endpoint.embedding | {"dimensions": dimensions}
        with open_hub(home, home / "corpus", embedding) as hub:
            hub.ingest()
    with running(home) as owner:
        graphs.drop(owner, _GENERATION)
        partitions.drop_terms_index(owner, _GENERATION)
        owner.execute("set enable_seqscan = off")  # or each copy would read all the earlier ones
        with timed("Copying"):
            for copy in range(1, copies):
                add_copy(owner, derived, copy, ingested)
            for counts in ("term_counts", "long_words"):
                owner.execute(f"update {counts} set chunks = chunks * %s".encode(), [copies])
            owner.execute("vacuum analyze")
        with timed("The keyword index"):
            partitions.index_terms(owner, _GENERATION)
    asked = derived.questions(texts, questions)
    np.savez(
        home / _QUESTIONS, texts=texts, asked=asked, tenth=tenth_best(derived, np.arange(copies * ingested), asked)
    )


@main.command()
@click.argument("home", metavar="HUB", type=FOLDER)
@click.option("--night", is_flag=True, help="Build the night job's graph, and not a first ingest's.")
def graph(home: Path, night: bool) -> None:
    """Builds the graph. If it is stopped, it keeps the parts that it has finished."""
    with running(home) as owner, timed("The graph"):
        (graphs.refine if night else graphs.build)(owner, _GENERATION)


@main.command()
@click.argument("home", metavar="HUB", type=FOLDER)
def search(home: Path) -> None:
    """Gives the sizes, the recall and the times of a search."""
    stored = np.load(home / _QUESTIONS)
    with running(home) as owner:
        ((chunks,),) = owner.execute("select chunks from term_counts where term = 0")
        figures = measure(home, stored["texts"].tolist(), stored["asked"], stored["tenth"])
        print(sizes(home, chunks), table(["Chunks", *FIGURES], [[f"{chunks:,}", *figures]]), sep="\n\n")


if __name__ == "__main__":
    main()
