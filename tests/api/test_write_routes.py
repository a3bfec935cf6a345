"""The routes that change a hub, and who may call them."""

import json
import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.support import documents
from tests.support.hub import eventually, prose
from tests.support.serving import running_server
from tests.support.site import article

TOKENS = {
    "reader": {},
    "loader": {"write": ["inbox", "docs"]},
    "sales": {"write": ["inbox"], "workspaces": ["sales", "bids"]},
}
WRITES = [
    ("PUT", "/sources/inbox/documents/T-1"),
    ("DELETE", "/sources/inbox/documents/T-1"),
    ("POST", "/sources/inbox/urls"),
    ("POST", "/sources/inbox/sync"),
    ("PUT", "/documents/1/workspaces/sales"),
    ("DELETE", "/documents/1/workspaces/sales"),
]
FILE = {"Content-Type": "application/octet-stream"}


def text(seed, *workspaces):
    return {"text": f"walrus {prose(seed)}", "workspaces": workspaces}


@pytest.fixture
def inbox_hub(hub):
    hub.sources["inbox"] = {"push": True, "max_document_mb": 1}
    hub.catalog["web"] = {"allow_private_hosts": ["127.0.0.1/32"], "host_delay": 0}
    hub.save()
    hub.synchronise()
    return hub


@pytest.fixture
def call(inbox_hub):
    """Makes a request under a token's name, checks its status and gives its JSON."""
    os.environ["KH_SERVE_TOKENS"] = json.dumps([{"token": name * 4, **rights} for name, rights in TOKENS.items()])
    with running_server(inbox_hub) as server:

        def request(token, method, path, status=200, headers=(), **options):
            answer = server.http.request(
                method, path, headers={"Authorization": f"Bearer {token * 4}", **dict(headers)}, **options
            )
            assert answer.status_code == status, answer.text
            return answer.json()

        request.log = server.log
        yield request


def test_a_server_without_tokens_needs_only_the_readers_role_and_takes_no_write_on_loopback(inbox_hub):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KH_")} | {
        f"KH_{server.upper()}_READER_URL": inbox_hub.kh("db-url", server, "--role", "reader").out.strip()
        for server in ("platform", "knowledge")
    }
    with running_server(inbox_hub, env=environment) as server:
        assert {server.http.request(*write, json=text(1)).status_code for write in WRITES} == {403}
        assert server.http.get("/changes").json()["added"] == []


@pytest.mark.longer
def test_a_token_writes_only_to_its_sources_and_workspaces(hub, call):
    for write in WRITES:
        call("reader", *write, 403, json=text(1))
        call("nobody", *write, 401, json=text(1))
    call("sales", "POST", "/sources/docs/sync", 403)
    call("sales", "PUT", "/sources/inbox/documents/S-1", 403, json=text(1, "board"))
    call("sales", "PUT", "/sources/inbox/documents/S-1", json=text(1, "sales"))
    call("loader", "PUT", "/sources/inbox/documents/B-1", json=text(2, "board"))
    for key in ("B-1", "never"):
        path = f"/sources/inbox/documents/{key}"
        answers = [call("sales", method, path, json=text(3)) for method in ("DELETE", "PUT", "PUT", "DELETE")]
        assert answers == [{"deleted": 0}, {"stored": 1, "unchanged": 0}, {"stored": 0, "unchanged": 1}, {"deleted": 1}]
    hub.write("plan.md", text(4)["text"])
    hub.synchronise()
    ids = hub.ids()
    assert hub.found("walrus", "--workspace", "board") == hub.found(prose(2)) == ["B-1"]

    def link(token, method, key, workspace, status=200):
        return call(token, method, f"/documents/{ids.get(key, 999)}/workspaces/{workspace}", status)

    cursor = call("sales", "GET", "/changes")["cursor"]
    assert link("sales", "PUT", "B-1", "sales", 404) == link("sales", "PUT", "never", "sales", 404)
    link("sales", "PUT", "S-1", "board", 403)
    assert link("loader", "PUT", "S-1", "board")["workspaces"] == ["board", "sales"]
    assert link("sales", "PUT", "S-1", "bids")["workspaces"] == ["bids", "sales"]
    assert link("sales", "DELETE", "S-1", "sales")["workspaces"] == ["bids"]
    link("loader", "PUT", "plan.md", "sales")
    link("sales", "DELETE", "plan.md", "sales", 403)
    changes = call("sales", "GET", "/changes", params={"since": cursor})
    assert (changes["added"], changes["changed"], changes["removed"]) == ([ids["plan.md"]], [ids["S-1"]], [])
    call("sales", "GET", "/changes", 422, params={"since": "yesterday"})

    call("sales", "PUT", "/sources/inbox/documents/B-1", json=text(5, "sales"))
    hub.synchronise()
    (own,) = call("sales", "GET", "/documents", params={"path": "B-1"})["documents"]
    assert call("sales", "PUT", f"/documents/{own['id']}/workspaces/bids")["workspaces"] == ["bids", "sales"]
    assert call("loader", "GET", f"/documents/{ids['B-1']}")["workspaces"] == ["board"]


