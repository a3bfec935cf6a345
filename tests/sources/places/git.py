from contextlib import contextmanager

from kh_core.sources.files.git.contents import Contents
from tests.sources.places import Place
from tests.support.git import Repository


class Git(Place):
    kind = "git"

    def open(self):
        self.repository, self.changes, fetch = Repository(self.hub.docs), {}, Contents.fetch

        def watched_fetch(contents, blob_ids):
            self.reads += blob_ids
            fetch(contents, blob_ids)

        self.fixture("monkeypatch").setattr(Contents, "fetch", watched_fetch)
        return {"git": "docs"}

    def put(self, name, text):
        self.changes[self.key(name)] = text

    def remove(self, name):
        self.put(name, None)

    def settle(self):
        if self.changes:
            self.repository.commit(self.changes)
            self.changes = {}

    @contextmanager
    def outage(self):
        away = self.hub.docs.rename(self.hub.home / "unmounted")
        yield
        away.rename(self.hub.docs)
