"""The manual's links, and its walk-through as a reader would type it."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.hub import eventually
from tests.support.ui import answers, free_port

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", BLOCK.sub("", page.read_text())):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@contextmanager
def terminal(home):
    """Gives a function that types lines into one shell and returns what they print. A failing command ends it."""
    kh = Path(sys.executable).with_name("kh")
    environment = os.environ | {"PATH": f"{kh.parent}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash", "-e"], cwd=ROOT, env=environment, start_new_session=True, **pipes) as shell:

        def enter(lines):
            print(lines, "printf '\\nPROMPT\\n'", sep="\n", file=shell.stdin, flush=True)
            printed = ""
            while (line := shell.stdout.readline()) != "PROMPT\n":
                assert line, printed
                printed += line
            return printed

        try:
            yield enter
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
            subprocess.run([kh, "down"], cwd=home, capture_output=True)


async def search_over_mcp(url, headers, query):
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        return (await client.call_tool("search", {"query": query})).structured_content["hits"]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_walk_through_runs_as_it_is_written(tmp_path):
    home, port, ui_port = tmp_path / "hub", free_port(), free_port()
    page = (ROOT / "docs" / "walk-through.md").read_text().replace("~/hub", str(home)).replace(":8000", f":{port}")
    page = page.replace("\nkh serve ", f"\nkh serve --port {port} ").replace("\nkh ui ", f"\nkh ui --port {ui_port} ")
    folder, catalog, ingest, serve, push, client, keep, withdraw = (text for _, text in BLOCK.findall(page))

    with terminal(home) as enter:
        enter(folder)
        (home / "kh.yaml").write_text(catalog)
        printed = enter(ingest)
        assert "up to 10% off" in printed
        assert "Hidden from staff" in printed

        enter(serve)
        eventually(lambda: answers(f"http://localhost:{port}/health"))
        helpdesk, sales = re.findall(r'\{"hits":\s*\[(.*?)\],\s*"notice"', enter(push))
        assert "T-1" in helpdesk
        assert not sales

        settings = json.loads(client.replace("TOKEN", enter("echo $SALES").strip()))["mcpServers"]["knowledge-hub"]
        hits = asyncio.run(search_over_mcp(settings["url"], settings["headers"], "discounts at Harbour Bakery"))
        assert {hit["key"].split("/")[0] for hit in hits} & {"sales", "workshop", "T-1"} == {"sales"}

        enter(keep)
        eventually(lambda: answers(f"http://localhost:{ui_port}/server_info"), 180)
        assert "T-1" in enter(withdraw)
        assert "withdrawn" in enter(push.partition("\nkh ingest")[0])
        enter("kill %1 %2; wait")
