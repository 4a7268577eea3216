"""Runs a git that may take long: with a time limit, its progress, and files for large data."""

import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from loomweb.base.text import storable
from loomweb.changes.confined_git import GitFailed
from loomweb.sandbox.stopping import raise_if_stopped

SECONDS = 1800
KEPT_BYTES = 16 * 1024  # of what git and the remote say
PROGRESS = re.compile(r"(?:remote: )?([A-Z][a-z]+ [a-z]+): +(\d+)%")

Report = Callable[[str, int], None]  # a step's name, and its percentage


class TookTooLong(GitFailed):
    pass


def run(
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
    *,
    input: bytes | Path = b"",
    output: Path | None = None,
    seconds: float = SECONDS,
    report: Report | None = None,
    descriptors: Sequence[int] = (),
) -> tuple[str, str]:
    """What it printed, unless that went to `output`, and what it said beside that."""
    raise_if_stopped()
    with ExitStack() as files:
        if output:
            printed: IO[bytes] = files.enter_context(output.open("wb"))
        else:
            printed = files.enter_context(tempfile.TemporaryFile())
        if isinstance(input, Path):
            given: IO[bytes] = files.enter_context(input.open("rb"))
        else:
            given = files.enter_context(tempfile.TemporaryFile())
            given.write(input)
            given.seek(0)
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=variables,
                stdin=given,
                stdout=printed,
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                start_new_session=True,  # with no terminal, nothing can ask for a password
            )
        except OSError as error:
            raise GitFailed(f"cannot run {command[0]}: {error.strerror}") from error
        with process:
            try:
                said = listen(process, seconds, report)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        printed.seek(0)
        text = "" if output else printed.read().decode(errors="replace")
    if process.returncode:
        raise GitFailed(said or "git failed", process.returncode)
    return text, said


def listen(process: "subprocess.Popen[bytes]", seconds: float, report: Report | None) -> str:
    assert process.stderr
    deadline, said = time.monotonic() + seconds, b""
    with selectors.DefaultSelector() as selector:
        selector.register(process.stderr, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            has_ended = process.poll() is not None
            if not has_ended:
                raise_if_stopped()
            if not selector.select(0 if has_ended else 0.2):
                if has_ended:  # a shared ssh connection may keep the pipe open
                    break
            elif more := os.read(process.stderr.fileno(), KEPT_BYTES):
                said = (said + more)[-KEPT_BYTES:]
                if report and (steps := PROGRESS.findall(more.decode(errors="replace"))):
                    report(steps[-1][0], min(int(steps[-1][1][:3]), 100))
            else:
                break
    try:
        process.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        raise TookTooLong(f"git was stopped after {seconds:,g} seconds") from None
    lines = storable(said.decode(errors="replace")).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip() and not PROGRESS.match(line))
