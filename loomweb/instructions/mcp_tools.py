"""What an MCP server says of itself, as an item."""

import json
from collections.abc import Sequence
from typing import Any

from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.instructions.items import File, McpServer, McpTool, McpTools
from loomweb.instructions.reading import item_digest

LIST_BYTES = 4 * 1024 * 1024
DEEPEST = 64


def tools_item(server: McpServer, instructions: str, tools: Sequence[McpTool]) -> McpTools:
    """The order of tools and of keys is no part of it. Texts are lists of lines, to diff well."""
    if any(is_too_deep(tool.parameters) for tool in tools):
        raise BadInput(f"a tool's schema is over {DEEPEST} levels deep")
    listed = [
        {
            "name": tool.name,
            "description": tool.description.split("\n"),
            "parameters": json.loads(
                json.dumps(dict(tool.parameters), sort_keys=True), parse_constant=lambda _: None
            ),
        }
        for tool in sorted(tools, key=lambda tool: tool.name)
    ]
    said = {"server": server.digest, "instructions": instructions.split("\n"), "tools": listed}
    body = storable(json.dumps(said, indent=2, ensure_ascii=False))
    if len(body.encode()) > LIST_BYTES:
        raise BadInput(f"its tool definitions are over {LIST_BYTES >> 20} MiB")
    return tools_from(server, body)


def tools_from(server: McpServer, body: str) -> McpTools:
    """Every field is read back from the text that is hashed."""
    said = json.loads(body)
    file = File(f"{server.path}/tools", f"{body}\n".encode(), origin=server.files[0].origin)
    return McpTools(
        path=file.path,
        digest=item_digest([file]),
        files=(file,),
        body=body,
        name=server.name,
        server_digest=said["server"],
        instructions="\n".join(said["instructions"]),
        tools=tuple(
            McpTool(tool["name"], "\n".join(tool["description"]), tool["parameters"])
            for tool in said["tools"]
        ),
    )


def is_too_deep(value: Any, room: int = DEEPEST) -> bool:
    if not isinstance(value, dict | list):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not room or any(is_too_deep(each, room - 1) for each in inner)
