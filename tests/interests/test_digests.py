import asyncio
import json
from datetime import date, timedelta
from io import BytesIO

import atoma
import feedparser
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from kh_core.base.errors import Outdated
from kh_core.digests import reading
from kh_core.digests.reading import extract_of
from kh_core.operations import briefing
from tests.support.hub import prose
from tests.support.inspector import decide, inspector, link, read
from tests.support.news import BRIDGES, entry, feed, follow, held, name_of, on, told
from tests.support.serving import running_server
from tests.support.site import item

HOSTILE = 'Bids <script>alert(1)</script> & "more" ]]>'


def stories(hub, workspace):
    found = hub.json("digest", workspace)
    return {name_of(each["key"]): [name_of(other["key"]) for other in each["other_sources"]] for each in found}


def close_the_day(hub, workspace):
    """Makes the digest, and then lets a day pass."""
    assert "has no `digest.to`" in hub.kh("digest", workspace, "--send").err
    for table in ("digests", "digest_items"):
        hub.sql(f"update {table} set day = day - 1")


def test_a_story_is_told_once_with_only_those_other_sources_that_the_workspace_holds(hub, site, sources):
    def retold(name):
        return item(name, f"https://news.invalid/{name}", content=f"<p>{on(BRIDGES, 'mill')} So says {name}.</p>")

    first = [retold("mill"), retold("mill-lot-2"), entry("harbour", BRIDGES)]
    sources(
        post=feed(site, "post", *first),
        times=feed(site, "times", retold("times-mill"), entry("harbour", BRIDGES)),
        hushed=feed(site, "hushed", retold("hushed-mill")),
    )
    follow(
        hub,
        bids={"sources": ["post", "times"], "about": {"tenders": BRIDGES, "works": "bridge repair"}},
        board={"sources": ["hushed"], "about": {"tenders": BRIDGES}},
    )
    hub.synchronise()
    found = stories(hub, "bids")
    assert (found.pop("harbour"), sorted(found), sorted(found.values())) == (
        ["harbour"],
        ["mill", "mill-lot-2"],
        [[], ["times-mill"]],
    )
    assert stories(hub, "board") == {"hushed-mill": []}
    assert {tuple(each["interests"]) for each in hub.json("digest", "bids")} == {("tenders", "works")}

    close_the_day(hub, "bids")
    sources(**hub.sources, late=feed(site, "late", retold("late-mill"), entry("canal", BRIDGES)))
    hub.dataset["interests"]["bids"]["sources"].append("late")
    hub.save()
    hub.synchronise()
    assert stories(hub, "bids") == {"canal": []}

    for name in ("mill", "mill-lot-2", "canal"):
        hub.kh("withdraw", f"https://news.invalid/{name}", "--yes")
    found = stories(hub, "bids")
    assert {*found, *(name for others in found.values() for name in others)} == {"harbour", "times-mill", "late-mill"}


def test_a_team_is_told_what_changed_in_its_own_policies_and_not_what_only_moved(hub):
    def policy(rule):
        return f"# Leave\n\n{prose('opening', 140)}\n\n## Notice\n\n{rule} {prose('rule', 100)}\n"

    hub.sources["docs"]["workspaces"] = ["staff"]
    hub.write("leave.md", policy("Give two weeks of notice."))
    hub.write("pay.md", f"# Pay\n\n{prose('pay')}\n")
    follow(hub, staff={"sources": ["docs"], "about": {"policies": {"text": "Our policies", "threshold": 0}}})
    hub.synchronise()
    hub.write("leave.md", policy("Give three weeks of notice."))
    hub.synchronise()
    assert [each["change"] for each in hub.json("digest", "staff")] == ["new", "new"]
    close_the_day(hub, "staff")

    hub.write("leave.md", policy("Give four weeks of notice."))
    (hub.docs / "pay.md").rename(hub.docs / "salaries.md")
    hub.synchronise()
    (changed,) = hub.json("digest", "staff")
    assert (changed["key"], changed["change"], changed["day"]) == ("leave.md", "changed", None)
    assert "four weeks" in changed["extract"]
    assert "- Changed: Leave" in hub.kh("digest", "staff").out
    assert told(hub, "staff", "--day", date.today() - timedelta(days=1)) == ["leave.md", "salaries.md"]
    assert told(hub, "staff", "--day", "2020-01-01") == []


def test_a_correction_is_a_change_that_can_be_marked_and_an_expired_record_is_not_told(hub):
    hub.sources["docs"] |= {"workspaces": ["staff"], "review": {"every": "365d"}}
    hub.write("leave.md", "# Leave\n\nGive two weeks of notice.\n")
    hub.write("lapsed.md", f"---\nexpires: 2020-01-01\n---\n# Lapsed\n\n{prose('lapsed')}\n")
    follow(hub, staff={"sources": ["docs"], "about": {"policies": {"text": "Our policies", "threshold": 0}}})
    hub.synchronise()
    (first,) = hub.json("digest", "staff")
    close_the_day(hub, "staff")

    hub.kh("correct", "leave.md", hub.write("fixed.md", "# Leave\n\nGive six weeks of notice.\n", "."))
    (changed,) = hub.json("digest", "staff")
    assert (changed["change"], changed["extract"]) == ("changed", "Give six weeks of notice.")
    (earlier,) = hub.json("digest", "staff", "--day", date.today() - timedelta(days=1))
    with hub.core() as core:
        with pytest.raises(Outdated):
            briefing.mark(core, "staff", "leave.md", True, seen=first["version"])
        assert briefing.mark(core, "staff", "leave.md", True, seen=earlier["version"]).relevant


