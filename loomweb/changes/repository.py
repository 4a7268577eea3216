"""A project's repository, read as plain data: a command may have written any byte of it."""

import os
import re
from pathlib import Path

from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.text import shortened, storable
from loomweb.sandbox.git_files import main_repository
from loomweb.sandbox.reach import Reach

INDEX_BYTES = 64 * 1024 * 1024
SMALL_BYTES = 1024 * 1024
LONGEST_PATH = 4096
STAT_BYTES = 40  # with which an entry of the index begins
HAS_MORE_FLAGS = 0x40
SHA256 = re.compile(rb"objectformat\s*=\s*sha256", re.IGNORECASE)


class Repository:
    """The innermost one that holds a folder, as far up as the chat may read. It may not exist."""

    def __init__(self, folder: Path, reach: Reach) -> None:
        self.private = reach.out_of_reach
        places = reach.checkout or reach.repository or reach.root, *reach.added
        limit = next(filter(folder.is_relative_to, places), folder)
        above = [path for path in (folder, *folder.parents) if path.is_relative_to(limit)]
        self.top = next((path for path in above if os.path.lexists(path / ".git")), limit)
        self.readable = [limit]
        self.folder = self.named_in(self.top / ".git") or self.top / ".git"
        if not (self.folder.is_relative_to(limit) or reach.team or reach.checkout):
            self.readable += main_repository(self.top)
        self.shared = self.named_in(self.folder / "commondir") or self.folder

    def read(self, path: Path, most: int = SMALL_BYTES) -> bytes:
        """Empty if it is missing, or if a link or a pointer leads where the chat may not read."""
        try:
            path = real(path)
            if self.private.cover(path) or not any(map(path.is_relative_to, self.readable)):
                return b""
            with open_file(path) as file:
                return file.read(most)
        except (OSError, ValueError):
            return b""

    def named_in(self, pointer: Path) -> Path | None:
        named = self.read(pointer, LONGEST_PATH).strip().removeprefix(b"gitdir: ")
        return real(pointer.parent / os.fsdecode(named)) if named and 0 not in named else None

    def excludes(self) -> bytes:
        return self.read(self.shared / "info/exclude")

    def head(self) -> str:
        """In words, such as "main at 1a2b3c4"; empty outside a repository."""
        commit, branch = self.read(self.folder / "HEAD", LONGEST_PATH).strip(), b"no branch"
        if commit.startswith(b"ref: refs/heads/"):
            ref = commit.removeprefix(b"ref: ")
            branch = ref.removeprefix(b"refs/heads/")
            commit = self.read(self.shared / os.fsdecode(ref), 64) or self.packed(ref)
        elif not commit:
            return ""
        at = f" at {commit[:7].decode()}" if re.match(rb"[0-9a-f]{40}", commit) else ""
        return shortened(storable(os.fsdecode(branch)), 200) + at

    def packed(self, ref: bytes) -> bytes:
        before, found, _ = self.read(self.shared / "packed-refs", INDEX_BYTES).partition(
            b" %s\n" % ref
        )
        return before.rpartition(b"\n")[2] if found else b""

    def tracked(self) -> list[str]:
        """Relative to `top`, as the index claims them."""
        id_bytes = 32 if SHA256.search(self.read(self.shared / "config")) else 20
        paths, rest = index_entries(self.read(self.folder / "index", INDEX_BYTES), id_bytes)
        if rest.startswith(b"link"):  # a split index keeps most of its entries in a second file
            shared = self.folder / f"sharedindex.{rest[8 : 8 + id_bytes].hex()}"
            paths += index_entries(self.read(shared, INDEX_BYTES), id_bytes)[0]
        return os.fsdecode(b"\0".join(paths)).split("\0") if paths else []


def index_entries(index: bytes, id_bytes: int) -> tuple[list[bytes], bytes]:
    """The paths, and the extensions that follow them. gitformat-index(5) has the format."""
    if not index.startswith(b"DIRC"):
        return [], b""
    version, count = int.from_bytes(index[4:8]), int.from_bytes(index[8:12])
    paths, path, at, room = list[bytes](), b"", 12, INDEX_BYTES
    try:
        for _ in range(count):
            flags = at + STAT_BYTES + id_bytes
            name = flags + (4 if index[flags] & HAS_MORE_FLAGS else 2)
            if version == 4:  # a number says how much of the path before is dropped
                dropped = index[name] & 127
                while index[name] & 128 and dropped <= LONGEST_PATH:
                    name += 1
                    dropped = (dropped + 1) << 7 | index[name] & 127
                end = index.index(0, name + 1)
                path, at = path[: len(path) - dropped] + index[name + 1 : end], end + 1
            else:
                end = index.index(0, name)
                path, at = index[name:end], end + 8 - (end - at) % 8
            if (room := room - len(path)) < 0:
                return paths, b""
            paths.append(path)
    except (IndexError, ValueError):
        return paths, b""
    return paths, index[at:]
