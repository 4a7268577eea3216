"""A project's repository, read as plain data: a command may have written any byte of it."""

import os
import re
from functools import lru_cache
from pathlib import Path

from loomweb.base.git_index import INDEX_BYTES, LONGEST_PATH, index_entries
from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.text import shortened, storable
from loomweb.sandbox.git_files import main_repository
from loomweb.sandbox.reach import Reach

SMALL_BYTES = 1024 * 1024
WORTH_REMEMBERING = range(256 * 1024, 16 * 1024 * 1024)  # bytes in an index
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

    def tracked(self) -> frozenset[str]:
        """Relative to `top`, as the index claims them."""
        id_bytes = 32 if SHA256.search(self.read(self.shared / "config")) else 20
        paths, rest = self.entries(self.folder / "index", id_bytes)
        if rest.startswith(b"link"):  # a split index keeps most of its entries in a second file
            shared = self.folder / f"sharedindex.{rest[8 : 8 + id_bytes].hex()}"
            paths |= self.entries(shared, id_bytes)[0]
        return paths

    def entries(self, file: Path, id_bytes: int) -> tuple[frozenset[str], bytes]:
        index = self.read(file, INDEX_BYTES)
        return (remembered if len(index) in WORTH_REMEMBERING else parsed)(index, id_bytes)


def parsed(index: bytes, id_bytes: int) -> tuple[frozenset[str], bytes]:
    paths, rest = index_entries(index, id_bytes)
    return frozenset(os.fsdecode(b"\0".join(paths)).split("\0") if paths else ()), rest


remembered = lru_cache(maxsize=4)(parsed)
