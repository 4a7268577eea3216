"""One run of an MCP server, as its keeper and the tools see it. It needs no SDK."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from loomweb.agent.mcp.limits import CALL_SECONDS, Meter
from loomweb.agent.mcp.masking import Log, Mask
from loomweb.instructions.items import McpServer, McpTools
from loomweb.sandbox.network.passes import MOST_NOTES, Pass, sentence
from loomweb.sandbox.workspace import ToolError, Workspace

SETTLING_SECONDS = 5
STOP_POLL_SECONDS = 0.05
CALL_STOPPED = "stopped before it finished. The server was asked to cancel the call"


class Answer(NamedTuple):
    text: str
    failed: bool


class Connection:
    # Set before `said` is.
    send_call: Callable[[str, dict[str, Any]], Awaitable[Answer]]

    def __init__(self, server: McpServer, values: Mapping[str, str], workspace: Workspace) -> None:
        """`server` is as it was approved, and `values` are for its `${NAME}`s."""
        self.server, self.values, self.workspace = server, values, workspace
        self.mask = Mask(values)
        self.log, self.meter = Log(self.mask), Meter()
        self.ticket: Pass | None = None  # for the proxy
        self.said: McpTools | None = None  # its latest word on itself, approved or not
        self.was_called = False
        self.why, self.failed = "", False  # what ended it, or is ending it
        self.ending, self.outdated = asyncio.Event(), asyncio.Event()
        self.settled = asyncio.Event()  # `said` is up to date, or it is ending

    def stop(self, why: str, failed: bool = False) -> None:
        """The first reason stays. It may reach the chat, so it holds no word of the server's."""
        if not self.why:
            self.why, self.failed = self.mask.text(why), failed
        self.ending.set()
        self.settled.set()

    def whole_log(self) -> str:
        """With the hosts that it did not reach, whose names are its own words too."""
        failures = list(self.ticket.turned_back.copy().items()) if self.ticket else []
        notes = (f"[{self.mask.text(sentence(*failure))}]" for failure in failures[:MOST_NOTES])
        return "\n".join(filter(None, [self.log.text(), *notes]))

    def list_again(self) -> None:
        if not self.why:
            self.settled.clear()
            self.outdated.set()

    async def until_settled(self, seconds: float = SETTLING_SECONDS) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.settled.wait()

    async def call(self, tool: str, arguments: dict[str, Any], stopped: threading.Event) -> Answer:
        self.was_called = True
        self.meter.reset()
        calling = asyncio.ensure_future(self.answer_to(tool, arguments))
        try:
            async with asyncio.timeout(CALL_SECONDS):
                while not (calling.done() or self.why or stopped.is_set()):
                    await asyncio.wait([calling], timeout=STOP_POLL_SECONDS)
        except TimeoutError:
            self.stop(f"it did not answer a call within {CALL_SECONDS} seconds", failed=True)
        finally:
            calling.cancel()
        if calling.done() and not (self.why and calling.result().failed):
            return calling.result()
        if not self.why:
            raise ToolError(CALL_STOPPED)
        raise ToolError(
            f"the MCP server {self.server.name} has ended: {self.why}. "
            "The call may have had an effect"
        )

    async def answer_to(self, tool: str, arguments: dict[str, Any]) -> Answer:
        answer = await self.send_call(tool, arguments)
        await self.until_settled()  # the call may have changed its tools
        return answer
