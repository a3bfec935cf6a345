import os
from itertools import count

import pytest

from kh_core.sources.files.file_servers.reader import FileServerReader
from tests.sources.places.files import Folder
from tests.support.file_servers import smb_server, ssh_server, webdav_server


class WebDav(Folder):
    def open(self):
        self._times, blocks = count(1_700_000_000), FileServerReader.blocks

        def watched_blocks(reader, document):
            self.reads.append(document.key)
            return blocks(reader, document)

        self.fixture("monkeypatch").setattr(FileServerReader, "blocks", watched_blocks)
        os.environ["SHARE"] = self.held.enter_context(self.server()).url
        return {"folder": "${SHARE}"}

    def server(self):
        return webdav_server(self.hub.docs)

    def put(self, name, text):
        """A file that was written in the last seconds is read at every listing."""
        os.utime(self.hub.write(self.key(name), text), (next(self._times),) * 2)


class Sftp(WebDav):
    marks = pytest.mark.servers

    def server(self):
        return ssh_server(self.hub.docs, self.fixture("tmp_path") / "home")


class Smb(WebDav):
    marks = pytest.mark.servers

    def server(self):
        return smb_server(self.hub.docs, self.fixture("tmp_path_factory").mktemp("s") / "samba")
