"""What is particular to git. The contract test has the rest."""

import base64
import json
import os
import random
import socket
import subprocess

import pytest

from kh_app.commands.ingest import targets
from kh_core.base.errors import HubError
from kh_core.base.git_addresses import looks_like_repository
from kh_core.catalog.web import Web
from kh_core.hub.hub import SourceRef
from kh_core.pipeline.listing import list_source
from kh_core.sources.files.git import clone, program, storage
from kh_core.sources.kinds import open_reader
from kh_core.web.fetch.git_refs import is_repository
from tests.support.file_servers import ssh_server
from tests.support.git import Repository
from tests.support.hub import page
from tests.support.site import Reply
from tests.support.traces import traces

DOCS = SourceRef("default", "docs")
MAP = ".kh-workspace-map.json"
FILES = {"a.md": page("a"), "b.md": page("b")}


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "our handbook #1")


def listed(hub):
    with hub.core() as core:
        return list_source(core, DOCS, automatic=False)


def refusal(hub):
    with pytest.raises(HubError, match="repository of source docs cannot be read") as refused:
        listed(hub)
    return refused.value.detail


def days(hub):
    return dict(hub.sql("select key, to_char(dated_at at time zone 'UTC', 'YYYY-MM-DD') from source_documents"))


def kept(hub):
    """Every object in the clone, unpacked. Nothing else may be left beside it."""
    (folder,) = (hub.home / ".kh" / "git").iterdir()
    return subprocess.check_output(["git", f"--git-dir={folder}", "cat-file", "--batch", "--batch-all-objects"])


@pytest.mark.parametrize(
    ("can_filter", "protocol"),
    [(False, 2), *(pytest.param(*rest, marks=pytest.mark.slow) for rest in [(True, 2), (False, 0)])],
)
def test_any_server_is_followed_and_no_text_stays_in_the_clone(hub, sources, site, repository, can_filter, protocol):
    repository.commit({"a.md": page("a", 9), "b.md": page("b")})
    url = repository.serve(site, can_filter=can_filter, protocol=protocol)
    sources(docs={"git": url, "ref": "main", "link": "https://example.org/{ref}/{key}"})
    hub.synchronise()
    repository.commit({"a.md": page("a", 9) + "A wombat."}, day="2024-02-02")
    repository.git("gc")  # so that the new text is sent as a difference from the old
    hub.synchronise()
    (hit,) = hub.search("wombat", "--mode", "keyword")
    assert (hit["url"], hit["date"][:10]) == ("https://example.org/main/a.md", "2024-02-02")
    assert b"a.md" in kept(hub) and b"# Page" not in kept(hub)
    site.requests.clear()
    hub.synchronise()
    assert len(site.requests) == (2 if protocol == 2 else 1)  # the second version first says what it can do


@pytest.mark.slow
def test_a_poll_costs_the_same_however_many_refs_there_are(hub, sources, site, repository):
    repository.commit(FILES)
    commit = repository.git("rev-parse", "HEAD").decode().strip()
    refs = (f"refs/{kind}/{number}" for kind in ("heads", "pull") for number in range(2000))
    (repository.root / ".git/packed-refs").write_text("".join(f"{commit} {ref}\n" for ref in refs))
    sources(docs={"git": repository.serve(site)})
    hub.synchronise()
    sent = []
    for path, answer in list(site.routes.items()):
        site.routes[path] = lambda request, answer=answer: sent.append(answer(request)) or sent[-1]
    assert listed(hub).counts["unchanged"] == 2
    repository.commit({"new.md": "A wombat."})
    assert listed(hub).counts["added"] == 1
    assert sum(len(reply.body) for reply in sent) < 5000


def test_a_git_that_cannot_be_held_to_an_address_reads_only_trusted_names(hub, sources, site, repository, monkeypatch):
    monkeypatch.setattr("kh_core.sources.files.git.remote.git_version", lambda: (2, 34))
    repository.commit(FILES)
    url = repository.serve(site).replace("127.0.0.1", "localhost")
    sources(docs={"git": url})
    assert "git 2.37" in refusal(hub)
    assert not site.requests
    hub.catalog["web"]["allow_private_hosts"] = ["localhost"]
    sources(docs={"git": url})
    assert listed(hub).counts["added"] == 2


