"""Reads a directory, and records enough to tell later whether anything there has changed."""

import os
import stat
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from loomweb.base.nofollow import open_file, require_regular

T = TypeVar("T")

# A file system's clock may tick this slowly, so a second edit can keep a fresh file's times.
SETTLING_NS = 2_100_000_000


class Unusable(Exception):
    """An item cannot be read. The text says why, as the end of a sentence about that item."""


class Stamp(NamedTuple):
    mode: int
    size: int
    changed: int  # ctime, which no program can set back
    modified: int
    inode: int
    device: int


def stamp_of(path: str) -> tuple[int, ...] | None:
    try:
        s = os.lstat(path)
    except OSError:
        return None
    return s.st_mode, s.st_size, s.st_ctime_ns, s.st_mtime_ns, s.st_ino, s.st_dev


def spelling_in(folder: str, name: str) -> str | None:
    """The entry of that name in any letter case; the exact spelling wins."""
    if os.path.lexists(os.path.join(folder, name)):
        return name
    try:
        return min((n for n in os.listdir(folder) if n.lower() == name.lower()), default=None)
    except OSError:
        return None


class DiskRecord:
    """Links are followed only where `allowed` holds of their target."""

    def __init__(self, allowed: Callable[[Path], bool]) -> None:
        self.allowed = allowed
        self.linked: set[Path] = set()  # every link that was met, and where it leads
        self.seen: list[tuple[Callable[..., Any], tuple[str, ...], Any]] = []
        self.stamps: dict[str, tuple[int, ...] | None] = {}
        self.listed: set[str] = set()  # the folders whose every entry matters
        self.parts: list[DiskRecord] = []  # of items, each of which may outlast this record
        self.settled = True
        self.started = time.time_ns()

    def still_holds(self) -> bool:
        return (
            self.settled
            and all(stamp_of(path) == stamp for path, stamp in self.stamps.items())
            and all(ask(*about) == answer for ask, about, answer in self.seen)
            and all(part.still_holds() for part in self.parts)
        )

    def include(self, part: "DiskRecord") -> None:
        self.parts.append(part)
        self.linked |= part.linked
        self.listed |= part.listed

    def note(self, ask: Callable[..., T], *about: str) -> T:
        self.seen.append((ask, about, answer := ask(*about)))
        return answer

    def stamp(self, path: Path) -> Stamp:
        fields = stamp_of(str(path))
        self.settled &= self.stamps.setdefault(str(path), fields) == fields
        if fields is None:
            raise Unusable("it cannot be reached")
        found = Stamp(*fields)
        self.settled &= found.changed < self.started - SETTLING_NS
        return found

    def find(self, folder: Path, name: str) -> str | None:
        return self.note(spelling_in, str(folder), name)

    def follow(self, path: Path) -> Path:
        """The real path of an entry in a real folder."""
        # No entry of a listed folder can become a link without changing that folder's stamp.
        is_listed = os.path.dirname(path) in self.listed
        if not (os.path.islink(path) if is_listed else self.note(os.path.islink, str(path))):
            return path
        hop = path
        for _ in range(40):
            self.linked.add(hop)
            if not hop.is_symlink():
                break
            target = hop.parent / os.readlink(hop)
            hop = Path(os.path.realpath(target.parent), target.name)
        real = Path(self.note(os.path.realpath, str(path)))
        self.linked.add(real)
        if not self.allowed(real):
            raise Unusable("it is a link that leaves the project")
        if not self.note(os.path.exists, str(path)):
            raise Unusable("it is a link that leads nowhere")
        return real

    def names(self, folder: Path) -> list[str]:
        self.stamp(folder)
        names = sorted(os.listdir(folder))
        self.listed.add(str(folder))
        return names

    def read(self, path: Path, room: int) -> tuple[bytes, bool] | None:
        """The bytes and the executable bit, or None if there are more than `room` bytes."""
        found = self.stamp(path)
        require_regular(found.mode)
        if found.size > room:
            return None
        with open_file(path) as file:
            content = file.read(found.size + 1)
        if len(content) != found.size:
            self.settled = False
            raise Unusable("it changed while it was read")
        return content, bool(found.mode & stat.S_IXUSR)
