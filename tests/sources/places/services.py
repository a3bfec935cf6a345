import hashlib
from contextlib import contextmanager

import pytest

from kh_core.sources.services.imap import ImapReader
from tests.sources.places import Place
from tests.support.services.confluence import Confluence
from tests.support.services.dovecot import dovecot, message
from tests.support.services.drive import Drive
from tests.support.services.graph import Graph


class SharePoint(Place):
    kind, service = "sharepoint", Graph
    waits_for_second_listing = False

    def open(self):
        self.server, self.ids = self.held.enter_context(self.service()), {}
        self.reads = self.server.reads
        return self.server.settings

    def key(self, name):
        return f"{self.server.prefix}{name}.md"

    def put(self, name, text):
        if name in self.ids:
            self.server.change(self.ids[name], data=text)
        else:
            self.ids[name] = self.server.add(f"{name}.md", text)

    def remove(self, name):
        self.server.change(self.ids.pop(name), is_deleted=True)

    @contextmanager
    def outage(self):
        self.server.is_revoked = True
        yield
        self.server.is_revoked = False


class GoogleDrive(SharePoint):
    kind, service = "google_drive", Drive
    marks = pytest.mark.slow


class Wiki(SharePoint):
    """A page that is not listed may have been restricted, so it is hidden at once. Its text is in an attachment here,
    since a page's own title would tell a copy from its original."""

    kind, service = "confluence", Confluence
    marks = pytest.mark.slow
    brakes_removals = False

    def open(self):
        settings = super().open()
        self.server.nodes["top"].data = b"<p>Welcome.</p>"
        return settings

    def key(self, name):
        return f"Home/{name.encode().hex()}.md"

    def put(self, name, text):
        super().put(name, text)
        vars(self.server.nodes[self.ids[name]]).update(name=self.key(name)[5:], extra={"is_attachment": True})


class Mailbox(Place):
    """A message cannot be edited, so it is replaced by one with the same Message-ID."""

    kind, marks = "imap", pytest.mark.servers
    waits_for_second_listing = False

    def open(self):
        server, download = self.held.enter_context(dovecot()), ImapReader.download
        self.client = server.client
        self.client.select_folder("INBOX")

        def watched(reader, id_, detail):
            self.reads.append(id_)
            return download(reader, id_, detail)

        self.fixture("monkeypatch").setattr(ImapReader, "download", watched)
        return server.settings

    def key(self, name):
        return f"INBOX/{hashlib.sha256(f'<{name}@example.org>'.encode()).hexdigest()[:16]}.eml"

    def put(self, name, text):
        self.remove(name)
        self.client.append("INBOX", message(name, text).as_bytes())

    def remove(self, name):
        self.client.delete_messages(self.client.search(["HEADER", "Message-ID", f"<{name}@"]))
        self.client.expunge()

    @contextmanager
    def outage(self):
        password, self.settings["password"] = self.settings["password"], "revoked"
        yield
        self.settings["password"] = password
