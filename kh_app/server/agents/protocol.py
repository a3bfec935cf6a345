"""Lists and calls the tools, over either of MCP's transports."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from inspect import getdoc
from typing import Any

import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext

from kh_app.server.agents import brevity
from kh_app.server.agents.tools import INSTRUCTIONS, NEEDS, TOOLS, Search
from kh_app.server.messages import checking
from kh_app.server.reader import Reader
from kh_app.server.tokens import Grant
from kh_core.base.errors import HubError, UsageError

_READ_ONLY = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
_ADDING = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


def build_server(reader: Reader, grant_of: Callable[[Any], Grant]) -> Server[Any]:
    """`grant_of` is given the HTTP request that carried the call, or None over stdio."""

    async def list_tools(call: ServerRequestContext[Any], _page: object) -> types.ListToolsResult:
        features: Collection[str] = NEEDS.values()
        with suppress(HubError):  # a client asks once, so one that asks during an outage is offered everything
            features = await reader.features(grant_of(call.request))
        off = frozenset(name for name, feature in NEEDS.items() if feature not in features)
        return types.ListToolsResult(tools=[_described(name, off) for name in TOOLS if name not in off])

    async def call_tool(call: ServerRequestContext[Any], given: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await _reply(reader, grant_of(call.request), given.name, given.arguments or {})
        except HubError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = types.TextContent(text=orjson.dumps(reply).decode())
        return types.CallToolResult(content=[text], structured_content=reply)

    return Server(
        "knowledge-hub", version=version("knowledge-hub"), instructions=INSTRUCTIONS,
        on_list_tools=list_tools, on_call_tool=call_tool,
        get_tool_input_schema=lambda name: _described(name, frozenset()).input_schema if name in TOOLS else None,
    )  # fmt: skip


async def _reply(reader: Reader, grant: Grant, name: str, arguments: dict[str, Any]) -> brevity.Json:
    if name not in TOOLS:
        raise UsageError(f"There is no such tool: use one of {', '.join(TOOLS)}.")
    for listed in arguments.keys() & {"workspaces", "sources", "ids"}:
        with suppress(ValueError):  # some clients send a list as a text of JSON
            arguments[listed] = orjson.loads(arguments[listed])
    with checking():
        asked = TOOLS[name].__annotations__["asked"].model_validate(arguments)
    reply = (await TOOLS[name](reader, grant, asked)).model_dump(mode="json")
    if isinstance(asked, Search) and not asked.details:
        reply["hits"] = brevity.brief_hits(reply["hits"], asked)
    return brevity.without_empty(reply)


@cache
def _described(name: str, off: frozenset[str]) -> types.Tool:
    takes, gives = (TOOLS[name].__annotations__[part].model_json_schema() for part in ("asked", "return"))
    takes.pop("description", None)
    takes["properties"] = {argument: schema for argument, schema in takes["properties"].items() if argument not in off}
    return types.Tool(
        name=name,
        description=" ".join((getdoc(TOOLS[name]) or "").split()),
        input_schema=brevity.plain_schema(takes),
        output_schema=brevity.plain_schema(gives, entries_are_optional=True),
        annotations=_ADDING if name == "give_feedback" else _READ_ONLY,
    )
