"""The listing of a folder, which needs no server."""

import json
import os
import time

import pytest

from kh_core.base.errors import DocumentError, HubError
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.files.folder import FolderReader

MAP = ".kh-workspace-map.json"


class Folder:
    def __init__(self, home):
        self.home, self.root = home, home / "docs"
        self.root.mkdir()

    def write(self, *names, content="Some text."):
        for name in names:
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def entries(self, **settings):
        hub = Hub(self.home, raw={"datasets": {"default": {"sources": {"docs": {"folder": "docs", **settings}}}}})
        ref = SourceRef("default", "docs")
        self.reader = FolderReader(hub, ref, hub.source(ref))
        entries = list(self.reader.entries())
        assert len(entries) == len({entry.key for entry in entries})
        return {entry.key: entry for entry in entries}

    def documents(self, **settings):
        return sorted(key for key, entry in self.entries(**settings).items() if not entry.skipped)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def mapped(**prefixes):
    return [{"path_prefix": prefix, "workspace_ids": [workspace]} for workspace, prefix in prefixes.items()]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"exclude": ["drafts/**"]}, "B.MD a.md c.txt team/drafts/e.md"),
        ({"exclude": ["drafts"]}, "B.MD a.md c.txt"),
        ({"exclude": ["./drafts/"]}, "B.MD a.md c.txt team/drafts/e.md"),
        ({"exclude": ["drafts/*", "!drafts/d.md", "team"]}, "B.MD a.md c.txt drafts/d.md"),
        ({"exclude": "*.md"}, "c.txt"),
        ({"include": ["*.md"], "exclude": ["team/"]}, "B.MD a.md drafts/d.md"),
        ({"include": ["team/**"]}, "team/drafts/e.md"),
        ({"include": ["/team", "/a.md"]}, "a.md team/drafts/e.md"),
    ],
)
def test_what_the_patterns_keep_out_is_not_listed_at_all(folder, settings, expected):
    folder.write("a.md", "B.MD", "c.txt", "drafts/d.md", "team/drafts/e.md")
    assert sorted(folder.entries(**settings)) == expected.split()


def test_a_wrong_pattern_is_a_clear_error(folder):
    with pytest.raises(HubError, match="pattern of source docs is wrong"):
        folder.entries(exclude=["drafts\\"])


def test_hidden_temporary_and_unsupported_files_are_listed_as_skipped(folder):
    reasons = {
        ".secret.md": "hidden",
        "Thumbs.db": "hidden",
        "~$report.docx": "temporary",
        "a.md~": "temporary",
        "a.pdf.crdownload": "temporary",
        "old.pages": "save .pages as .docx",
        "LICENCE": "no extension",
    }
    folder.write(*reasons, ".git/notes.md", "~approx.md")
    os.mkfifo(folder.root / "pipe.md")
    entries = folder.entries()
    assert entries.pop("~approx.md").skipped is None
    reasons |= {".git/": "hidden", "pipe.md": "not a regular file"}
    assert set(entries) == set(reasons)
    assert all(reason in entries[key].skipped for key, reason in reasons.items())


def test_links_do_not_lead_out_of_the_root_or_round_a_pattern(folder):
    folder.write("a.md", "../docs-private/pay.md", ".env", "drafts/b.md")
    links = {"out.md": "../docs-private/pay.md", "out": "../docs-private", "env.md": ".env", "draft.md": "drafts/b.md"}
    for name, target in (links | {"loop.md": "loop.md", "self": ".", "dead.md": "none", "in.md": "a.md"}).items():
        (folder.root / name).symlink_to(target)
    assert folder.documents(exclude=["drafts/"]) == ["a.md", "in.md"]
    assert not folder.reader.problems

    entry = folder.entries()["a.md"]
    (folder.root / "a.md").unlink()
    (folder.root / "a.md").symlink_to("../docs-private/pay.md")
    with pytest.raises(DocumentError, match="leads out"):
        folder.reader.read(entry)


def test_accented_and_undecodable_names_get_legible_keys_and_can_be_read(folder):
    names = ["bla\u030a/cafe\u0301.md", os.fsdecode(b"r\xe9sum\xe9.md"), "two/e\u0301.md", "two/\u00e9.md"]
    for number, name in enumerate(names):
        folder.write(name, content=str(number))
    read = {key: folder.reader.read(entry)[1] for key, entry in folder.entries().items()}
    assert read == {"bl\u00e5/caf\u00e9.md": b"0", "r\\xe9sum\\xe9.md": b"1", names[2]: b"2", names[3]: b"3"}
    assert folder.documents(include=["/bla\u030a"]) == ["bl\u00e5/caf\u00e9.md"]


def test_a_sub_folder_that_cannot_be_listed_makes_the_listing_incomplete(folder):
    folder.write("share/b.md", "z.md")
    folder.entries()
    listing = folder.reader.entries()
    assert next(listing).key == "z.md"
    (folder.root / "share").rename(folder.home / "away")
    assert list(listing) == []
    assert folder.reader.problems == ["The folder share/ cannot be listed: No such file or directory."]


def test_a_missing_root_is_an_error_and_not_an_empty_folder(folder):
    folder.root.rmdir()
    with pytest.raises(HubError, match="folder of source docs cannot be listed"):
        folder.entries()


def test_a_file_too_fresh_to_trust_has_no_stamp(folder, monkeypatch):
    folder.write("a.md")
    changed = (folder.root / "a.md").stat().st_ctime_ns
    monkeypatch.setattr(time, "time_ns", lambda: changed + 1_000_000)
    assert folder.entries()["a.md"].stamp is None
    monkeypatch.setattr(time, "time_ns", lambda: changed + 3_000_000_000)
    assert folder.entries()["a.md"].stamp


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_gets_its_sources_workspaces_and_those_of_its_longest_whole_prefix(folder, encoding):
    folder.write("policies/a.md", "policies/hr/b.md", "policies-old/c.md", "café/d.md")
    mappings = mapped(sales="policies/", people="./policies\\hr", food="café", typo="polices/")
    folder.write(MAP, content=json.dumps({"mappings": mappings}, ensure_ascii=False).encode(encoding))
    assert {key: entry.workspaces for key, entry in folder.entries(workspaces=["all"]).items()} == {
        "policies/a.md": ["all", "sales"],
        "policies/hr/b.md": ["all", "people"],
        "policies-old/c.md": ["all"],
        "café/d.md": ["all", "food"],
    }
    assert folder.reader.notes == ["The workspace prefix 'polices/' matches no file."]


@pytest.mark.parametrize("content", ["", "{", "[]", "{}", '{"mappings": [{"path_prefix": "a"}]}', b"\xff\x00\x81"])
def test_a_broken_map_is_refused_by_name(folder, content):
    folder.write(MAP, content=content)
    with pytest.raises(HubError, match=f"{MAP} of source docs is broken"):
        folder.entries()


def test_no_map_is_fine_and_mappings_in_the_catalog_replace_the_file(folder):
    folder.write("a/b.md")
    assert folder.entries()["a/b.md"].workspaces == []
    folder.write(MAP, content="not even JSON")
    assert folder.entries(mappings=mapped(sales="a"))["a/b.md"].workspaces == ["sales"]
    assert folder.entries(mappings=[])["a/b.md"].workspaces == []
