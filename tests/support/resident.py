"""Keeps a hub's connections open between the steps of a long test, as a server or a watcher does."""

from contextlib import contextmanager
from copy import deepcopy

from kh_core.control.startup import prepare_for_writing
from kh_core.hub.hub import Hub
from kh_core.search.library import Library


class Resident:
    """Takes over the hub's `core` and `sql`. A new connection must plan each query again, which costs more than it."""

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
