"""Reads a server's list of tools, within limits."""

import asyncio
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator
from mcp import ClientSession, types

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import DEFINITION_BYTES, LIST_SECONDS, PAGES, TOOLS, Fault
from loomweb.instructions.items import McpTool


async def tools_of(session: ClientSession, connection: Connection) -> dict[str, McpTool]:
    """By the name that the server knows; in the values, secrets are masked."""
    if not (session.server_capabilities and session.server_capabilities.tools):
        return {}
    try:
        async with asyncio.timeout(LIST_SECONDS):
            listed = await every_page(session)
    except TimeoutError:
        raise Fault(f"it did not list its tools within {LIST_SECONDS} seconds") from None
    tools, mask = dict[str, McpTool](), connection.mask
    for tool in listed:
        if tool.name in tools:
            connection.log.note(f"a second tool named {tool.name} is left out")
        elif not await asyncio.to_thread(is_a_schema, tool.input_schema):
            # A model's server would refuse the whole request for it.
            connection.log.note(f"{tool.name} is left out: its input is not valid JSON Schema")
        else:
            texts = mask.text(tool.name), mask.text(tool.description or "")
            tools[tool.name] = McpTool(*texts, mask.json(tool.input_schema))
    return tools


async def every_page(session: ClientSession) -> list[types.Tool]:
    listed, size, cursor = list[types.Tool](), len(session.instructions or ""), None
    for _ in range(PAGES):
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
        listed += page.tools
        if len(listed) > TOOLS:
            raise Fault(f"it lists more than {TOOLS:,} tools")
        size += sum(len(f"{t.name}{t.description}{t.input_schema}") for t in page.tools)
        if size > DEFINITION_BYTES:
            raise Fault(f"its tools' definitions take more than {DEFINITION_BYTES >> 20} MiB")
        if not (cursor := page.next_cursor):
            return listed
    raise Fault(f"its list of tools has more than {PAGES} pages")


def is_a_schema(schema: Mapping[str, Any]) -> bool:
    is_old = "draft-07" in str(schema.get("$schema"))
    dialect = Draft7Validator if is_old else Draft202012Validator
    try:
        return dialect(dialect.META_SCHEMA).is_valid(schema)
    except RecursionError:
        return False
