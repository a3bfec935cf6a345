"""Keeps a hub's connections open between the steps of a long test, as a server or a watcher does."""

from contextlib import contextmanager
from copy import deepcopy

from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub
from kh_core.interests import stage
from kh_core.runs import queue
from kh_core.runs.run import Options, Run
from kh_core.search.library import Library
from kh_core.sync import driver
from kh_core.sync.reports import run_and_report
from kh_core.sync.steps import STEPS


class Resident:
    """Takes over the hub's `core` and `sql`, since a new connection must plan every query again."""

    def __init__(self, hub):
        self._core, self.library = Hub(hub.home), Library(hub.home)
        hub.core, hub.sql = self.core, self.sql

    @contextmanager
    def core(self):
        self._core.reload()
        assert self._core.catalog_problem is None
        prepare_for_writing(self._core)
        yield self._core

    def sql(self, statement, *parameters, server="knowledge"):
        cursor = getattr(self._core, server).execute(statement, parameters or None)
        return [tuple(row) for row in cursor] if cursor.description is not None else None

    def synchronise(self, stages):
        """As `kh ingest`, it makes a run only for a source whose listing leaves work. That has the first few steps."""
        steps = dict(list(STEPS.items())[: len(stages)])
        with self.core() as core:
            for ref in core.sources():
                _, ends = driver.sync(core, ref, Options(), lambda task: run_and_report(core, task, "command", steps))
                for end in ends:
                    end.check()
            if steps == STEPS:
                stage.score(Run(core, "default", queue.INTERESTS))

    def close(self):
        """The next use connects again."""
        self._core.close()
        self.library.close()


class Remembering:
    """A library for a time in which the hub does not change. It makes each read of one record only once."""

    def __init__(self, library):
        self._library, self._answers = library, {}

    def __getattr__(self, name):
        read = getattr(self._library, name)

        def remembered(*arguments, **options):
            if (key := repr((name, arguments, sorted(options.items())))) not in self._answers:
                self._answers[key] = read(*arguments, **options)
            return deepcopy(self._answers[key])

        return remembered if name in ("document", "resolve") else read
