"""An MCP server's approved definitions, as tools of the agent."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import RootModel

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.tool import Output, Preview, Tool
from loomweb.instructions.items import McpTool, McpTools
from loomweb.sandbox.workspace import ToolError, Workspace

PREFIX = "mcp__"
LONGEST_NAME = 64
# With no double or last underscore in a server's name, a whole name can be read in only one way.
PLAIN_SERVER = re.compile(r"(_?[A-Za-z0-9-])+")
UNFIT = re.compile(r"[^A-Za-z0-9_-]")
# Some model servers refuse a request whose schema has one of these at its top.
NOT_AT_THE_TOP = {"$schema", "anyOf", "oneOf", "allOf", "not", "enum"}

Arguments = RootModel[dict[str, Any]]  # the server checks them


@dataclass(frozen=True)
class Usable:
    """A running server, with what it says of itself. Both are approved."""

    connection: Connection
    said: McpTools
    digests: tuple[str, ...]  # none for the user's own


class Servers(Protocol):
    """One chat's."""

    async def usable(self) -> Sequence[Usable]:
        """As they stand now. Ask before every request and every call."""

    async def tell_of_faults(self) -> None:
        """Logs why a server cannot be used. Call it only while no call is open."""


def name_for(server: str, tool: str) -> str:
    """Every protocol takes it. Where it had to be changed, a hash keeps it apart from others."""
    name = f"{PREFIX}{server}__{tool}"
    if PLAIN_SERVER.fullmatch(server) and len(name) <= LONGEST_NAME and not UNFIT.search(name):
        return name
    mark = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{UNFIT.sub('_', f'{PREFIX}{server[:24]}__{tool}')[: LONGEST_NAME - 9]}_{mark}"


def tool_for(definition: McpTool, usable: Usable, servers: Servers) -> Tool[Arguments, Output]:
    connection, server = usable.connection, usable.connection.server
    name = name_for(server.name, definition.name)

    def preview(arguments: Arguments, workspace: Workspace) -> Preview:
        return Preview(
            summary=f"Use {definition.name} of the MCP server {server.name}",
            command=json.dumps(arguments.root, indent=2, ensure_ascii=False),
            cautions=("The arguments go to a server outside the sandbox.",) if server.url else (),
            basis=usable.said.digest,
            grant=f"{name} {usable.said.digest}",  # which covers the server's digest too
            sandboxed=not server.url,
        )

    async def run(arguments: Arguments, workspace: Workspace) -> Output:
        if usable not in await servers.usable():  # the request may have waited for long
            why = connection.why or "its tools have changed, or are no longer approved"
            raise ToolError(f"not run, since the MCP server {server.name} dropped out: {why}")
        text, failed = await connection.call(definition.name, arguments.root, workspace.stopped)
        if (more := len(text) - workspace.room) > 0:
            text = f"{text[: workspace.room]}\n[… {more:,} characters cut …]"
        return Output(text=text, failed=failed, digests=usable.digests, unwatched=True)

    given = {k: v for k, v in definition.parameters.items() if k not in NOT_AT_THE_TOP}
    return Tool(
        name,
        definition.description,
        Arguments,
        run,
        preview=preview,
        parameters={"properties": {}} | given | {"type": "object"},
    )