def test_a_repository_that_is_served_as_plain_files_is_read(hub, sources, site, repository):
    def answer(request):
        site.requests.append(request)
        path = repository.root / ".git" / request.path[1:].partition("?")[0]
        return Reply(path.read_bytes(), content_type="text/plain") if path.is_file() else Reply(status=404)

    site.answer = answer
    sources(docs={"git": site.url})
    for files in (FILES, {"a.md": "A wombat."}):
        repository.commit(files)
        repository.git("update-server-info")
        hub.synchronise()
    assert hub.found("wombat") == ["a.md"]


@pytest.mark.slow
def test_a_document_has_the_date_of_its_last_commit_through_merges_and_a_force_push(hub, sources, repository):
    repository.commit(FILES | {"c.md": page("c")})
    sources(docs={"git": str(repository.root)})
    hub.synchronise()
    numbers = hub.ids()
    repository.git("switch", "--create", "draft")
    repository.commit({"b.md": page("b", 2)}, day="2024-02-02")
    repository.git("switch", "main")
    repository.commit({"c.md": "Changed."}, day="2024-03-03")
    repository.commit({"c.md": page("c"), "hushed.md": page("hushed")}, day="2024-04-04")
    repository.git("merge", "draft", GIT_COMMITTER_DATE="2024-05-05T12:00:00Z")
    hub.synchronise()
    assert days(hub) == {"a.md": "2024-01-01", "b.md": "2024-02-02", "c.md": "2024-04-04", "hushed.md": "2024-04-04"}

    repository.git("reset", "--hard", "draft")
    repository.commit({}, "--amend", day="2024-06-06")
    for _ in range(2):
        hub.synchronise()
    assert days(hub) == {"a.md": "2024-01-01", "b.md": "2024-06-06", "c.md": "2024-01-01"}
    assert hub.ids() == numbers
    assert b"hushed" not in kept(hub)


@pytest.mark.slow
def test_a_ref_is_a_branch_a_tag_or_a_commit_and_one_that_is_not_there_changes_nothing(hub, sources, repository):
    repository.commit({"a.md": page("a")})
    first = repository.git("rev-parse", "HEAD").decode().strip()
    repository.commit({"b.md": page("b")})
    repository.git("tag", "--annotate", "--message=A release", "v1")
    repository.commit({"c.md": page("c")})
    for ref, count in ((first, 1), ("v1", 2), ("refs/heads/main", 3)):
        sources(docs={"git": str(repository.root), "ref": ref})
        assert (listed(hub).counts["added"], len(days(hub))) == (1, count)
    sources(docs={"git": str(repository.root), "ref": "--upload-pack=x"})
    assert "no branch or tag" in refusal(hub)


def test_a_shallow_checkout_is_followed_and_a_damaged_clone_is_made_again(hub, sources, repository):
    repository.commit({"a.md": page("a")})
    repository.commit({"b.md": page("b")})
    repository.git("clone", "--depth=1", repository.root.as_uri(), str(hub.home / "shallow"))
    sources(docs={"git": "shallow"})
    assert listed(hub).counts["added"] == 2
    shallow = Repository(hub.home / "shallow")
    shallow.commit({"c.md": page("c")})
    assert listed(hub).counts["added"] == 1
    for pack in (hub.home / ".kh" / "git").rglob("*.pack"):
        pack.unlink()
    assert listed(hub).counts["unchanged"] == 3


@pytest.mark.slow
def test_a_listing_of_what_changed_leaves_what_a_whole_listing_would(hub, sources, repository):
    generator = random.Random(7)
    names = ["a.md", "b.md", "x.heic", "pay/c.md", "pay/d.md", "old/e.md", ".ci/f.md", ".ci/g.md", "e\u0301.md", "é.md"]
    mappings = [{"path_prefix": "pay", "workspace_ids": ["people"]}]
    repository.commit({MAP: json.dumps({"mappings": mappings})} | {name: page(name) for name in names})
    sources(docs={"git": str(repository.root), "workspaces": ["all"], "exclude": ["old/"]})

    def entries(whole):
        with hub.core() as core, open_reader(core, DOCS) as reader:
            reader.dry_run = whole
            return list(reader.entries()), reader.only, reader.notes

    listed(hub)
    for step in range(8):
        changes = {name: generator.choice([None, page(step), page(name)]) for name in generator.sample(names, 3)}
        (link := repository.root / "link.md").unlink(missing_ok=True)
        link.symlink_to(target := generator.choice(["a.md", "pay/c.md"]))
        if not changes.get(target, (repository.root / target).exists()):
            changes[target] = page(target)  # while a document gives way to a skipped file, listings are whole
        repository.commit(changes, day=f"2024-02-{step + 1:02}")
        (_, only, notes), (whole, _, whole_notes) = entries(False), entries(True)
        assert only is not None and notes == whole_notes
        listed(hub)
        stored = hub.sql(
            "select key, stamp, workspaces, dated_at, reason from source_documents where missing_listings = 0"
        )
        assert sorted(stored) == sorted((e.key, e.stamp, e.workspaces, e.dated_at, e.skipped) for e in whole)


