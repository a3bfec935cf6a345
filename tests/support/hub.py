"""A hub as its user sees it: a kh.yaml, a folder of files, and the `kh` command."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import yaml

from kh_app import cli
from kh_app.dagster_setup.launcher import Launcher
from kh_core.control.startup import prepare_for_writing
from kh_core.control.work import INGEST, Lane, Task
from kh_core.db.servers import Servers
from kh_core.hub.hub import Hub
from kh_core.runs.run import Options
from kh_core.sync.reports import run_and_report
from kh_core.sync.steps import STEPS, Step

STAGES = tuple(step.work for step in STEPS.values())
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]


def prose(seed, words=40):
    """Made-up words, the same for the same seed and shared with hardly any other."""
    generator = random.Random(str(seed))
    return " ".join("".join(generator.choices(_SYLLABLES, k=3)) for _ in range(words)) + "."


def page(seed, sections=1):
    parts = (f"## Part {number}\n\n{prose((seed, number))}\n" for number in range(1, sections))
    return "\n".join([f"# Page {seed}\n\n{prose(seed)}\n", *parts])


def window(is_open):
    """A night window that is open, or closed, for the next hours."""
    start = datetime.now(UTC) + timedelta(hours=-2 if is_open else 4)
    return {"start": f"{start:%H:%M}", "end": f"{start + timedelta(hours=6):%H:%M}", "timezone": "UTC"}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.2)
    return result


class Ended(NamedTuple):
    status: int
    out: str
    err: str


class HubUnderTest:
    def __init__(self, home, embedder, capture, managed_environment):
        self.home, self.embedder, self.capture = home, embedder, capture
        self.docs = home / "docs"
        self.docs.mkdir(parents=True)
        self.mode = "managed" if managed_environment else "embedded"
        os.environ.update(managed_environment or {}, KH_HOME=str(home))
        self.embedding = {"provider": "openai", "model": "test-model", "base_url": embedder.url}
        self.sources = {"docs": {"folder": "docs"}}
        self.dataset = {"recipe": {"embedding": self.embedding}, "sources": self.sources}
        self.catalog = {"servers": self.mode, "night_window": window(False), "datasets": {"default": self.dataset}}
        self.save()

    def save(self):
        """Writes kh.yaml again, after a change to `catalog`, `dataset`, `sources` or `embedding`."""
        draft = self.home / ".kh.yaml.draft"
        draft.write_text(yaml.safe_dump(self.catalog, sort_keys=False))
        draft.replace(self.home / "kh.yaml")

    def write(self, name, content, folder="docs"):
        path = self.home / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def write_pages(self, count, folder="docs", sections=1):
        for number in range(count):
            self.write(f"{number}.md", page(f"{folder}{number}", sections), folder)

    def kh(self, *arguments, status=0):
        """Runs a command in this process, and checks its exit status unless that is None."""
        self.capture.readouterr()
        ended = Ended(cli.run([str(argument) for argument in arguments]), *self.capture.readouterr())
        assert status in (None, ended.status), f"{ended.status}: {ended.err}"
        return ended

    def json(self, *arguments, status=0):
        return json.loads(self.kh(*arguments, "--json", status=status).out)

    def spawn(self, *arguments, **options):
        """Runs a command as a process in a group of its own."""
        command = [sys.executable, "-m", "kh_app", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.home, start_new_session=True, **options)

    def ingest(self, *arguments, status=0):
        """The first source's result."""
        return self.json("ingest", *arguments, status=status)[0]

    def documents(self, *arguments):
        return {document["key"]: document for document in self.json("documents", *arguments)}

    def ids(self):
        return {key: document["id"] for key, document in self.documents().items()}

    def search(self, query, *arguments):
        return self.json("search", query, *arguments)

    def found(self, query, *arguments):
        """The keys that hold a word."""
        return sorted({hit["key"] for hit in self.search(query, "--mode", "keyword", *arguments)})

    def sql(self, statement, *parameters, server="knowledge", role="owner"):
        with Servers(self.home / ".kh", self.mode).connect(server, role) as connection:
            cursor = connection.execute(statement, parameters or None)
            return [tuple(row) for row in cursor] if cursor.description is not None else None

    @contextmanager
    def core(self):
        with Hub(self.home) as hub:
            prepare_for_writing(hub)
            yield hub

    def dagster(self):
        """The hub's Dagster instance, brought up to date as `kh dagster` does it."""
        with self.core() as core:
            launcher = Launcher(core)
            launcher.catch_up()
            return launcher.instance

    def synchronise(self, stages=STAGES):
        """Runs every source through the commands' driver, and raises if one fails.

        `stages` may leave steps out, as a killed run would, or put functions of a run between them.
        """
        names = dict(zip(STAGES, STEPS, strict=True))
        steps = {
            names.get(stage, f"step {number}"): Step(lambda run, stage=stage: stage(run) or {}, "")
            for number, stage in enumerate(stages)
        }
        with self.core() as core:
            for source in self.sources:
                run_and_report(core, Task(INGEST, Lane("default", source), Options()), "command", steps).check()

    def state(self):
        """All that the active generation serves, numbers and scores aside."""
        (number,) = self.sql("select number from generations where state = 'active'", server="platform")[0]
        documents = self.sql(
            """
            select d.source, d.key, d.state, d.hold,
                   array(select other.source || '/' || other.key from source_documents other
                         where other.record_id = d.record_id order by 1) as copies,
                   array(select workspace from content_item_workspaces w where w.record_id = d.record_id order by 1)
                       as workspaces,
                   array(select concat_ws('|', c.ordinal, c.start_offset, c.end_offset, c.headings, c.text,
                                          md5(v.embedding::text), t.lexemes)
                         from content_chunks c
                         join chunk_embeddings v using (generation, record_id, chunk_key)
                         join chunk_terms t using (generation, record_id, chunk_key)
                         where c.generation = %s and c.record_id = d.record_id order by c.ordinal) as chunks
            from source_documents d order by 1, 2
            """,
            number,
        )
        terms = self.sql("select term, chunks from term_counts where generation = %s order by 1", number)
        sizes = [
            self.sql(f"select count(*) from {table} where generation = %s", number)
            for table in ("content_chunks", "chunk_vectors", "chunk_terms", "publications")
        ]
        return {"documents": documents, "terms": terms, "sizes": sizes}
