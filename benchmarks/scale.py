"""Size, recall and speed of a large hub whose vectors derive from real ones: `python -m benchmarks.scale CORPUS`.

Each chunk is a paragraph of CORPUS under a numbered heading, and the number decides its vector. The first numbers have
the real vectors. A later one has one real vector with 0.6 of a second and 0.3 of a third added, so it lies near a
real topic and is no copy. For other dimensions, a fixed random map lifts them all, which keeps their angles.
"""

import random
import re
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from benchmarks.corpus import markdown_files
from benchmarks.endpoint import running_endpoint
from benchmarks.hub import open_hub
from benchmarks.model_vectors import model_vectors
from benchmarks.options import FILE, FOLDER, new_folder
from benchmarks.queries import sample_queries
from benchmarks.report import table
from benchmarks.search import DEFAULTS, OURS, timed
from benchmarks.vectors import Vectors
from kh_core.db.servers import Servers

FIGURES = ("Vector recall@10", "Hybrid p50 ms", "Hybrid p95 ms")
_CHUNKS_A_FILE = 100
_BLOCK = 50_000
_NUMBER = re.compile(r"Item (\d+)")
_SIZES = """
    select regexp_replace(c.relname, '_[0-9]+', '', 'g'), sum(pg_table_size(c.oid)) from pg_class c
    where relnamespace in ('kh'::regnamespace, 'kh_generations'::regnamespace) and relkind in ('r', 'i')
      and relpersistence = 'p' group by 1 order by 2 desc
"""


@dataclass
class Derived:
    real: Vectors
    dimensions: int

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return self.of(np.array([int(found[1]) if (found := _NUMBER.search(text)) else 0 for text in texts]))

    def of(self, numbers: NDArray[np.int64]) -> Vectors:
        count = len(self.real)
        vectors = self.real[numbers % count].copy()
        for weight, multiplier in ((0.6, 2654435761), (0.3, 2246822519)):
            others = (numbers * multiplier >> 7) % count
            vectors += (weight * (numbers >= count))[:, None].astype(np.float32) * self.real[others]
        return self.lifted(vectors)

    def questions(self, texts: Sequence[str], file: Path | None) -> Vectors:
        """A vector to go with each text: its own, or one of those in the file."""
        asked = np.random.default_rng(0).permutation(np.load(file))[: len(texts)] if file else model_vectors(texts)
        return self.lifted(asked)

    def lifted(self, vectors: Vectors) -> Vectors:
        vectors = vectors if self.dimensions == vectors.shape[1] else vectors @ self._lift
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return unit

    @cached_property
    def _lift(self) -> Vectors:
        turn, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((self.dimensions, self.real.shape[1])))
        return np.asarray(turn.T, np.float32)