@pytest.mark.slow
def test_what_cannot_be_read_is_listed_with_its_reason_and_is_not_fetched_again(hub, sources, site, repository):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    (repository.root / "vendor").mkdir()
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repository.commit(FILES | {"big.md": "word " * 300_000, "scan.pdf": pointer})
    hub.dataset["conversion"] = {"max_file_mb": 1}
    sources(docs={"git": repository.serve(site)})
    hub.synchronise()
    repository.commit({"b.md": ""})
    for _ in range(4):
        hub.synchronise()
    documents = hub.documents()
    assert {key: document["state"] for key, document in documents.items()} == {
        "a.md": "indexed", "b.md": "skipped", "big.md": "failed", "scan.pdf": "failed", "vendor": "skipped",
    }  # fmt: skip
    for key, reason in {"big.md": "max_file_mb", "scan.pdf": "Git LFS", "vendor": "submodule"}.items():
        assert reason in documents[key]["reason"]
    site.requests.clear()
    hub.synchronise()
    assert len(site.requests) == 2


def test_a_repository_past_the_limit_of_files_is_refused(hub, sources, repository, monkeypatch):
    repository.commit(FILES)
    sources(docs={"git": str(repository.root)})
    monkeypatch.setattr(clone, "MAX_FILES", 1)
    assert "more than 1 files" in refusal(hub)


def test_a_command_that_starts_too_many_processes_is_stopped(hub, sources, site, monkeypatch):
    site.routes["/x/info/refs"] = Reply("A slow answer. " * 50, drip=0.1)
    sources(docs={"git": f"{site.url}/x"})
    monkeypatch.setattr(program, "_MOST_PROCESSES", 0)
    assert "kept starting fetches" in refusal(hub)


def test_nothing_in_a_repository_or_in_the_machines_git_settings_is_run(hub, sources, repository, tmp_path):
    repository.commit(FILES | {".gitattributes": "* filter=x diff=x"})
    script = tmp_path / "hooks" / "reference-transaction"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    for setting in ("core.fsmonitor", "uploadpack.packObjectsHook", "filter.x.smudge", "diff.x.textconv"):
        repository.git("config", setting, str(script))
    repository.git("config", "core.hooksPath", str(script.parent))
    (tmp_path / ".gitconfig").write_bytes((repository.root / ".git" / "config").read_bytes())
    sources(docs={"git": str(repository.root)})
    os.environ["GIT_CONFIG_GLOBAL"] = str(tmp_path / ".gitconfig")
    assert listed(hub).counts["added"] == 2
    sources(docs={"git": f"ext::{script} ://"})
    assert "write a path" in refusal(hub)
    assert not (tmp_path / "ran").exists()


def test_a_token_goes_to_its_own_host_only_and_reaches_no_command_line_or_file(
    hub, sources, site, other_site, repository, monkeypatch
):
    repository.commit(FILES)
    commands, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda line, **options: commands.append(line) or popen(line, **options))
    os.environ["TOKEN"] = "hushed-token"
    sources(docs={"git": repository.serve(site).replace("//", "//reader:${TOKEN}@")})
    hub.synchronise()
    login = base64.b64encode(b"reader:hushed-token").decode()
    assert {request.headers["authorization"] for request in site.requests} == {f"Basic {login}"}

    moved = repository.serve(other_site, "/moved.git")
    site.serve("/handbook.git/info/refs", status=301, location=f"{moved}/info/refs?service=git-upload-pack")
    repository.commit({"a.md": "A wombat."})
    hub.synchronise()
    assert hub.found("wombat") == ["a.md"]
    assert {request.headers["authorization"] for request in other_site.requests} == {None}

    site.serve("/handbook.git/info/refs", status=403)
    assert "403" in refusal(hub)
    files = b"".join(path.read_bytes() for path in (hub.home / ".kh" / "git").rglob("*") if path.is_file())
    for secret in ("hushed-token", login):
        assert secret not in str(commands) and secret.encode() not in files
    assert not traces(hub, "hushed-token", login)


