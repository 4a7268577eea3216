"""All that the agent is given for a turn. It knows nothing else of the server."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from loomweb.agent.changes import ChangedPaths
from loomweb.agent.events import Event, PermissionAnswer, PermissionRequest, ToolResult
from loomweb.agent.mcp.tools import Servers
from loomweb.agent.toolbox import Tools
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.jobs import Jobs
from loomweb.sandbox.reach import Reach

# A piece of `screen` takes the place of the last one, and of all `output`.
Stream = Literal["text", "reasoning", "output", "screen"]


@dataclass(frozen=True)
class Verdict:
    effect: Literal["refuse", "ask", "run"]
    reason: str = ""  # of a refusal, for the model
    denying_rule: str = ""  # if that is the reason
    allowed_by: str = ""  # if it runs: "auto mode", "a grant" or "the rule …"
    request: PermissionRequest | None = None  # if it asks: with what the person may choose


class Host(Protocol):
    @property
    def reach(self) -> Reach: ...

    @property
    def events(self) -> Sequence[Event]:
        """The chat's log from its last `cleared` event on, with all that was emitted since."""

    @property
    def tools(self) -> Tools: ...

    @property
    def jobs(self) -> Jobs | None: ...

    @property
    def mcp(self) -> Servers | None: ...

    @property
    def effort(self) -> str:
        """How much the model should reason, as in `Request`."""

    async def instructions(self) -> Instructions:
        """The turn's instructions, less what has dropped out since. Ask before every request."""

    def command_running(self) -> AbstractAsyncContextManager[None]:
        """Enter it before a command starts, and leave it once none of its processes lives."""

    async def emit(self, *events: Event) -> None:
        """Commits the events together, then publishes them."""

    def stream(self, stream: Stream, text: str) -> None:
        """Shows a piece of the reply, or of a command's output. The next `emit` supersedes it."""

    async def take_steering(self) -> bool:
        """Logs what the person has said to this turn since it was last asked. False if nothing."""

    async def decide(self, request: PermissionRequest) -> Verdict:
        """What becomes of a gated call, as the chat stands now."""

    async def ask(self, request: PermissionRequest) -> PermissionAnswer:
        """Logs the request, unless the log holds it already, and waits for its answer."""

    async def call_starts(self, request: PermissionRequest, by: str | PermissionAnswer) -> None:
        """Commits the audit of an allowed call. If it raises, the call must not run."""

    async def call_ended(self, result: ToolResult, changed: ChangedPaths | None) -> None:
        """As `emit`, for the result of the call that has started. It audits the outcome too."""