class Corpus:
    def __init__(self, folder: Path, paragraphs: Sequence[str], chunks: int) -> None:
        self._folder, self._paragraphs, self.numbers = folder, paragraphs, np.arange(chunks)
        folder.mkdir(parents=True)
        for file in range(-(-chunks // _CHUNKS_A_FILE)):
            self._write(file)

    def edit(self, generator: random.Random) -> None:
        """Replaces a hundredth of the chunks with new ones, in runs of twenty."""
        starts = generator.sample(range(0, len(self.numbers) - 19, 20), len(self.numbers) // 2000)
        places = [start + step for start in starts for step in range(20)]
        self.numbers[places] = self.numbers.max() + 1 + np.arange(len(places))
        for file in {place // _CHUNKS_A_FILE for place in places}:
            self._write(file)

    def _write(self, file: int) -> None:
        numbers = self.numbers[file * _CHUNKS_A_FILE :][:_CHUNKS_A_FILE]
        sections = (f"# Item {n}\n\n{self._paragraphs[n % len(self._paragraphs)]}\n\n" for n in numbers)
        (self._folder / f"{file}.md").write_text("".join(sections), encoding="utf-8")


def paragraphs_of(folder: Path) -> list[str]:
    """Runs of 600 characters of the corpus's words, which is the usual length of a chunk."""
    words = (word for path in markdown_files(folder) for word in re.findall(r"[^\W_]+", path.read_text("utf-8-sig")))
    text = " ".join(words)
    return [text[start : start + 600].strip() for start in range(0, len(text) - 600, 600)]


def tenth_best(derived: Derived, numbers: NDArray[np.int64], asked: Vectors) -> Vectors:
    """Each question's tenth best score, by an exact search."""
    best = np.empty((len(asked), 0), np.float32)
    for start in range(0, len(numbers), _BLOCK):
        scores = np.hstack([best, asked @ derived.of(numbers[start : start + _BLOCK]).T])
        best = np.partition(scores, -10)[:, -10:]
    tenth: Vectors = best.min(axis=1)
    return tenth


def measure(home: Path, texts: Sequence[str], asked: Vectors, tenth: Vectors) -> list[str]:
    """Gives recall@10 against exact search, and the times of a hybrid search. Recall is by score, since some tie."""
    servers = Servers(home / ".kh", "embedded")
    with closing(servers.connect("platform", "reader")) as platform:
        ((head,),) = platform.execute("select kh.head()").fetchall()
    questions = [
        DEFAULTS | {"head": Jsonb(head), "text": text, "vector": vector.tolist()}
        for text, vector in zip(texts, asked, strict=False)
    ]
    with closing(servers.connect("knowledge", "reader")) as reader:
        by_vector = {"mode": "vector", "per_document": 10}
        found = [[score for (score,) in reader.execute(OURS, question | by_vector)] for question in questions]
        recall = np.mean(np.array(found) >= tenth[: len(found), None] - 3e-4)  # the stored vectors are half floats
        return [f"{recall:.3f}", *timed(questions, lambda question: reader.execute(OURS, question).fetchall())]


def sizes(home: Path, chunks: int) -> str:
    with closing(Servers(home / ".kh", "embedded").connect("knowledge", "owner")) as owner:
        found = owner.execute(_SIZES).fetchall()
        ((whole,),) = owner.execute("select pg_database_size(current_database())")
    rows = [*found[:10], ("All other tables and indexes", sum(size for _, size in found[10:]))]
    rows += [("All of those", sum(size for _, size in found)), ("The knowledge database", whole)]
    return table(["Stored", "Bytes a chunk"], [[name, f"{size / chunks:,.0f}"] for name, size in rows])


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="CORPUS", type=FOLDER)
@click.option("--chunks", default=100_000)
@click.option("--dimensions", type=click.IntRange(384), default=384)
@click.option("--rounds", default=20, help="Of edits, each to a hundredth of the chunks.")
@click.option("--vectors", type=FILE, help="Real vectors, as .npy. By default the local model embeds CORPUS.")
@click.option("--questions", type=FILE, help="Real questions' vectors, as .npy. By default, of sentences from CORPUS.")
@click.option("--keep", type=new_folder, help="Where to leave the hub.")
def main(
    folder: Path, chunks: int, dimensions: int, rounds: int, vectors: Path | None, questions: Path | None,
    keep: Path | None,
) -> None:  # fmt: skip
    paragraphs, texts = paragraphs_of(folder), sample_queries(folder)
    derived = Derived(np.load(vectors) if vectors else model_vectors(paragraphs[:chunks]), dimensions)
    asked = derived.questions(texts, questions)
    with tempfile.TemporaryDirectory() as scratch, running_endpoint(derived) as endpoint:
        home, generator = keep or Path(scratch), random.Random(0)
        corpus = Corpus(home / "corpus", paragraphs, chunks)
        with open_hub(home, home / "corpus", endpoint.embedding | {"dimensions": dimensions}) as hub:

            def edit() -> None:
                for _ in range(rounds):
                    corpus.edit(generator)
                    hub.ingest()

            steps = {"The first ingest": hub.ingest, f"{rounds} rounds of edits": edit}
            rows = []
            for name, step in (steps | {"The night job": partial(hub.run, "maintain")}).items():
                started = time.perf_counter()
                step()
                seconds = time.perf_counter() - started
                if not rows:
                    print(f"{sizes(home, chunks)}\n", flush=True)
                figures = measure(home, texts, asked, tenth_best(derived, corpus.numbers, asked))
                rows.append([name, f"{seconds:.0f}", *figures])
            print(table(["After", "Seconds", *FIGURES], rows))


if __name__ == "__main__":
    main()
