import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.hub import page, prose
from tests.support.serving import running_server

ADMIN, SALES, OTHER = (name * 8 for name in ("admin", "sales", "other"))
TOKENS = [
    {"name": "admin", "token": ADMIN},
    {"name": "sales", "token": SALES, "workspaces": ["sales"], "datasets": ["default"]},
    {"token": OTHER, "datasets": ["other"]},
]
LISTS = ["list_documents", "list_fields", "list_sources", "list_workspaces"]
JSON = {"Content-Type": "application/json"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def keys(answer):
    return sorted(hit["key"] for hit in answer["hits"])


async def reads_as_sales(client, hidden):
    """`hidden` is a hit from another workspace."""

    async def call(tool, **arguments):
        result = await client.call_tool(tool, arguments)
        return result.content[0].text if result.is_error else result.structured_content

    tools = (await client.list_tools()).tools
    assert sorted(tool.name for tool in tools) == [
        "diff_versions",
        "get_document",
        "get_outline",
        *sorted([*LISTS, "list_versions"]),
        "resolve_citation",
        "search",
    ]
    assert not {"content_type", "primary_domain"} & {name for tool in tools for name in tool.input_schema["properties"]}
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert keys(await call("search", query="walrus")) == ["plan.md", "prices.md"]
    assert keys(await call("search", query="walrus", workspaces=["board"])) == []
    assert keys(await call("search", query="walrus", workspaces=[])) == []
    (hit,) = (await call("search", query="walrus", since="2024-03-05", until="2024-03-05"))["hits"]
    document = await call("get_document", id=hit["id"], offset=2)
    assert document["markdown"].startswith("Prices")
    assert document["next_offset"] is None
    assert (await call("resolve_citation", citation=hit["citation"]))["text"] == hit["text"]
    assert hit.keys() == {"citation", "id", "key", "title", "date", "section", "text"}
    (detailed,) = (await call("search", query="walrus", ids=[hit["id"], hidden["id"]], details=True))["hits"]
    assert detailed.keys() - hit.keys() == {
        "source",
        "headings",
        "score",
        "similarity",
        "extraction_method",
        "metadata",
        "workspaces",
    }
    (heading,) = (await call("get_outline", id=hit["id"]))["outline"]
    assert heading == {"section": hit["section"], "level": 1, "title": "Prices", "characters": len(hit["text"])}
    assert (await call("get_document", id=hit["id"], section=1))["markdown"] == hit["text"]
    for tool, part in (("get_document", {}), ("get_document", {"section": "9"}), ("get_outline", {})):
        assert "no such document" in await call(tool, id=hidden["id"], **part)
    for tool, query in (("search", {"query": "walrus"}), ("list_documents", {})):
        assert 'source "minutes". The nearest is "docs"' in (await call(tool, sources=["minutes"], **query))["notice"]
    assert (await call("resolve_citation", citation=hidden["citation"]))["status"] == "gone"
    assert "only these datasets" in await call("search", query="walrus", dataset="other")
    assert "200" in await call("search", query="walrus", k=201)

    (field,) = (await call("list_fields"))["fields"]
    assert (field["name"], field["type"], field["values"]) == ("date", "date", ["2024-03-05"])
    where = {field["name"]: field["values"][0]}
    (filtered,) = (await call("search", query="walrus", where=where, context=1))["hits"]
    assert (filtered["metadata"], filtered["workspaces"], filtered["context"]) == (where, ["sales"], hit["text"])
    assert "unknown operator" in await call("search", query="walrus", where={"date": {"after": "2024-01-01"}})
    assert [each["key"] for each in (await call("list_documents", where=where))["documents"]] == ["prices.md"]
    assert (await call("list_documents", content_type="nothing", include_superseded=True))["documents"] == []
    assert keys(await call("search", query="walrus", workspaces='["sales"]')) == ["plan.md", "prices.md"]
    assert "workspace: Extra" in await call("search", query="walrus", workspace="board")
    assert await call("list_entities", prefix="a") == {"entities": []}
    assert await call("list_sources") == {"sources": [{"name": "docs", "documents": 2}]}
    assert await call("list_workspaces") == {"workspaces": [{"name": "sales", "documents": 2}]}


@pytest.mark.longer
def test_a_tokens_limits_hold_for_every_call_over_http_and_mcp(divided_hub):
    hub = divided_hub
    (hidden,) = hub.search("pay", "--mode", "keyword")
    hub.sql("""update source_documents set metadata = '{"deal": "hushed"}' where source = 'minutes'""")
    # All that the server is given: no kh.yaml, no id key and no owner's URL.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KH_")}
    for server in ("platform", "knowledge"):
        environment[f"KH_{server.upper()}_READER_URL"] = hub.kh("db-url", server, "--role", "reader").out.strip()
    environment["KH_SERVE_TOKENS"] = json.dumps(TOKENS)
    (hub.home / "kh.yaml").unlink()

    with running_server(hub, "--access-log", env=environment) as server:
        http = server.http
        calls = ["/search?query=walrus", f"/documents/{hidden['id']}", f"/citations/{hidden['citation']}"]
        calls += [f"/documents/{hidden['id']}/outline", f"/documents/{hidden['id']}?section=1"]
        lists = ["/sources", "/workspaces", "/fields", "/documents"]
        for call in lists:
            assert "hushed" not in (seen := http.get(call, headers=bearer(SALES)).text)
            assert seen != http.get(call, headers=bearer(ADMIN)).text
        for call in calls + lists:
            assert http.get(call).status_code == http.get(call, headers=bearer("wrong" * 8)).status_code == 401
            assert http.get(call, headers=bearer(ADMIN) | {"Host": "hub.example"}).status_code == 200
            elsewhere = http.get(
                httpx2.URL(call).copy_add_param("dataset", "default").raw_path.decode(), headers=bearer(OTHER)
            )
            assert elsewhere.status_code == 403
            assert http.get(call, headers=bearer(OTHER)).status_code == 422
        assert http.post("/mcp", json={}).status_code == 401
        assert http.get("/health").json() == {"status": "ok"}
        assert http.get("/openapi.json").json()["security"] == [{"token": []}]

        found, document, resolved, *parts = (http.get(call, headers=bearer(SALES)) for call in calls)
        assert [part.text for part in parts] == [document.text] * 2
        assert keys(found.json()) == ["plan.md", "prices.md"]
        assert (document.status_code, document.text) == (404, http.get("/documents/999", headers=bearer(SALES)).text)
        assert resolved.json() == {"status": "gone"}

        async def over_mcp(**options):
            async with (
                httpx2.AsyncClient(headers=bearer(SALES), trust_env=False, timeout=60) as carrier,
                Client(streamable_http_client(f"{server.url}/mcp", http_client=carrier), **options) as client,
            ):
                await reads_as_sales(client, hidden)

        asyncio.run(over_mcp())
        asyncio.run(over_mcp(mode="legacy"))
        log = server.log.read_text()
    assert "sales /search 200" in log
    assert not [secret for secret in ("walrus", hidden["citation"], ADMIN, SALES, "Traceback") if secret in log]
    assert server.process.returncode == 0


@pytest.mark.longer
def test_an_mcp_client_searches_and_fetches_over_stdio(divided_hub):
    (hidden,) = divided_hub.search("pay", "--mode", "keyword")
    arguments = ["-m", "kh_app", "serve", "--stdio", "--workspace", "sales", "--dataset", "default"]

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            await reads_as_sales(client, hidden)

    asyncio.run(session())


@pytest.mark.slow
def test_a_server_without_tokens_filters_refuses_bad_requests_and_answers_through_an_ingest(divided_hub):
    hub = divided_hub
    with running_server(hub, "--threads", 2) as server:
        http = server.http

        def search(**fields):
            return http.post("/search", content=json.dumps({"query": "walrus", **fields}), headers=JSON)

        assert search().json()["hits"][0].keys() == hub.search("walrus")[0].keys()
        assert keys(search(sources=["minutes"]).json()) == ["hushed-pay.md", "hushed-plan.md"]
        assert keys(search(since="2024-03-05", until="2024-12-31").json()) == ["prices.md"]
        assert keys(search(since="2024-03-06", until="9999-12-31").json()) == ["hushed-pay.md", "plan.md"]
        assert keys(search(content_type="nothing").json()) == []
        assert len(http.get("/search?query=walrus&workspaces=sales&workspaces=board").json()["hits"]) == 3
        assert http.post("/search", json={"query": "walrus", "workspaces": []}).json()["hits"] == []

        by_url = http.get("/search", params={"query": "walrus", "where": '{"date": {"gt": "2024-01-01"}}'})
        assert keys(by_url.json()) == ["prices.md"]
        assert keys(search(path="pri", min_similarity=0.9).json()) == ["prices.md"]
        assert search(offset=1, per_document=1).json()["hits"] == search().json()["hits"][1:]
        first = http.get("/documents?limit=3").json()
        last = http.get("/documents", params={"limit": 3, "after": first["next"]}).json()
        assert (len({each["key"] for each in first["documents"] + last["documents"]}), last["next"]) == (4, None)
        for wrong in ("where={", "where=[]", "where=" + "[" * 5000, "limit=0", "source=docs"):
            assert http.get(f"/documents?{wrong}").status_code == 422, wrong

        for foreign in ({"Host": "hub.example"}, {"Host": "localhost.example"}, {"Origin": "https://hub.example"}):
            assert http.get("/search?query=walrus", headers=foreign).status_code == 403
            assert http.post("/mcp", json={}, headers=foreign).status_code == 403
        for wrong in (
            {"k": 201},
            {"query": "x" * 4001},
            {"query": " "},
            {"workspace": "sales"},
            {"since": "soon"},
            {"where": {"date": {"$gt": 1}}},
            {"where": {"\0": "\ud800"}},
            {"offset": 999},
            {"dataset": "\0"},
            {"sources": ["\ud800"]},
            {"\ud800": 1},
        ):
            refusal = search(**wrong)
            assert (refusal.status_code, type(refusal.json()["detail"])) == (422, str), wrong
        assert http.post("/search", content="{", headers=JSON).status_code == 422
        assert http.get("/citations/nonsense").status_code == 422
        assert http.get(f"/documents/{10**30}").status_code == 404
        for route in ("/search", "/mcp"):
            for body in (b" " * 70_000, iter([b" " * 35_000] * 2)):
                assert http.post(route, content=body, headers=JSON).status_code == 413

        hub.write("prices.md", f"# Prices\n\nwalrus {prose('new prices')}\n")
        hub.write("more.md", page("more", sections=30))
        with ThreadPoolExecutor(7) as pool:
            ingest = pool.submit(hub.synchronise)
            while not ingest.done():
                answers = pool.map(lambda _: search(mode="keyword").json(), range(6))
                assert [len(answer["hits"]) for answer in answers] == [3] * 6
            ingest.result()

        # Its connections are bounded, and it mends those that are cut.
        cut = """select pg_terminate_backend(pid) from pg_stat_activity
                 where datname = current_database() and query like 'select citation, %from kh.search(%'"""
        assert 1 <= len(hub.sql(cut)) <= 2
        assert search().status_code == 200
        assert len(server.log.read_text().splitlines()) == 1
