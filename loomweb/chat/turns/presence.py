"""Tells whether the process behind a runner's token still lives.

Each holds a lock on a file of its own, which the system lets go of however the process ends.
"""

import secrets
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout


def lock_of(process: str) -> FileLock:
    return FileLock(Path(settings.DATA, "processes", process), thread_local=False)


@cache
def this_process() -> tuple[str, FileLock]:
    lock = lock_of(name := secrets.token_hex(8))
    lock.acquire()
    for file in Path(lock.lock_file).parent.iterdir():
        # A newer file is left alone, since its process may be about to lock it.
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - 60:
                lives(file.name)
    return name, lock


def new_token() -> str:
    return f"{this_process()[0]}:{secrets.token_hex(8)}"


def is_ours(token: str) -> bool:
    return token.startswith(f"{this_process()[0]}:")


def lives(token: str) -> bool:
    """Also removes the lock file of a process that has ended."""
    lock = lock_of(token.partition(":")[0])
    try:
        with lock.acquire(blocking=False):
            Path(lock.lock_file).unlink(missing_ok=True)
    except Timeout:
        return True
    return False
