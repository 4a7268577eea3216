"""Files that no snapshot holds, being ignored or too large.

Their marks are enough to tell that a command changed, moved or removed them.
"""

import os
import stat
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from loomweb.changes.ignoring import entries_in
from loomweb.sandbox.reach import Prefixes
from loomweb.sandbox.stopping import raise_if_stopped

MOST_MARKS = 20_000
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


class Mark(NamedTuple):
    """What stays the same when a file or a folder is renamed."""

    inode: int
    size: int
    modified: int


@dataclass(frozen=True)
class Unkept:
    """Paths are relative, and a folder's ends with a slash."""

    marks: dict[str, Mark]
    unread: set[str]  # folders past the limit, in which anything may lie
    passed: set[str]  # caches, installed packages, and what is private


def status_of(root: Path, path: str) -> os.stat_result | None:
    """None unless it is there, and is a folder exactly if the path says so."""
    try:
        found = os.lstat(f"{root}/{path.rstrip('/')}")
    except OSError:
        return None
    return found if stat.S_ISDIR(found.st_mode) == path.endswith("/") else None


def permissions_of(root: Path, path: str) -> int | None:
    found = status_of(root, path)
    return stat.S_IMODE(found.st_mode) if found else None


def mark_of(root: Path, path: str) -> Mark | None:
    if (found := status_of(root, path)) is None:
        return None
    if not path.endswith("/"):
        return Mark(found.st_ino, found.st_size, found.st_mtime_ns)
    # Installing a package changes nothing in a virtual environment's own folder.
    inner = (root / path).glob("lib/*/site-packages") if is_installed(root, path) else ()
    return Mark(found.st_ino, -1, max([found.st_mtime_ns, *(p.lstat().st_mtime_ns for p in inner)]))


def is_installed(root: Path, folder: str) -> bool:
    return f"/{folder}".endswith("/node_modules/") or os.path.lexists(f"{root}/{folder}pyvenv.cfg")


def survey(root: Path, outermost: Iterable[str], private: Prefixes) -> Unkept:
    """Breadth first, so that the limit costs only the deepest."""
    found, pending = Unkept({}, set(), set()), deque(sorted(outermost))
    while pending:
        raise_if_stopped()
        path = pending.popleft()
        if private.cover(f"{root}/{path.rstrip('/')}") or Path(path).name in CACHES:
            found.passed.add(path)
        elif mark := mark_of(root, path):
            found.marks[path] = mark
            if not path.endswith("/"):
                continue
            room = MOST_MARKS - len(found.marks) - len(pending)
            if is_installed(root, path):
                found.passed.add(path)
            elif room > 0 and len(entries := entries_in(root, path)) <= room:
                pending += entries
            else:
                found.unread.add(path)
    return found
