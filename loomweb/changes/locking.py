"""Waits for a lock in a way that Stop can end."""

import fcntl
import math
import time
from contextlib import AbstractContextManager
from typing import IO

from filelock import BaseFileLock, Timeout

from loomweb.sandbox.stopping import LOOK_SECONDS, raise_if_stopped


def acquired(lock: BaseFileLock, seconds: float = math.inf) -> AbstractContextManager[object]:
    """Raises `Timeout` once the seconds have passed."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return lock.acquire(LOOK_SECONDS)
        except Timeout:
            raise_if_stopped()
            if time.monotonic() > deadline:
                raise


def share(file: IO[str]) -> None:
    """Takes its lock beside other readers, until the file is closed."""
    while True:
        try:
            return fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise_if_stopped()
            time.sleep(LOOK_SECONDS)
