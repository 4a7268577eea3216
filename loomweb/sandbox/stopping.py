"""Lets Stop end work in a thread, and the programs that this work runs."""

import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from loomweb.sandbox.workspace import ToolError

LOOK_SECONDS = 0.05
TIDYING_SECONDS = 5  # from SIGTERM to SIGKILL
ENDS_WHEN_TOLD = '(read _ <"$0" && kill $$) >/dev/null 2>&1 & exec "$@"'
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


class Lifeline:
    """Carries a SIGTERM to a program in a sandbox, where a signal from outside would kill all."""

    def __init__(self) -> None:
        self.inside, self.outside = os.pipe()

    def around(self, *words: str) -> list[str]:
        return ["/bin/sh", "-c", ENDS_WHEN_TOLD, f"/dev/fd/{self.inside}", *words]

    def pull(self) -> None:
        os.write(self.outside, b"\n")

    def close(self) -> None:
        os.close(self.inside)
        os.close(self.outside)


def run_child(
    command: Sequence[str],
    input: bytes,
    seconds: float,
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    lifeline: Lifeline | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run` with its output captured, but a stop ends the program."""
    raise_if_stopped()
    pipe, ended = subprocess.PIPE, threading.Event()

    def end_on(stopped: threading.Event) -> None:
        while not stopped.is_set():
            if ended.wait(LOOK_SECONDS):
                return
        if lifeline:
            lifeline.pull()
            ended.wait(TIDYING_SECONDS)
        child.kill()

    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        pass_fds=[lifeline.inside] if lifeline else [],
    ) as child:
        stopped = heeded.get()
        watcher = threading.Thread(target=end_on, args=(stopped,), daemon=True)
        try:
            if stopped:
                watcher.start()
            output, errors = child.communicate(input, seconds)
        finally:
            ended.set()
            child.kill()
            if watcher.is_alive():
                watcher.join()  # the lifeline may be closed next
    raise_if_stopped()
    return subprocess.CompletedProcess(command, child.returncode, output, errors)
