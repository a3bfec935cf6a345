"""Measures how much of an MCP search's reply is passage text, through the official client."""

import asyncio
import json
import os
import statistics
from pathlib import Path

import click
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from benchmarks.environments import PROGRAMS
from benchmarks.options import FOLDER
from benchmarks.queries import sample_queries


async def measure(hub: Path, queries: list[str]) -> dict[str, float]:
    environment = os.environ | {"KH_HOME": str(hub)}
    server = StdioServerParameters(command=str(PROGRAMS / "kh"), args=["serve", "--stdio"], env=environment)
    passages, replies = [], []
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        for query in queries:
            result = await client.call_tool("search", {"query": query})
            reply = "".join(block.text for block in result.content if isinstance(block, TextContent))
            if result.is_error:
                raise click.ClickException(reply)
            passages.append(sum(len(hit["text"]) for hit in json.loads(reply)["hits"]))
            replies.append(len(reply))
    return {
        "searches": len(queries),
        "passage_share": round(sum(passages) / sum(replies), 3),
        "lowest_share": round(min(text / whole for text, whole in zip(passages, replies, strict=True)), 3),
        "reply_characters": round(statistics.mean(replies)),
        "tools": len(tools),
        "tool_characters": sum(len(json.dumps([tool.description, tool.input_schema])) for tool in tools),
    }


@click.command()
@click.argument("hub", type=FOLDER)
@click.argument("questions", type=click.Path(exists=True, path_type=Path))
@click.option("--count", type=click.IntRange(1), default=100, show_default=True)
def main(hub: Path, questions: Path, count: int) -> None:
    """Search HUB with default options. QUESTIONS is a queries.jsonl, or a folder of Markdown to draw them from."""
    if questions.is_dir():
        queries = sample_queries(questions, count)
    else:
        queries = [json.loads(line)["text"] for line in questions.read_text(encoding="utf-8").splitlines()[:count]]
    click.echo(json.dumps(asyncio.run(measure(hub, queries)), indent=2))


if __name__ == "__main__":
    main()
