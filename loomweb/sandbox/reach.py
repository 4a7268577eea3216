"""Where a chat's tools may go."""

import os
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from loomweb.base.names import composed
from loomweb.sandbox.limits import Limits


class Prefixes:
    """Folders to test many paths against, in any letter case and Unicode form."""

    def __init__(
        self, folders: tuple[Path, ...], except_for: Path | None = None, and_for: Path | None = None
    ) -> None:
        self.prefixes = tuple(composed(f"{folder}/").casefold() for folder in folders)
        self.exceptions = tuple(f"{folder}/" for folder in (except_for, and_for) if folder)

    def cover(self, path: Path | str) -> bool:
        is_inside = composed(f"{path}/").casefold().startswith(self.prefixes)
        return is_inside and not f"{path}/".startswith(self.exceptions)

    def among(self, start: Path, paths: Collection[str]) -> set[str]:
        """The covered ones of many paths, which are relative to `start`."""
        base = os.path.join(start, "")
        return {path for path in self.suspects(base, paths) if self.cover(base + path)}

    def suspects(self, base: str, paths: Collection[str]) -> list[str]:
        """At least the covered ones, found far more quickly than by asking about each."""
        if base.startswith(self.exceptions):
            return []
        if (base := composed(base).casefold()).startswith(self.prefixes):
            return list(paths)
        inner = (prefix[len(base) : -1] for prefix in self.prefixes if prefix.startswith(base))
        return holding(list(inner), paths)


class SourcePaths(Prefixes):
    """It also covers each file under `root` with one of the lower-case `names`."""

    def __init__(self, folders: tuple[Path, ...], root: Path, names: tuple[str, ...]) -> None:
        super().__init__(folders)
        self.root, self.endings = Prefixes((root,)), tuple(f"/{name}" for name in names)

    def cover(self, path: Path | str) -> bool:
        is_named = self.endings and str(path).casefold().endswith(self.endings)
        return bool(is_named and self.root.cover(path)) or super().cover(path)

    def suspects(self, base: str, paths: Collection[str]) -> list[str]:
        names = [ending[1:] for ending in self.endings]
        return [*super().suspects(base, paths), *holding(names, paths)]


def holding(pieces: list[str], paths: Collection[str]) -> list[str]:
    """The paths that hold one of the pieces, in any letter case and Unicode form."""
    text = composed("\0".join(paths)).casefold() if pieces else ""
    if not (present := [piece for piece in pieces if piece in text]):
        return []
    finder = re.compile("|".join(map(re.escape, present)))
    return list(compress(paths, map(finder.search, text.split("\0"))))


@dataclass(frozen=True)
class Reach:
    """The paths that a chat's tools may and may not touch. All are absolute and real."""

    root: Path
    snapshots: Path  # where the agent keeps what /undo needs
    added: tuple[Path, ...] = ()  # from /add-dir: readable, never writable
    private: tuple[Path, ...] = ()  # the server's own folders, and other people's projects
    toolchains: tuple[Path, ...] = ()  # shown read-only in the sandbox
    scratch: Path | None = None  # the chat's home and /tmp; if not given, beside the snapshots
    caches: Path | None = None  # its person's package caches; if not given, the chat's own
    limits: Limits = field(default_factory=Limits)
    author: str = "loom"  # for commits, where git knows no name
    team: bool = False
    unsandboxed: bool = True  # whether `bash` may run where no sandbox works
    # The chat's own clone, which holds `root`. It lies in a private folder, and is not private.
    checkout: Path | None = None
    # In place: the repository that `root` is one package of, if the chat's person may read it all.
    repository: Path | None = None
    chat: str = "chat"  # its id, which tells its snapshots from those of the project's other chats
    commit_name: str = ""  # these two are from the Account page
    commit_email: str = ""
    hosts: tuple[str, ...] = ()  # allowed for the project or for this chat
    # Reads them again, since the list may change while a command runs.
    hosts_now: Callable[[], Awaitable[tuple[str, ...]]] | None = field(default=None, compare=False)
    attachments: Path | None = None  # the files sent in the chat: readable, never writable

    @property
    def top(self) -> Path:
        """All that the chat may write. Snapshots and their records are relative to it."""
        return self.checkout or self.root

    @property
    def out_of_reach(self) -> Prefixes:
        return Prefixes(self.private, except_for=self.checkout, and_for=self.attachments)
