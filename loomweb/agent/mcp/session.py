"""Speaks the protocol with one server, through the official SDK."""

import asyncio
import json
from functools import partial
from typing import Any

from mcp import ClientSession, MCPError, types

from loomweb import __version__
from loomweb.agent.mcp.connection import Answer, Connection
from loomweb.agent.mcp.limits import CHANGES, NO_START, START_SECONDS, Fault
from loomweb.agent.mcp.listing import tools_of
from loomweb.agent.mcp.over_http import over_http
from loomweb.agent.mcp.over_stdio import over_stdio
from loomweb.base.errors import BadInput
from loomweb.instructions.items import McpServer
from loomweb.instructions.mcp_tools import tools_item
from loomweb.sandbox.network.wire import first_of

PAUSE_SECONDS = 0.1  # between two readings of its tools


async def converse(server: McpServer, connection: Connection) -> None:
    """Until the connection ends. `server` has its secrets filled in."""

    async def hear(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            connection.list_again()
        elif isinstance(message, types.LoggingMessageNotification):
            connection.log.add(f"{message.params.level}: {message.params.data}\n".encode())

    async def until_ending() -> None:
        await connection.ending.wait()

    async with (
        (over_http if server.url else over_stdio)(server, connection) as (incoming, outgoing),
        ClientSession(
            incoming,
            outgoing,
            message_handler=hear,
            client_info=types.Implementation(name="loomweb", version=__version__),
            validate_tool_results=False,  # it would run the server's own patterns in this process
        ) as session,
    ):
        await first_of(follow(session, connection), until_ending())


async def follow(session: ClientSession, connection: Connection) -> None:
    try:
        async with asyncio.timeout(START_SECONDS):
            await session.initialize()
        await keep_listing(session, connection)
    except TimeoutError:
        connection.stop(NO_START, failed=True)
    except (Fault, BadInput) as fault:
        connection.stop(str(fault), failed=True)
    except (MCPError, ValueError, RuntimeError) as error:
        if not connection.why:
            connection.log.note(words_of(error))
        connection.stop("it did not answer as an MCP server should", failed=True)


async def keep_listing(session: ClientSession, connection: Connection) -> None:
    instructions, changes = connection.mask.text(session.instructions or ""), 0
    while True:
        connection.outdated.clear()
        tools = await tools_of(session, connection)
        said = tools_item(connection.server, instructions, list(tools.values()))
        changes += bool(connection.said and connection.said.digest != said.digest)
        if changes > CHANGES:
            raise Fault(f"it changed its tools more than {CHANGES} times")
        names = {tool.name: known_as for known_as, tool in tools.items()}
        connection.send_call = partial(answer_to, session, connection, names)
        connection.said = said
        if not connection.outdated.is_set():
            connection.settled.set()
        await connection.outdated.wait()
        await asyncio.sleep(PAUSE_SECONDS)


async def answer_to(
    session: ClientSession,
    connection: Connection,
    names: dict[str, str],
    tool: str,
    arguments: dict[str, Any],
) -> Answer:
    try:
        result = await session.call_tool(names[tool], arguments)
    except (MCPError, ValueError, RuntimeError) as error:
        return Answer(connection.mask.text(f"error: {words_of(error)}"), failed=True)
    texts = list(map(text_of, result.content))
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return Answer(connection.mask.text("\n".join(texts)) or "[no content]", result.is_error)


def words_of(error: Exception) -> str:
    """A validation error quotes its input cut short, where no mask would find a secret."""
    return "its answer does not fit the protocol" if isinstance(error, ValueError) else str(error)


def text_of(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource():
            return f"[{block.resource.uri}: binary, not shown]"
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
        case _:
            return f"[{block.mime_type}, not shown]"
