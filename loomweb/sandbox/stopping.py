"""Lets Stop end work in a thread, and the programs that this work runs."""

import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from loomweb.sandbox.workspace import ToolError

LOOK_SECONDS = 0.05
heeded: ContextVar[threading.Event | None] = ContextVar("heeded", default=None)


class Stopped(ToolError):
    def __init__(self) -> None:
        super().__init__("stopped before it finished, and nothing was changed")


@contextmanager
def stoppable(stopped: threading.Event | None) -> Iterator[None]:
    """Only for work that may be dropped at any point."""
    token = heeded.set(stopped)
    try:
        raise_if_stopped()
        yield
    finally:
        heeded.reset(token)


def to_the_end() -> AbstractContextManager[None]:
    return stoppable(None)


def raise_if_stopped() -> None:
    if (stopped := heeded.get()) and stopped.is_set():
        raise Stopped


def run_child(
    command: Sequence[str],
    input: bytes,
    seconds: float,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run` with its output captured, but a stop kills the program."""
    raise_if_stopped()
    pipe, ended = subprocess.PIPE, threading.Event()

    def kill_on(stopped: threading.Event) -> None:
        while not ended.wait(LOOK_SECONDS):
            if stopped.is_set():
                child.kill()

    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
    ) as child:
        try:
            if stopped := heeded.get():
                threading.Thread(target=kill_on, args=(stopped,), daemon=True).start()
            output, errors = child.communicate(input, seconds)
        finally:
            ended.set()
            child.kill()
    raise_if_stopped()
    return subprocess.CompletedProcess(command, child.returncode, output, errors)
