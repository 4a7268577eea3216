"""Runs one command: with a time limit, in bounded memory, and leaving no child behind."""

import asyncio
import codecs
import os
import re
import signal
import time
from contextlib import suppress
from dataclasses import dataclass

from loomweb.sandbox.launching import Launch
from loomweb.sandbox.workspace import Workspace

# Stdin is a pipe from the server. When it closes, the watchdog kills the command's process group.
WATCHDOG = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'
TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")
CHUNK = 256 * 1024
STOP_POLL_SECONDS = 0.05
TIMED_OUT, STOPPED = 124, 130
WHY_TIMED_OUT, WHY_STOPPED = " (timed out after ", " (stopped before it finished)"


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    why: str = ""


class BothEnds:
    """The start and the end of a stream of any length."""

    def __init__(self, room: int) -> None:
        self.half = room // 2
        self.start = self.end = b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        wanted = self.half - len(self.start)
        self.start += chunk[:wanted]
        self.end = (self.end + chunk[wanted:])[-self.half :]

    def text(self) -> str:
        cut = self.size - len(self.start) - len(self.end)
        gap = f"\n[… {cut:,} bytes cut …]\n".encode() if cut else b""
        return TERMINAL_CODES.sub(
            "", (self.start + gap + self.end).decode(errors="replace")
        ).rstrip()


async def run(launch: Launch, command: str, seconds: float, workspace: Workspace) -> Ended:
    """A stop comes through `workspace.stopped`, so that the output so far is still given."""
    loop, kept = asyncio.get_running_loop(), BothEnds(workspace.room)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    (lifeline, holding), (output, writing) = os.pipe(), os.pipe()
    os.set_blocking(output, False)

    def read() -> bool:
        try:
            chunk = os.read(output, CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            loop.remove_reader(output)
        kept.add(chunk)
        workspace.show(TERMINAL_CODES.sub("", decoder.decode(chunk[-8192:])))
        return bool(chunk)

    try:
        try:
            process = await asyncio.create_subprocess_exec(
                *["/bin/sh", "-c", WATCHDOG, "sh", *launch.prefix, launch.shell, "-c", command],
                stdin=lifeline,
                stdout=writing,
                stderr=writing,
                cwd=launch.folder,
                env=launch.environment,
                start_new_session=True,
            )
        except OSError as error:
            return Ended(126, f"the command could not start: {error.strerror}")
        finally:
            os.close(lifeline)
            os.close(writing)
        loop.add_reader(output, read)
        status, why = await wait(process, seconds, workspace)
        for _ in range(16):  # what is in the pipe; a child that escaped could write for ever
            if not read():
                break
        return Ended(status, kept.text(), why)
    finally:
        loop.remove_reader(output)
        os.close(output)
        os.close(holding)


async def wait(
    process: asyncio.subprocess.Process, seconds: float, workspace: Workspace
) -> tuple[int, str]:
    exited, deadline = asyncio.ensure_future(process.wait()), time.monotonic() + seconds
    try:
        while not (await asyncio.wait([exited], timeout=STOP_POLL_SECONDS))[0]:
            if workspace.stopped.is_set():
                return STOPPED, WHY_STOPPED
            if time.monotonic() > deadline:
                return TIMED_OUT, f"{WHY_TIMED_OUT}{seconds:g} s)"
        status = exited.result()
        return 128 - status if status < 0 else status, ""
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await exited
