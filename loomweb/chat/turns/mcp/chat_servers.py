"""A chat's MCP servers as one turn uses them; agent/mcp/tools.py has the protocol."""

import asyncio
from dataclasses import replace

from loomweb.agent.events import Notice
from loomweb.agent.host import Host
from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import NO_START
from loomweb.agent.mcp.tools import Usable
from loomweb.chat import limits
from loomweb.chat.models import Chat
from loomweb.chat.turns.mcp import keeping
from loomweb.chat.turns.mcp.runs import SWITCHED_OFF, Run, secrets_for
from loomweb.chat.turns.scratch import mcp_caches_of, scratch_of
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import McpServer
from loomweb.sandbox.workspace import Workspace
from loomweb.server.database import in_database

PATIENCE_SECONDS = 15  # of a turn, for the servers that it starts


class ChatServers:
    def __init__(self, chat: Chat, host: Host, opening: Instructions) -> None:
        self.chat, self.host, self.opening = chat, host, opening
        self.runs: list[Run] = []  # those that this turn wanted

    async def start(self) -> None:
        """Those that are approved, switched on and not running yet."""
        if self.chat.read_only:
            return
        servers = [s for s in self.opening.mcp_servers.values() if s.name not in self.chat.mcp_off]
        if not servers:
            return
        if servers[(most := limits.MCP_SERVERS_IN_A_CHAT) :]:
            await self.say(f"A chat runs {most} MCP servers. Switch some off to start the rest.")
        if keeper := keeping.keepers.get(self.chat.id):
            await keeper.look()
        self.runs = list(await asyncio.gather(*map(self.running, servers[:most])))

    async def running(self, server: McpServer) -> Run:
        keeper = keeping.keepers.get(self.chat.id)
        for run, task in list(keeper.held.items()) if keeper else ():
            if run.name != server.name:
                continue
            if server.url and run.connection.said:  # it may have restarted without a word
                run.connection.list_again()
                await run.connection.until_settled()
            if run.awaits_review:
                run.reported = ""  # another chat's list may have taken its place
            if not run.connection.why:
                return run
            await asyncio.wait([task])
        values = await in_database(secrets_for, self.chat, server)
        connection = Connection(server, values, self.workspace_for(server))
        run = Run(connection)
        # One that hung last time is not waited for again.
        if await asyncio.shield(keeping.start(self.chat, run)) != NO_START:
            await connection.until_settled(PATIENCE_SECONDS)
        return run

    def workspace_for(self, server: McpServer) -> Workspace:
        """Its home, caches and private network are out of reach of the chat's commands."""
        chat, own = self.chat, server.digest[:16]
        reach = replace(
            self.host.reach,
            scratch=scratch_of(chat.id) / "mcp" / own,
            caches=mcp_caches_of(chat.project_id, chat.author_id) / own,
            chat=f"{chat.id}-{own}",
        )
        return Workspace(reach, self.opening, room=0)

    async def usable(self) -> list[Usable]:
        if (keeper := keeping.keepers.get(self.chat.id)) is None:
            return []
        await keeper.look()
        return [
            Usable(run.connection, said, run.digests)
            for run in sorted(keeper.held, key=lambda run: run.name)
            if (said := run.connection.said)
            and said.digest == run.approved
            and not run.connection.why
            # Nothing begins to load in the course of a turn.
            and self.opening.approved.issuperset(run.digests)
        ]

    async def tell_of_faults(self) -> None:
        if self.runs and (keeper := keeping.keepers.get(self.chat.id)):
            await keeper.look()
        for run in self.runs:
            if fault := fault_of(run, self.opening):
                await self.say(fault)

    async def say(self, text: str) -> None:
        """Once in a chat: the sidebar has how things stand."""
        if (notice := Notice(text=text, kind="warning")) not in self.host.events:
            await self.host.emit(notice)


def fault_of(run: Run, instructions: Instructions) -> str:
    connection, server = run.connection, f"The MCP server `{run.name}`"
    if connection.why == SWITCHED_OFF:
        return ""
    if connection.why:
        tools = connection.said.digest if connection.said else ""
        is_here = run.approved or instructions.vouches_for(connection.server, tools)
        where = "in the sidebar" if is_here else "on the project's review page"
        log = f" Its log is {where}." if connection.failed and connection.whole_log() else ""
        return f"{server} is not running: {connection.why}.{log}"
    if run.awaits_review:
        return f"{server} has tools that are not approved. Review them, then send again."
    return "" if connection.said else f"{server} is still starting, so its tools join later."
