"""The files that a chat's tools may read and write."""

import difflib
import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from loomweb.base.caching import cached_property
from loomweb.base.names import look_alikes, names_in
from loomweb.base.nofollow import open_file
from loomweb.base.paths import real
from loomweb.base.text import storable
from loomweb.instructions.approved import Instructions
from loomweb.instructions.items import File, Item, Skill
from loomweb.sandbox.git_files import GitFiles
from loomweb.sandbox.jobs import Jobs
from loomweb.sandbox.reach import Prefixes as Prefixes
from loomweb.sandbox.reach import Reach, SourcePaths

LARGEST_FILE = 32 * 1024 * 1024
COMPARED = 5000  # names in a folder, in search of a close one
UNAPPROVED = "it is part of the project's instructions, and is not approved. The user can review it"


class ToolError(Exception):
    """Goes back to the model as `error: ...`."""


@dataclass(frozen=True)
class Served:
    """A file of an approved item, as it was approved."""

    file: File
    digests: tuple[str, ...]
    skills: tuple[str, ...] = ()  # the one that it is part of, unless that is switched off
    global_contents: tuple[str, ...] = ()


def within(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(map(path.is_relative_to, folders))


@dataclass
class Workspace:
    reach: Reach
    instructions: Instructions
    room: int  # characters that one result may take
    show: Callable[[str], None] = lambda text: None  # a command's output, live
    written: set[bytes] = field(default_factory=set)  # what this turn put in instruction sources
    stopped: threading.Event = field(default_factory=threading.Event)  # for work in a thread
    seen: Mapping[str, str] = field(default_factory=dict)  # as in the chat's results so far
    redraw: Callable[[str], None] = lambda text: None  # in place of all that was shown
    jobs: Jobs | None = None

    @property
    def root(self) -> Path:
        return self.reach.root

    @cached_property
    def source_paths(self) -> tuple[Path, ...]:
        """The project's instruction sources, and whatever the user's global files link to."""
        return (*self.instructions.sources, *self.own_paths)

    @cached_property
    def own_paths(self) -> tuple[Path, ...]:
        """What the user's global files link to. It loads unreviewed, so no command may write it."""
        return tuple(p for p in self.instructions.own_sources if not self.private.cover(p))

    @cached_property
    def git_paths(self) -> tuple[Path, ...]:
        """What the user's own git runs or obeys. No one else uses a checkout's."""
        reach = self.reach
        if reach.checkout:
            return ()
        return tuple(GitFiles(self.root, reach.team, reach.private).protected)

    @property
    def read_only(self) -> tuple[Path, ...]:
        """What no command may change, whether it is a real path, a link or missing."""
        return (*self.own_paths, *self.git_paths)

    @cached_property
    def protected(self) -> Prefixes:
        paths = (*self.source_paths, *self.git_paths)
        return SourcePaths(paths, self.root, self.instructions.source_names)

    @property
    def readable_folders(self) -> tuple[Path, ...]:
        reach = self.reach
        top = reach.checkout or reach.repository or self.root
        return (top, *reach.added, *filter(None, [reach.attachments]))

    @cached_property
    def sources(self) -> Prefixes:
        """The paths that the trust gate covers, except the root itself, if a source links to it."""
        paths = tuple(path for path in self.instructions.sources if path != self.root)
        return SourcePaths(paths, self.root, self.instructions.source_names)

    @cached_property
    def private(self) -> Prefixes:
        return self.reach.out_of_reach

    @cached_property
    def manifest(self) -> dict[Path, Served]:
        """Every file of an approved item, by its path before links are followed."""
        instructions, served = self.instructions, dict[Path, Served]()
        own: list[Item] = [item for item in instructions.own if isinstance(item, Skill)]
        project = [item for item in instructions.project if item.kind != "mcp_tools"]
        for skill in instructions.library:
            skills = tuple({skill.name} - instructions.switched_off)
            for file in skill.files:
                path = skill.directory / file.path.removeprefix(f"{skill.path}/")
                served[path] = Served(file, (skill.digest,), skills)
        for base, items in ((instructions.home, own), (self.root, project)):
            for item in items:
                digests = (item.digest,) if item.digest in instructions.digests else ()
                names = {item.name} if isinstance(item, Skill) else set()
                skills = tuple(names - instructions.switched_off)
                contents = instructions.global_contents([item])
                for file in instructions.files_of(item):
                    inside = file.path.removeprefix(item.path)
                    copies = (copy + inside for copy in item.copies)
                    for path in (Path(base or "", name) for name in (file.path, *copies)):
                        # A file that is imported is still its own item's.
                        if path not in served or inside != file.path:
                            served[path] = Served(file, digests, skills, contents)
        return served

    @cached_property
    def linked_manifest(self) -> dict[Path, Served]:
        return {real(path): served for path, served in self.manifest.items()}

    def absolute(self, typed: str) -> Path:
        """Spelt as on disk. Every check starts from here, so each spelling passes the same."""
        if "\0" in typed:
            raise ToolError("a path cannot hold a NUL character")
        path = Path(os.path.normpath(self.root / os.path.expanduser(typed)))
        meant, *others = look_alikes(path)
        if others and self.is_open(real(meant)):
            raise ToolError(
                f"{typed} fits {len(others) + 1} names that differ only in their Unicode form: "
                "copy one from list_files"
            )
        return path if others else meant

    def is_open(self, path: Path) -> bool:
        """Whether a real path is one of the ordinary files, which a result may name."""
        is_hidden = self.private.cover(path) or self.sources.cover(path)
        return not is_hidden and within(path, self.readable_folders)

    def close_names(self, path: Path) -> str:
        """The end of an error about a real path that does not exist."""
        while not os.path.lexists(path.parent):
            path = path.parent
        names = {name.casefold(): path.parent / name for name in names_in(path.parent)[:COMPARED]}
        close = (names[n] for n in difflib.get_close_matches(path.name.casefold(), names, 3, 0.7))
        shown = [self.shown(p) for p in close if self.is_open(p) and self.is_open(real(p))]
        return f". Close names: {', '.join(shown)}" if shown else ""

    def seen_as(self, path: Path) -> str:
        """A file's key in `seen`, which is the same through every link to it."""
        return storable(self.shown(real(path)))

    def shown(self, path: Path | str) -> str:
        return "." if str(path) == str(self.root) else str(path).removeprefix(f"{self.root}/")

    def reachable(self, typed: str, folders: tuple[Path, ...]) -> Path:
        path = real(self.absolute(typed))
        if self.private.cover(path) or not within(path, folders):
            raise ToolError(f"{typed} is outside the project, so it is refused")
        return path

    def readable(self, typed: str) -> Path:
        return self.reachable(typed, self.readable_folders)

    def writable(self, typed: str) -> Path:
        if self.reach.repository and not self.readable(typed).is_relative_to(self.root):
            raise ToolError(f"{typed} is outside the project, so it can only be read")
        return self.reachable(typed, (self.reach.checkout or self.root,))

    def is_protected(self, typed: str) -> bool:
        """A write here changes what the agent is told, or what git runs."""
        paths = self.absolute(typed), real(self.absolute(typed))
        in_git = any("/.git/" in f"/{self.shown(path)}/".lower() for path in paths)
        return (in_git and not self.reach.checkout) or any(map(self.protected.cover, paths))

    def read(self, typed: str) -> Served:
        if isinstance(found := self.located(typed), Served):
            return found
        try:
            return Served(File(typed, content_of(found)), ())
        except FileNotFoundError as error:
            raise ToolError(
                f"{typed}: no such file or directory{self.close_names(found)}"
            ) from error

    def open(self, typed: str) -> BinaryIO:
        """What `read` would give, whatever its size."""
        found = self.located(typed)
        return BytesIO(found.file.content) if isinstance(found, Served) else open_file(found)

    def located(self, typed: str) -> Served | Path:
        """Instructions come from the gate's value, never from the disk."""
        if served := self.manifest.get(self.absolute(typed)):
            return served
        path = self.readable(typed)
        if not (self.sources.cover(path) or self.is_named_a_source(typed)):
            return path
        if served := self.linked_manifest.get(path):
            return served
        if entries := self.entries_of(path):
            approved = ", ".join(entries)
            raise ToolError(f"{typed} is approved entry by entry, so read those: {approved}")
        raise ToolError(f"cannot read {typed}: {UNAPPROVED}")

    def entries_of(self, path: Path) -> list[str]:
        """The approved servers that were read from a real path."""
        servers = (item for item in self.instructions.project if item.kind == "mcp")
        return [item.path for item in servers if item.files[0].origin == str(path)]

    def is_named_a_source(self, typed: str) -> bool:
        """Such as a nested AGENTS.md that is a link, and has not been found yet."""
        path = self.absolute(typed)
        return path.name.casefold() in self.instructions.source_names and self.sources.cover(path)

    def may_show(self, path: Path, content: bytes) -> bool:
        """Whether what is on disk at a real path may appear in a diff."""
        if not self.sources.cover(path) or content in self.written:
            return True
        served = self.linked_manifest.get(path)
        return served is not None and served.file.content == content


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def content_of(path: Path) -> bytes:
    with open_file(path) as file:
        if os.fstat(file.fileno()).st_size > LARGEST_FILE:
            raise ToolError(
                f"{path.name} is over {LARGEST_FILE >> 20} MiB: use bash for a part of it"
            )
        return file.read()
