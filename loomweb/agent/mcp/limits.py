"""What one MCP server may cost. docs/limits.md states these."""

import time

START_SECONDS = 120  # `npx` may have to download it first
LIST_SECONDS = 30
CALL_SECONDS = 120
MESSAGE_BYTES = 8 << 20
PAGES, TOOLS, DEFINITION_BYTES = 100, 1000, 1 << 20
CHANGES = 20  # of its tools, while it runs
LOG_CHARACTERS = 8000
FLOOD_SECONDS, FLOOD_BYTES, FLOOD_LINES = 10, 16 << 20, 10_000

NO_START = f"it did not answer within {START_SECONDS} seconds of its start"
TOO_LARGE = f"it sent a message of more than {MESSAGE_BYTES >> 20} MiB"
FLOODED = (
    f"it sent more than {FLOOD_BYTES >> 20} MiB or {FLOOD_LINES:,} lines in {FLOOD_SECONDS} seconds"
)


class Fault(Exception):
    """Why a server cannot go on, in Loomweb's words alone: the server's may be unreviewed."""


class Meter:
    """Counts all that a server sends, its log included."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.since, self.size, self.lines = time.monotonic(), 0, 0

    def count(self, size: int, lines: int) -> None:
        if time.monotonic() - self.since > FLOOD_SECONDS:
            self.reset()
        self.size, self.lines = self.size + size, self.lines + lines
        if self.size > FLOOD_BYTES or self.lines > FLOOD_LINES:
            raise Fault(FLOODED)
