"""What the tools need of background jobs: commands that outlive their call."""

import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from loomweb.sandbox.reach import Reach
from loomweb.sandbox.terminal import Terminal

KEPT_CHARACTERS = 30_000


@dataclass
class Running:
    """Shared by a job's command and whoever keeps the job."""

    terminal: Terminal = field(default_factory=lambda: Terminal(KEPT_CHARACTERS))
    stopped: threading.Event = field(default_factory=threading.Event)
    why: str = ""
    notes: Callable[[], list[str]] = list  # what should not wait for its end

    def stop(self, why: str) -> None:
        self.why = self.why or why
        self.stopped.set()


@dataclass(frozen=True)
class Outcome:
    status: int | None = None  # None if it is not known
    notes: str = ""
    reached: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()


Work = Callable[[Running], Awaitable[Outcome]]


class Jobs(Protocol):
    """One chat's. Each text is for the model, and a refusal is a `ToolError`."""

    @property
    def has_had_one(self) -> bool: ...

    async def start(self, command: str, work: Work, reach: Reach) -> int:
        """Gives the job's number."""

    async def read(self, number: int, room: int) -> str:
        """How the job stands, and its output since the last read."""

    async def stop(self, number: int, room: int) -> str: ...

    async def tell_of_ends(self) -> None:
        """Logs each end that the model has not heard of. Call it only while no call is open."""
