"""What `lstat` says of a path, to tell later that it has not changed."""

import os
import time
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from loomweb.sandbox.stopping import raise_if_stopped

# Some disks keep times in steps of two seconds, and a second change within a step leaves no trace.
SETTLING_NANOSECONDS = 3 * 10**9
BATCH = 2000  # files between two looks for a stop

# No program can set a ctime, and each change to a file or to a folder's names moves it.
Stamp = tuple[int, int, int, int, int]
stamp_from = attrgetter("st_ctime_ns", "st_mode", "st_size", "st_mtime_ns", "st_ino")
MISSING: Stamp = 0, 0, 0, 0, 0


def settled_before() -> int:
    """Any change from now on gives another stamp to a path whose ctime is before this."""
    return time.time_ns() - SETTLING_NANOSECONDS


def stamps_of(root: Path, paths: Sequence[str]) -> list[Stamp]:
    stamps: list[Stamp] = []
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for start in range(0, len(paths), BATCH):
            raise_if_stopped()
            for path in paths[start : start + BATCH]:
                try:
                    stamps.append(stamp_from(os.lstat(path, dir_fd=folder)))
                except (OSError, ValueError):
                    stamps.append(MISSING)
    finally:
        os.close(folder)
    return stamps
