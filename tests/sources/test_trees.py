"""A repository and a file server give what a folder with the same files gives."""

import json
import os
import sys
from contextlib import ExitStack, contextmanager

import pytest

from kh_core.base.errors import DocumentError, HubError, UsageError
from kh_core.catalog import redaction
from kh_core.hub.hub import Hub, SourceRef
from kh_core.sources.kinds import open_reader
from tests.support.file_servers import PASSWORD, smb_server, ssh_server, webdav_server
from tests.support.git import Repository
from tests.support.hub import page

DOCS = SourceRef("default", "docs")
MAP = ".kh-workspace-map.json"
SERVERS = ["webdav", pytest.param("sftp", marks=pytest.mark.servers), pytest.param("smb", marks=pytest.mark.servers)]
LINKS = {
    "open.md": "pay/bands.md", "pay/same.md": "../a.md", "via.md": "shortcut/bands.md", "shortcut": "pay",
    "out.md": "../outside.md", "whole.md": "/", "env.md": ".env", "draft.md": "drafts/d.md",
    "dead.md": "none.md", "loop.md": "loop.md",
}  # fmt: skip


@pytest.fixture
def serve(tmp_path_factory):
    """Serves a folder, and gives the server."""
    home = tmp_path_factory.mktemp("s") / "home"
    with ExitStack() as held:

        def start(kind, root):
            server = {"sftp": ssh_server, "smb": smb_server}.get(kind)
            return held.enter_context(server(root, home) if server else webdav_server(root))

        yield start


@pytest.fixture
def root(tmp_path):
    for name in ("a.md", "pay/b.md", "team/c.md"):
        (tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "root" / name).write_text(name)
    return tmp_path / "root"


@pytest.fixture
def reading(tmp_path):
    """Opens the reader of a folder, with no database."""

    @contextmanager
    def reader(url, web=(), **dataset):
        web = {"allow_private_hosts": ["127.0.0.1"], **dict(web)}
        raw = {"web": web, "datasets": {"default": {"sources": {"docs": {"folder": url}}, **dataset}}}
        with open_reader(Hub(tmp_path, raw=raw), DOCS) as opened:
            yield opened

    return reader


def refusal(reader):
    with reader as opened, pytest.raises(HubError, match="cannot be listed") as refused:
        list(opened.entries())
    assert PASSWORD not in f"{refused.value} {refused.value.detail}"
    return refused.value.detail


@pytest.mark.parametrize("kind", ["git", *SERVERS])
def test_patterns_maps_names_encodings_and_links_work_as_in_a_folder(kind, hub, sources, serve):
    names = ["a.md", "pay/bands.md", "C# 50%41 & more/cafe\u0301 [1].md", " space/b.md", "drafts/d.md", "photo.heic"]
    for name in [*names, ".env", ".ci/e.md", ".ci/f.md", "~$lock.docx", "../outside.md"]:
        hub.write(name, page(name))
    hub.write("query.sql", "select 'Привет'".encode("cp1251"))
    prefixes = {"": "all", "pay": "people", "gone": "nobody"}
    hub.write(MAP, json.dumps({"mappings": [{"path_prefix": p, "workspace_ids": [w]} for p, w in prefixes.items()]}))
    for name, target in LINKS.items() if kind in ("git", "sftp") else ():  # the others do not show links as such
        (hub.docs / name).symlink_to(target)
    if kind == "git":
        Repository(hub.docs).commit()
    place = {"git": "docs"} if kind == "git" else {"folder": serve(kind, hub.docs).url}
    settings = {"exclude": ["drafts/", ".git/"], "as_text": ["*.sql"], "encoding": "cp1251", "link": "https://w/{key}"}
    sources(docs={"folder": "docs"} | settings, other=place | settings)
    hub.synchronise()

    def stored(source):
        columns = "key, state, reason, workspaces, url, input_hash, converter, size, conversion_id"
        documents = hub.sql(f"select {columns} from source_documents where source = %s order by key", source)
        return documents + hub.sql("select problems from sources where name = %s", source)

    assert stored("other") == stored("docs")
    assert hub.sql("select key from source_documents where source = 'other' and state = 'indexed' offset 4")
    assert hub.found("Привет") == ["query.sql"]


