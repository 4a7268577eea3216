"""Runs one command: with a time limit, in bounded memory, and leaving no child behind."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from loomweb.sandbox import stragglers
from loomweb.sandbox.jobs import Running
from loomweb.sandbox.launching import Launch
from loomweb.sandbox.terminal import Tail, Terminal
from loomweb.sandbox.workspace import Workspace

# Stdin is a pipe from the server. When it closes, the watchdog kills the command's process group.
WATCHDOG = 'exec 3<&0; (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'
CHUNK = 4096  # small, since other chats wait while its codes are obeyed
LARGEST_PIPE = 1 << 20
LIVE_CHARACTERS = 8000
STOP_POLL_SECONDS = 0.05
TIMED_OUT, STOPPED = 124, 130
WHY_TIMED_OUT, WHY_STOPPED = " (timed out after ", " (stopped before it finished)"


@dataclass(frozen=True)
class Ended:
    status: int
    output: str
    why: str = ""
    left_running: bool = False  # a process of its own, which is now ended


class Showing:
    """Passes a terminal's output on, live."""

    def __init__(self, terminal: Terminal, workspace: Workspace) -> None:
        self.terminal, self.workspace = terminal, workspace
        self.shown, self.was_redrawn = Tail(), False

    def update(self) -> None:
        if (tail := self.terminal.tail(LIVE_CHARACTERS)) == self.shown:
            return
        change, self.shown = tail.since(self.shown), tail
        self.was_redrawn |= bool(change.replaces)
        if self.was_redrawn:
            self.workspace.redraw(tail.text)
        # `show` can only add, so what was redrawn comes again.
        again = "\n" if "\n" in change.replaces else "\r" if change.replaces else ""
        self.workspace.show(again + change.text)


async def run(
    launch: Launch, command: str, seconds: float, workspace: Workspace, job: Running | None = None
) -> Ended:
    """A stop comes through `workspace.stopped`, so that the output so far is still given."""
    loop, terminal = asyncio.get_running_loop(), job.terminal if job else Terminal(workspace.room)
    show: Callable[[], None] = (lambda: None) if job else Showing(terminal, workspace).update
    words = stragglers.shell_words(launch, command, is_job=job is not None)
    recent, left_running = b"", False
    (lifeline, holding), (output, writing) = os.pipe(), os.pipe()
    os.set_blocking(output, False)

    def read() -> bool:
        nonlocal recent, left_running
        try:
            chunk = os.read(output, CHUNK)
        except BlockingIOError:
            return False
        if not chunk:
            loop.remove_reader(output)
        terminal.feed(chunk)
        recent = recent[-len(stragglers.MARK) :] + chunk
        left_running |= stragglers.MARK in recent
        return bool(chunk)

    try:
        try:
            process = await asyncio.create_subprocess_exec(
                *["/bin/sh", "-c", WATCHDOG, "sh", *launch.prefix, *words],
                stdin=lifeline,
                stdout=writing,
                stderr=writing,
                cwd=launch.folder,
                env=launch.environment,
                start_new_session=True,
            )
        except OSError as error:
            terminal.feed(f"the command could not start: {error.strerror}".encode())
            return Ended(126, terminal.finish())
        finally:
            os.close(lifeline)
            os.close(writing)
        loop.add_reader(output, read)
        status, why = await wait(process, seconds, workspace, show)
        for _ in range(LARGEST_PIPE // CHUNK):  # a child that escaped could write for ever
            if not read():
                break
            await asyncio.sleep(0)
        show()
        return Ended(status, terminal.finish(), why, left_running)
    finally:
        loop.remove_reader(output)
        os.close(output)
        os.close(holding)


async def wait(
    process: asyncio.subprocess.Process,
    seconds: float,
    workspace: Workspace,
    tick: Callable[[], None],
) -> tuple[int, str]:
    exited, deadline = asyncio.ensure_future(process.wait()), time.monotonic() + seconds
    try:
        while not (await asyncio.wait([exited], timeout=STOP_POLL_SECONDS))[0]:
            tick()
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
