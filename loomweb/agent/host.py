"""All that the agent is given for a turn. It knows nothing else of the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from loomweb.agent.events import Event, PermissionAnswer, PermissionRequest
from loomweb.instructions.approved import Instructions

Stream = Literal["text", "reasoning", "output"]


@dataclass(frozen=True)
class Reach:
    """The paths that a chat's tools may and may not touch. All are absolute and real."""

    root: Path
    snapshots: Path  # where the agent keeps what /undo needs
    added: tuple[Path, ...] = ()  # from /add-dir: readable, never writable
    private: tuple[Path, ...] = ()  # the server's own folders, and other people's projects
    toolchains: tuple[Path, ...] = ()  # shown read-only in the sandbox
    author: str = "loom"  # for commits, where git knows no name
    team: bool = False
    unsandboxed: bool = True  # whether `bash` may run where no sandbox works


class Host(Protocol):
    @property
    def reach(self) -> Reach: ...

    @property
    def events(self) -> Sequence[Event]:
        """The chat's log from its last `cleared` event on, with all that was emitted since."""

    @property
    def output_schema(self) -> Mapping[str, Any] | None:
        """A JSON Schema for the `submit_result` tool, which exists only if there is one."""

    @property
    def effort(self) -> str:
        """How much the model should reason, as in `Request`."""

    async def instructions(self) -> Instructions:
        """The turn's instructions, less what was withdrawn since. Ask before every request."""

    async def emit(self, *events: Event) -> None:
        """Commits the events together, then publishes them."""

    def stream(self, stream: Stream, text: str) -> None:
        """Shows a piece of the reply, or of a command's output. The next `emit` supersedes it."""

    async def read_only(self) -> bool: ...

    async def granted(self, tool: str) -> bool:
        """Whether an earlier `chat` answer for this tool, or a request's `grant`, still stands."""

    async def ask(self, request: PermissionRequest) -> PermissionAnswer:
        """Logs the request, unless the log holds it already, and waits for its answer."""