def test_a_private_address_is_not_called_directly_or_through_a_redirect(hub, sources, site, other_site, repository):
    repository.commit(FILES)
    private = repository.serve(other_site)
    site.serve("/x/info/refs", status=302, location=f"{private}/info/refs?service=git-upload-pack")
    hub.catalog["web"]["allow_private_hosts"] = ["127.0.0.1"]
    for url in (private, f"{site.url}/x"):
        sources(docs={"git": url})
        assert "private address" in refusal(hub)
    assert not other_site.requests


def test_git_connects_to_the_address_that_was_checked(hub, sources, site, repository, monkeypatch):
    repository.commit(FILES)
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: look_up("127.0.0.1", *rest, **options))
    sources(docs={"git": repository.serve(site).replace("127.0.0.1", "handbook.invalid")})
    assert listed(hub).counts["added"] == 2


@pytest.mark.slow
def test_a_withdrawal_holds_when_a_folder_becomes_a_repository_and_a_removed_source_leaves_no_clone(hub, sources):
    repository = Repository(hub.docs)
    repository.commit(FILES)
    hub.synchronise()
    hub.kh("withdraw", "a.md", "--yes")
    repository.commit({"a.md": "A wombat."})
    sources(handbook={"git": "docs/.git"})
    hub.synchronise()
    assert hub.sql("select key from source_documents where source = 'handbook'") == [("b.md",)]
    with hub.core() as core:
        abandoned, in_use = storage.scratch_folder(core), storage.scratch_folder(core)
    os.utime(abandoned.name, (0, 0))
    hub.kh("remove", "handbook", "--reason", "moved", "--yes")
    with abandoned, in_use:
        assert list(map(str, (hub.home / ".kh" / "git").iterdir())) == [in_use.name]


def test_a_repository_is_known_by_its_address_or_by_its_answer(site, repository):
    addresses = ["git@example.org:team/docs", "ssh://example.org/docs", "https://example.org/docs.git/", "../docs.git"]
    assert all(map(looks_like_repository, addresses))
    assert not any(map(looks_like_repository, ["https://example.org/git", "sftp://me@example.org:22/x.git", "docs"]))
    repository.commit(FILES)
    site.serve("/page/info/refs", "A site that answers every path.")
    urls = [repository.serve(site, "/docs"), f"{site.url}/page", f"{site.url}/nothing"]
    web = Web(allow_private_hosts=["127.0.0.1"], host_delay=0)
    assert [is_repository(url, web) for url in urls] == [True, False, False]


def test_a_repository_given_to_ingest_becomes_one_git_source(hub, sources, site, repository):
    repository.commit(FILES)
    sources()
    given = [repository.serve(site, "/team/wiki"), "git@example.org:team/notes.git", str(repository.root / ".git")]
    for _ in range(2):
        assert [ref.name for ref in targets.add(given, None, None, [])] == ["wiki", "notes", "our-handbook-1"]
    assert targets.written(hub.home)["datasets"]["default"]["sources"]["wiki"] == {"git": given[0]}
    assert targets.kind_of(str(repository.root)) == "folder"


@pytest.mark.servers
def test_a_repository_is_read_over_ssh_from_a_known_host_only(hub, sources, tmp_path):
    Repository(tmp_path / "handbook").commit(FILES)
    with ssh_server(tmp_path / "handbook", tmp_path / "home") as server:
        url = server.url.replace("sftp:", "ssh:")
        sources(docs={"git": url})
        hub.synchronise()
        assert hub.found("page") == ["a.md", "b.md"]
        sources(docs={"git": url.replace("@", ":hushed@")})
        assert "use a key" in refusal(hub)
        (server.keys / "known_hosts").write_text("")
        sources(docs={"git": url})
        assert "Host key verification failed" in refusal(hub)
