"""Runs Loomweb's own code in a process of its own.

A thread is not enough for huge input: parsing, decoding or joining it holds the interpreter's lock.
"""

import pickle
import sys
from collections.abc import Callable
from subprocess import TimeoutExpired
from typing import TypeVar, cast

from loomweb.sandbox.stopping import run_child
from loomweb.sandbox.workspace import ToolError

T = TypeVar("T")
HUGE = 4 * 1024 * 1024  # below it, starting a process costs more than the work
SECONDS = 120
CALL = "import pickle; call = pickle.load(sys.stdin.buffer); pickle.dump(call(), sys.stdout.buffer)"


def python_running(code: str) -> list[str]:
    """The child imports from where the server does, and from nowhere else."""
    python = sys.executable, "-P", "-S", "-X", f"utf8={sys.flags.utf8_mode}"
    return [*python, "-c", f"import sys; sys.path = sys.argv[1:]; {code}", *map(str, sys.path)]


def apart_if_huge(size: int, work: Callable[[], T]) -> T:
    """`work` is a `partial` of a function that needs no settings, and gives a small answer."""
    if size < HUGE:
        return work()
    try:
        done = run_child(python_running(CALL), pickle.dumps(work), SECONDS)
    except TimeoutExpired as error:
        raise ToolError(f"reading {size >> 20} MiB took over {SECONDS} seconds") from error
    if done.returncode:
        raise ToolError(f"reading {size >> 20} MiB failed with status {done.returncode}")
    return cast(T, pickle.loads(done.stdout))
