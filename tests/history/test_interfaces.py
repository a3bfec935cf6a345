"""Versions and corrections over HTTP, MCP, Python, plain SQL and the inspector."""

import asyncio
import json
import os
from datetime import UTC, date, datetime

import httpx2
import psycopg
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from psycopg.types.json import Jsonb

import knowledge_hub as kh
from tests.support.access import note
from tests.support.inspector import inspector, link, read
from tests.support.serving import running_server

ALL, SALES, READER = "every" * 8, "sales" * 8, "reader" * 8
TOKENS = [
    {"token": ALL, "name": "curator", "write": ["docs"]},
    {"token": SALES, "workspaces": ["sales"], "write": ["docs"]},
    {"token": READER},
]
SECRET, OPEN, LATEST = (note(word, "same") for word in ("secret <b>", "open", "latest"))


@pytest.fixture
def number(hub):
    """That of a record with three versions, of which sales was given the last two."""
    for markdown, workspaces in ((SECRET, ["hr"]), (OPEN, ["hr", "sales"]), (LATEST, ["hr", "sales"])):
        hub.sources["docs"]["workspaces"] = workspaces
        hub.save()
        hub.write("a.md", markdown)
        hub.synchronise()
    return hub.ids()["a.md"]


async def use_tools(url, number):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {SALES}"}, trust_env=False) as http,
        Client(streamable_http_client(url + "/mcp", http_client=http)) as client,
    ):

        async def call(tool, **arguments):
            result = await client.call_tool(tool, {"id": number, **arguments})
            return result.content[0].text if result.is_error else result.structured_content

        assert [each["version"] for each in (await call("list_versions"))["versions"]] == [2, 3]
        assert [each["version"] for each in (await call("list_versions", before=3))["versions"]] == [2]
        assert (await call("get_document", version=2))["markdown"] == OPEN
        assert "\n+latest" in (await call("diff_versions", old=2, new=3))["diff"]
        for tool, arguments in (("get_document", {"version": 1}), ("diff_versions", {"old": 1, "new": 3})):
            assert "no such document or version" in await call(tool, **arguments)


@pytest.mark.slow
def test_every_interface_gives_the_same_versions_within_a_callers_limits(hub, library, number):
    with (
        running_server(hub, env=os.environ | {"KH_SERVE_TOKENS": json.dumps(TOKENS)}) as server,
        kh.connect(server.url, token=ALL) as remote,
        kh.connect(server.url, token=SALES) as sales,
        kh.connect(server.url, token=READER) as reader,
        kh.connect() as local,
    ):
        first, *_ = versions = local.history(number)
        assert (remote.history(number), sales.history(number)) == (versions, versions[1:])
        for each in (local, remote):
            assert each.document(number, at=first.served_from) == each.document(number, version=1)
            assert each.document(number, version=1).markdown == SECRET
            assert each.document(number, at=datetime.now(UTC).date()).version == 3
            assert each.diff(number, 1, 2) == library.difference(number, 1, 2)
            assert each.history(99) is each.document(number, version=9) is each.diff(number, 1, 9) is None
            for wrong in ({"at": "noon"}, {"version": 2**40}, {"version": 1, "section": 1}):
                with pytest.raises(kh.UsageError):
                    each.document(number, **wrong)
        assert sales.document(number, version=1) is sales.document(number, at=first.served_from) is None
        assert sales.diff(number, 1, 2) is None
        asyncio.run(use_tools(server.url, number))
        with psycopg.connect(hub.kh("db-url", "knowledge", "--role", "reader").out.strip()) as sql:
            asked = (
                "select kh.list_versions(%(head)s, %(id)s, '{sales}'), kh.get_document(%(head)s, %(id)s, version => 1)"
            )
            listed, document = sql.execute(asked, {"head": Jsonb(library.head()), "id": number}).fetchone()
            assert ([each["version"] for each in listed], document["markdown"]) == ([2, 3], SECRET)

        for refused in (sales, reader):
            with pytest.raises(kh.UsageError, match="Correcting needs a token"):
                refused.correct(number, "Mine.")
        for each in (local, remote):
            assert each.correct(number, long := note("mended") * 300, title="Named", date=date(2020, 1, 2)).corrected
            hit = sales.search("mended")[0]
            assert (hit.corrected, hit.title, hit.date.year) == (True, "Named", 2020)
            assert sales.document(number).markdown == long
            assert not each.undo_correction(number).corrected
            with pytest.raises(kh.UsageError, match="Give the corrected"):
                each.correct(number)
        assert hub.sql("select decided_by from corrections") == [("curator",)]


@pytest.mark.slow
def test_the_inspector_lists_shows_and_compares_versions(hub, number):
    path = f"/records/{number}/history"
    with inspector(hub) as http:
        assert link(http, f"/records/{number}", "a[href$=history]") == path
        assert read(http, path, "td.lead a") == ["Version 3", "Version 2", "Version 1"]
        assert (read(http, path, "del"), read(http, path, "ins")) == (["open"], ["latest"])
        compared = link(http, path, "a[href*='old=1']")
        assert (read(http, compared, "del"), read(http, compared, "main b")) == (["secret <b>"], [])
        assert "open" in read(http, link(http, path, "a[href*='version=2']"), "article")[0]
        statuses = [http.get(f"{path}?{query}").status_code for query in ("version=9", "old=9", "new=x")]
        assert statuses == [404, 404, 400]