def test_an_extract_is_one_short_line_of_text_in_any_script():
    assert (
        extract_of("# Title\n\nA **bold** [link](https://example.org)\nand `<b>`.", "Title") == "A bold link and <b>."
    )
    assert extract_of("橋" * 900, None) == "橋" * 400 + "…"
    assert extract_of("word " * 200, None).endswith("word…")


@pytest.mark.slow
def test_a_token_reads_and_marks_only_its_own_workspace_s_digest_and_titles_stay_text(news, site):
    title = {"id": "1", "url": "https://news.invalid/mill", "title": HOSTILE, "content_text": on(BRIDGES, "mill")}
    odd = json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "Odd", "items": [title]})
    feed(site, "news", entry("harbour", BRIDGES), entry("holt", "otter habitat survey"))
    news.sources["news"]["feeds"] = [news.sources["news"]["feeds"], site.serve("/odd.json", odd)]
    news.save()
    news.synchronise()
    ids = {name_of(key): number for key, number in news.ids().items()}
    tokens = [{"name": name, "token": name * 8, "workspaces": [name]} for name in ("bids", "other")]
    news.write("tokens.json", json.dumps(tokens), ".")

    async def over_mcp(url, token):
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            tools = [tool.name for tool in (await client.list_tools()).tools]
            calls = [await client.call_tool("get_digest", {"workspace": name, "limit": 1}) for name in ("bids", "wild")]
            return "get_digest" in tools, *calls

    with running_server(news, "--tokens-file", "tokens.json") as server:
        http = server.http
        assert http.get("/workspaces/bids/feed.atom").status_code == 401
        http.headers["Authorization"] = f"Bearer {'bids' * 8}"
        atom = http.get("/workspaces/bids/feed.atom")
        assert atom.headers["content-type"].startswith("application/atom+xml")
        parsed, strict = feedparser.parse(BytesIO(atom.content)), atoma.parse_atom_bytes(atom.content)
        assert (parsed.version, parsed.bozo) == ("atom10", False)
        titles = {(HOSTILE, "text/plain"), ("harbour", "text/plain")}
        assert {(each.title, each.title_detail.type) for each in parsed.entries} == titles
        assert {(each.title.value, each.title.text_type.value) for each in strict.entries} == {
            (name, "text") for name, _ in titles
        }
        assert {each.link for each in parsed.entries} == {
            f"https://news.invalid/{name}" for name in ("mill", "harbour")
        }
        assert http.get(f"/citations/{parsed.entries[0].kh_citation}").json()["status"] == "found"
        news.kh("digest", "bids", "--send")
        again = feedparser.parse(BytesIO(http.get("/workspaces/bids/feed.atom").content))
        assert [each.id for each in again.entries] == [each.id for each in parsed.entries]

        offered, own, other = asyncio.run(over_mcp(server.url, "bids" * 8))
        assert (offered, len(own.structured_content["items"]), own.structured_content["next_offset"]) == (True, 1, 1)
        assert other.is_error
        assert not asyncio.run(over_mcp(server.url, "other" * 8))[0]

        def mark(workspace, id_, relevant, **more):
            return http.post(f"/workspaces/{workspace}/marks", json={"id": id_, "relevant": relevant, **more})

        for workspace in ("wild", "unknown"):
            refused = [http.get(f"/workspaces/{workspace}/{part}") for part in ("feed.atom", "digest")]
            assert {each.status_code for each in [*refused, mark(workspace, ids["holt"], False)]} == {403}
        hidden, absent = mark("bids", ids["holt"], True), mark("bids", 999, True)
        assert (hidden.status_code, hidden.text) == (404, absent.text)
        assert mark("bids", ids["mill"], False, version="0" * 16).status_code == 409
        assert mark("bids", ids["mill"], False).json()["by"] == "bids"
        assert [each["title"] for each in http.get("/workspaces/bids/digest").json()["items"]] == ["harbour"]
        assert http.get(f"/documents/{ids['mill']}").status_code == 404
        assert mark("bids", ids["mill"], None).status_code == 200
        assert (held(news, "bids"), held(news, "wild")) == (["harbour", "mill"], ["holt"])

    with inspector(news, curate=True) as http:
        assert sorted(read(http, "/digests", ".hit > a bdi")) == [HOSTILE, "harbour"]
        assert read(http, "/digests", "main script") == []
        wild = link(http, "/digests", ".tabs a:nth-child(2)")
        said, _ = decide(http, wild, "Not relevant")
        assert ("holt" in said, held(news, "wild")) == (True, [])
        decide(http, f"{wild}&view=left+out", "Take back")
        assert held(news, "wild") == ["holt"]
        assert [http.get(f"/digests?{asked}").status_code for asked in ("workspace=x", "day=x")] == [404, 400]


def test_the_reader_s_function_gives_no_other_workspace_s_digest(news, library):
    news.synchronise()
    assert len(reading.read(library, "bids", allowed=["bids", "wild"]).items) == 2
    for workspace, allowed in (("bids", ["wild"]), ("bids", []), ("unknown", None)):
        with pytest.raises(reading.NoDigest):
            reading.read(library, workspace, allowed=allowed)
    assert ["digests" in library.features(allowed=[name]) for name in ("bids", "other")] == [True, False]