@pytest.mark.parametrize("kind", ["git", "webdav"])
def test_a_renamed_restricted_folder_gains_no_workspace(kind, hub, sources, serve):
    hub.write("pay/bands.md", "A wombat's pay.")
    hub.write("a.md", page("a"))
    publish = Repository(hub.docs).commit if kind == "git" else lambda: None
    mappings = [{"path_prefix": "", "workspace_ids": ["all"]}, {"path_prefix": "pay", "workspace_ids": ["people"]}]
    sources(
        docs={"mappings": mappings, **({"git": "docs"} if kind == "git" else {"folder": serve(kind, hub.docs).url})}
    )
    publish()
    hub.synchronise()
    (hub.docs / "pay").rename(hub.docs / "salaries")
    publish()
    for _ in range(2):
        hub.synchronise()
        assert (hub.found("wombat"), hub.found("wombat", "--workspace", "all")) == (["salaries/bands.md"], [])


@pytest.mark.parametrize("kind", SERVERS)
def test_an_error_covers_one_sub_folder_and_a_wrong_root_the_whole_source(kind, root, serve, reading):
    url = serve(kind, root).url
    with reading(url) as reader:
        listing = reader.entries()
        assert next(listing).key == "a.md"
        (root / "pay").rename(root.parent / "away")
        assert [entry.key for entry in listing] == ["team/c.md"]
        assert reader.unseen == ["pay"]
    for wrong in ("none", "a.md"):
        assert refusal(reading(f"{url}/{wrong}"))


@pytest.mark.parametrize("kind", SERVERS)
def test_a_file_that_is_fresh_has_no_stamp_and_one_that_is_too_large_is_not_read_to_its_end(kind, root, serve, reading):
    with reading(serve(kind, root).url, conversion={"max_file_mb": 1}) as reader:
        os.utime(root / "team/c.md", (1_700_000_000,) * 2)
        (root / "a.md").touch()
        entries = {entry.key: entry for entry in reader.entries()}
        assert entries["a.md"].stamp is None and entries["team/c.md"].stamp
        (root / "a.md").write_bytes(bytes(3_000_000))
        with pytest.raises(DocumentError, match="max_file_mb"):
            reader.read(entries["a.md"])
        assert reader.read(entries["team/c.md"])[1] == b"team/c.md"


@pytest.mark.parametrize("kind", [SERVERS[0], SERVERS[2]])
def test_a_source_cannot_borrow_the_login_of_another(kind, root, serve, reading):
    url = serve(kind, root).url
    with reading(url) as reader:
        assert len(list(reader.entries())) == 3
        assert refusal(reading(url.replace(PASSWORD, "wrong")))


@pytest.mark.servers
def test_an_sftp_host_with_an_unknown_or_changed_key_is_refused(root, serve, reading):
    server = serve("sftp", root)
    known = server.keys / "known_hosts"
    known.write_text(
        known.read_text().replace((server.keys / "host.pub").read_text(), (server.keys / "id_ed25519.pub").read_text())
    )
    assert "does not match" in refusal(reading(server.url))
    known.unlink()
    assert "not in ~/.ssh/known_hosts" in refusal(reading(server.url))


@pytest.mark.servers
def test_sftp_asks_for_many_blocks_before_it_waits_for_one(root, serve, reading, monkeypatch):
    from paramiko import SFTPClient
    from paramiko.sftp import CMD_READ

    content, awaited, request = os.urandom(2_000_000).hex().encode(), [], SFTPClient._request
    monkeypatch.setattr(SFTPClient, "_request", lambda *given: awaited.append(given[1]) or request(*given))
    (root / "long.md").write_bytes(content)
    with reading(serve("sftp", root).url) as reader:
        entries = {entry.key: entry for entry in reader.entries()}
        assert reader.read(entries["long.md"])[1] == content
    assert awaited.count(CMD_READ) < 20  # of 123 blocks