@pytest.mark.slow
def test_texts_files_and_pages_go_in_and_a_sync_needs_no_daemon(hub, call, site):
    path = "/sources/inbox/documents"
    long = {"text": "walrus " + prose("long", 12_000), "title": "Long", "metadata": {"product": "router"}}
    assert call("loader", "PUT", f"{path}/2026/été 1", json=long) == {"stored": 1, "unchanged": 0}
    assert call("loader", "PUT", f"{path}/2026/été 1", json=long) == {"stored": 0, "unchanged": 1}
    labels = {"name": "r.docx", "workspaces": ["sales", "bids"], "metadata": '{"year": 2026}'}
    call("loader", "PUT", f"{path}/R-1", headers=FILE, params=labels, content=documents.docx("Report", "walrus tusks"))
    url = site.serve("/otters", article("otters"))
    for workspace in ("sales", "board"):
        call("loader", "POST", "/sources/inbox/urls", json={"url": url, "workspaces": [workspace]})
    assert site.requests == []

    assert call("loader", "POST", "/sources/inbox/sync", 202) == {"source": "inbox", "dataset": "default"}
    eventually(lambda: len(hub.documents("--state", "indexed")) == 3 and not hub.json("status")["runs"])
    listed = {each["key"]: each for each in call("reader", "GET", "/documents")["documents"]}
    assert (listed["2026/été 1"]["title"], listed["2026/été 1"]["metadata"]) == ("Long", {"product": "router"})
    assert (listed["R-1"]["workspaces"], listed["R-1"]["metadata"]["year"]) == (["bids", "sales"], 2026)
    assert [each["workspaces"] for each in listed.values() if each["url"] == url] == [["board", "sales"]]

    assert call("loader", "DELETE", f"{path}/R-1") == {"deleted": 1}
    assert hub.found("tusks") == []
    hub.kh("withdraw", "2026/été 1", "--yes")
    assert "withdrawn" in call("loader", "PUT", f"{path}/another", 409, json=long)["detail"]

    too_long = b"a" * 1_100_000
    for status, words, options in [
        (413, "max_document_mb", {"content": too_long}),
        (413, "max_document_mb", {"content": iter([too_long])}),
        (413, "limit of 1 MB", {"json": {"text": too_long.decode()}}),
        (415, "application/json", {"data": {"text": "a form"}}),
        (422, "workspace: Extra", {"json": {"text": "Words.", "workspace": "sales"}}),
        (422, "workspace: Extra", {"content": b"Words.", "params": {"workspace": "sales"}}),
        (422, "to the body", {"json": text(1), "params": {"workspaces": "sales"}}),
        (422, "Invalid JSON", {"content": b"[" * 5000, "headers": {"Content-Type": "application/json"}}),
        (422, "no `text`", {"content": b""}),
    ]:
        assert words in call("loader", "PUT", f"{path}/wrong.md", status, **options)["detail"]
    assert "push: true" in call("loader", "PUT", "/sources/docs/documents/a.md", 422, json=text(1))["detail"]
    assert len(call.log.read_text().splitlines()) == 1


def put_and_kill(hub, *servers):
    """Has a document acknowledged, then sends SIGKILL to `kh serve` and to every process of these Postgres servers."""
    hub.sources["inbox"] = {"push": True}
    hub.save()
    hub.synchronise()
    os.environ["KH_SERVE_TOKENS"] = json.dumps([{"token": "loader" * 4, "write": ["inbox"]}])
    with running_server(hub) as server:
        headers = {"Authorization": f"Bearer {'loader' * 4}"}
        answer = server.http.put("/sources/inbox/documents/T-1", json=text(1), headers=headers)
        victims = [psutil.Process(server.process.pid)]
        for name in servers:
            postmaster = psutil.Process(int((hub.home / ".kh" / name / "postmaster.pid").read_text().split()[0]))
            victims += [postmaster, *postmaster.children()]
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        assert (answer.json(), server.process.wait()) == ({"stored": 1, "unchanged": 0}, -signal.SIGKILL)


def test_an_acknowledged_put_survives_a_kill_of_the_http_server(hub):
    put_and_kill(hub)
    hub.synchronise()
    assert hub.found("walrus") == ["T-1"]


@pytest.mark.slow
def test_an_acknowledged_put_survives_a_kill_of_the_database_servers(embedded_hub):
    started = embedded_hub.sql("select pg_postmaster_start_time()")
    put_and_kill(embedded_hub, "knowledge", "platform")
    embedded_hub.ingest()
    assert embedded_hub.found("walrus") == ["T-1"]
    assert embedded_hub.sql("select pg_postmaster_start_time()") > started
