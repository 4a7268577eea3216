"""One `lstat` of each file: which files a snapshot keeps, and whether any has changed."""

import os
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter
from pathlib import Path

from loomweb.changes.ignoring import (
    Grounds,
    beside,
    folders_of,
    ignored_among,
    rules_for,
    visible_files,
)
from loomweb.changes.unkept import status_of
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.stopping import raise_if_stopped
from loomweb.sandbox.workspace import ToolError

LARGEST_FILE = 8 * 1024 * 1024
# Some disks keep times in steps of two seconds, and a second change within a step leaves no trace.
SETTLING_NANOSECONDS = 3 * 10**9
BATCH = 2000  # files between two looks for a stop
MOST_BARE_FOLDERS = 2000
REMEMBERED_FILES = 300_000  # over all projects, at some 250 bytes each

# No program can set a ctime, and each change to a file or to a folder's names moves it.
Stamp = tuple[int, int, int, int, int]
stamp_from = attrgetter("st_ctime_ns", "st_mode", "st_size", "st_mtime_ns", "st_ino")
MISSING: Stamp = 0, 0, 0, 0, 0


@dataclass(frozen=True)
class Look:
    files: set[str]  # those that are kept
    modes: dict[str, int]  # their permissions, and their folders'
    size: int
    outermost: list[str]  # of what is not kept
    grounds: Grounds
    # While these paths' stamps and the rules stay the same, a new look would find the same.
    witnesses: Sequence[str] = ()
    digest: int | None = None  # of their stamps


def look_at(reach: Reach, last: Look | None) -> Look:
    """Gives `last` itself if nothing has changed since."""
    root, settled = reach.top, time.time_ns() - SETTLING_NANOSECONDS
    known: dict[str, Stamp] = {}
    if last and last.witnesses:
        stamps = stamps_of(root, last.witnesses)
        is_same = hash(tuple(stamps)) == last.digest
        if is_same and all(rules_for(at, reach) == old for at, old in last.grounds.rules.items()):
            return last
        known = dict(zip(last.witnesses, stamps, strict=True))

    def stamped(paths: Sequence[str]) -> list[Stamp]:
        new = [path for path in paths if known.get(path, MISSING) is MISSING]
        known.update(zip(new, stamps_of(root, new), strict=True))
        return [known[path] for path in paths]

    visible = sorted(visible_files(root, reach, grounds=(grounds := Grounds())))
    look = kept_of(visible, stamps := stamped(visible), grounds, reach)
    is_settled = max(stamps, default=MISSING)[0] < settled
    if not (is_settled and (more := deciding(look, visible, reach))):
        return look
    stamps += stamped(more)
    if max(stamps)[0] >= settled:
        return look
    return replace(look, witnesses=[*visible, *more], digest=hash(tuple(stamps)))


def kept_of(visible: list[str], stamps: list[Stamp], grounds: Grounds, reach: Reach) -> Look:
    root, modes, size = reach.top, dict[str, int](), 0
    hidden = reach.out_of_reach.among(root, visible)
    for path, (_, mode, length, _, _) in zip(visible, stamps, strict=True):
        if len(modes) % BATCH == 0:
            raise_if_stopped()
        if not mode or length > LARGEST_FILE or path in hidden:
            continue
        if stat.S_ISLNK(mode) or os.access(f"{root}/{path}", os.R_OK):
            modes[path] = stat.S_IMODE(mode)
            size += length
    for folder in folders_of(files := set(modes)):
        if found := status_of(root, folder):
            modes[folder] = stat.S_IMODE(found.st_mode)
    return Look(files, modes, size, beside(files, root), grounds)


def deciding(look: Look, visible: list[str], reach: Reach) -> list[str]:
    """The paths through which the list of files could change. Empty if there are too many."""
    bare = list(islice(bare_folders(look, reach), MOST_BARE_FOLDERS + 1))
    if len(bare) > MOST_BARE_FOLDERS:
        return []
    folders = [*sorted(folder[:-1] for folder in folders_of(visible)), *bare]
    inner = (folder + name for folder in folders for name in ("", "/.gitignore", "/.git"))
    return [".", ".gitignore", *inner, *look.grounds.paths]


def bare_folders(look: Look, reach: Reach) -> Iterator[str]:
    """Those that hold no kept file, but in which git might show a new one."""
    root, repositories = reach.top, look.grounds.rules
    if not (folders := [root / path for path in look.outermost if path.endswith("/")]):
        return
    rules, inner = repositories[root], repositories.keys() - {root}
    ignored: set[Path] = set()
    with suppress(ToolError):  # git gives up if a folder has just become a link
        ignored = ignored_among(folders if root == rules.top else [root, *folders], rules, reach)
    holding_inner = {folder for start in inner for folder in (start, *start.parents)}
    for folder in folders:
        has_own_rules = folder in holding_inner or not inner.isdisjoint(folder.parents)
        if root in ignored or has_own_rules or folder not in ignored:
            for place, below, _ in os.walk(folder):
                raise_if_stopped()
                yield from (f"{place}/{name}" for name in below)
            yield str(folder)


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


class LastLooks:
    """What each snapshot index was last filled from. It counts only while the index is as left."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.by_index: dict[Path, tuple[object, Look]] = {}

    def take_out(self, index: Path, terms: object) -> Look | None:
        with self.lock:
            held, look = self.by_index.pop(index, (None, None))
        return look if look and held == (terms, stamps_of(index.parent, [index.name])) else None

    def put(self, index: Path, terms: object, look: Look) -> None:
        if not look.witnesses:
            return
        held = terms, stamps_of(index.parent, [index.name])
        with self.lock:
            self.by_index[index] = held, look
            while sum(len(each.witnesses) for _, each in self.by_index.values()) > REMEMBERED_FILES:
                del self.by_index[next(iter(self.by_index))]


last_looks = LastLooks()