@pytest.mark.servers
def test_sftp_reads_no_pipe_and_no_file_that_has_become_a_link_out(root, serve, reading):
    os.mkfifo(root / "pipe.md")
    (root.parent / "outside.md").write_text("Hushed.")
    with reading(serve("sftp", root).url) as reader:
        entries = {entry.key: entry for entry in reader.entries()}
        assert entries["pipe.md"].skipped == "not a regular file"
        (root / "a.md").unlink()
        (root / "a.md").symlink_to("../outside.md")
        with pytest.raises(DocumentError, match="leads out"):
            reader.read(entries["a.md"])


@pytest.mark.servers
def test_an_smb_referral_takes_the_login_to_no_other_host(root, serve, reading):
    (root / "elsewhere").symlink_to("msdfs:127.0.0.2\\files")
    with reading(serve("smb", root).url) as reader:
        entries = {entry.key: entry.skipped for entry in reader.entries()}
        assert [key for key, skipped in entries.items() if not skipped] == ["a.md", "pay/b.md", "team/c.md"]
        assert "referral" in str(reader.problems) or entries["elsewhere"]


def test_webdav_keeps_to_the_fetchers_rules_on_addresses_redirects_and_size(root, serve, reading, other_site):
    server = serve("webdav", root)
    assert "private address" in refusal(reading(server.url, {"allow_private_hosts": []}))
    dav, elsewhere = server.answer, other_site.serve("/a.md", "From storage.")

    def redirecting(request, respond):
        if request["REQUEST_METHOD"] != "GET":
            return dav(request, respond)
        respond("302 Found", [("Location", elsewhere)])
        return []

    server.answer = redirecting
    with reading(server.url) as reader, pytest.raises(DocumentError, match="private address"):
        reader.read(next(reader.entries()))
    assert not other_site.requests
    with reading(server.url, {"allow_private_hosts": ["127.0.0.0/8"], "max_body_mb": 1}) as reader:
        entry = next(reader.entries())
        assert reader.read(entry)[1] == b"From storage."
        assert [request.headers["authorization"] for request in other_site.requests] == [None]
        other_site.serve("/a.md", "x" * 2_000_000)
        with pytest.raises(DocumentError, match="max_body_mb"):
            reader.read(entry)


@pytest.mark.parametrize(
    ("status", "body"),
    [("200 OK", b"<html>Sign in</html>"), ("207 OK", b'<multistatus xmlns="DAV:"/>'), ("207 OK", b"<")],
)
def test_an_answer_that_is_no_listing_is_not_taken_for_an_empty_folder(root, serve, reading, status, body):
    server = serve("webdav", root)
    server.answer = lambda request, respond: respond(status, []) and [body]
    assert refusal(reading(server.url))


def test_a_wrong_url_or_a_missing_extra_is_explained_without_the_password(reading, monkeypatch):
    monkeypatch.setitem(sys.modules, "smbclient", None)
    monkeypatch.delitem(sys.modules, "kh_core.sources.files.file_servers.smb", raising=False)
    for url, advice in {"ftp://me:hushed@x/": "sftp://", "smb://me:hushed/x@y/z": "%2F", "smb://y/z": "[smb]"}.items():
        with reading(url) as reader, pytest.raises(UsageError) as refused:
            list(reader.entries())
        assert advice in str(refused.value) and "hushed" not in str(refused.value)


def test_a_user_name_in_an_ssh_or_smb_url_is_no_secret_and_a_password_is():
    urls = ["sftp://me@x/docs", "ssh://git@x/docs", "smb://me:hushed@x/docs", "davs://hushed@x/docs"]
    raw = {"datasets": {"d": {"sources": {str(number): {"folder": url} for number, url in enumerate(urls)}}}}
    public = redaction.public_form(raw, str)["datasets"]["d"]["sources"].values()
    assert [source["folder"] == url for source, url in zip(public, urls, strict=True)] == [True, True, False, False]
