"""Finds the files through which a command could make the user's own git run a program."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from loomweb.base.names import names_in
from loomweb.base.paths import real
from loomweb.sandbox.excludes import named_excludes
from loomweb.sandbox.git_config import read_small, settings_in, user_files
from loomweb.sandbox.reach import Prefixes

CONFIGS = ("config", "config.worktree")
INCLUDE = re.compile(r"include(if\..*)?\.path", re.DOTALL)
NAMES_A_PATH = re.compile(rb"include|hookspath", re.IGNORECASE)
MOST_LINKS = 40  # the kernel follows no more


def git_folders(top: Path, team: bool) -> list[Path]:
    """The git directories that a commit in `top` writes to."""
    own = [top / ".git"] if (top / ".git").is_dir() and not (top / ".git").is_symlink() else []
    return own or ([] if team else main_repository(top))


def protected_git_paths(top: Path, team: bool, hidden: tuple[Path, ...] = ()) -> list[Path]:
    """The real paths to mount read-only where `top` and its git directories are writable."""
    return [path for path in GitFiles(top, team, hidden).protected if is_mountable(path)]


def is_mountable(path: Path) -> bool:
    return os.path.exists(path) and real(path) == path


def main_repository(top: Path) -> list[Path]:
    """The git directory of a linked worktree or a submodule, if that names `top` in return."""
    own = named_in(top / ".git", top)
    if own is None or (own := real(own)).is_relative_to(top):
        return []
    if own.parent.name == "worktrees" and (back := named_in(own / "gitdir", own)):
        return [own.parent.parent] if real(back) == top / ".git" else []
    tree = dict(settings_in(read_small(own / "config"))).get("core.worktree")
    return [own] if tree and real(own / tree) == top else []


def named_in(file: Path, base: Path) -> Path | None:
    """Where a `.git`, `gitdir` or `commondir` file points."""
    named = read_small(file).rstrip(b"\r\n").partition(b"\0")[0].removeprefix(b"gitdir: ")
    return base / os.fsdecode(named) if named else None


def trail(path: Path) -> list[Path]:
    """Each link on the way to a path, and then the real path."""
    links: list[Path] = []
    at, pending = Path("/"), list(path.parts[1:])
    while pending and len(links) < MOST_LINKS:
        name = pending.pop(0)
        at = at.parent if name == ".." else at / name
        if os.path.islink(at):
            links.append(at)
            at, pending = Path("/"), [*(at.parent / os.readlink(at)).parts[1:], *pending]
    return [*links, at]


class GitFiles:
    """One look at every repository in and above `top`. It runs git in none of them."""

    def __init__(self, top: Path, team: bool, hidden: tuple[Path, ...] = ()) -> None:
        self.top, self.hidden = top, Prefixes(hidden)
        self.writable = top, *git_folders(top, team)
        self.found: set[Path] = set()
        self.repositories: set[Path] = set()  # their git directories
        self.unlisted: set[Path] = set()  # folders that may hide a repository
        self.module_links: set[Path] = set()  # among the git directories of submodules
        self.found.update(trail(named_excludes()))
        self.user_hooks = [hooks for file in user_files() for hooks in self.add_config(file)]
        above = [folder for folder in top.parents if os.path.lexists(folder / ".git")]
        self.trees = [folder for folder, names in self.walk(top) if ".git" in names]
        for tree in (*above, *self.trees):
            self.add_tree(tree)

    @property
    def protected(self) -> list[Path]:
        """Those that a command could otherwise write: real paths, links, and missing ones."""
        paths = self.found | self.unlisted | self.module_links
        return sorted(filter(self.is_writable, paths - {self.top}))

    def is_writable(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.writable)) and not self.hidden.cover(path)

    def walk(self, start: Path) -> Iterator[tuple[Path, set[str]]]:
        """Each folder that may be a repository's, with its names in lower case."""
        pending = [str(start)]
        while pending:
            try:
                with os.scandir(folder := pending.pop()) as listing:
                    entries = list(listing)
            except PermissionError:
                self.unlisted.add(Path(folder))
                continue
            except OSError:
                continue
            names = {entry.name.lower() for entry in entries}
            if not names.isdisjoint((".git", "config", "head")):
                yield Path(folder), names
            if start != self.top:
                self.module_links.update(Path(e.path) for e in entries if e.is_symlink())
            is_store = start != self.top and names >= {"config", "head", "objects"}
            passed = ("objects", "refs", "logs") if is_store else (".git",)
            pending += [
                entry.path
                for entry in entries
                if entry.is_dir(follow_symlinks=False)
                and entry.name not in passed
                and not self.hidden.cover(entry.path)
            ]

    def add_tree(self, tree: Path) -> None:
        entry = tree / ".git"
        if os.path.isfile(entry):
            self.found.update(trail(entry))
        folder = named_in(entry, tree) or entry
        for hooks in (*self.user_hooks, *self.add_repository(folder)):
            self.add_hooks(tree / hooks)

    def add_repository(self, named: Path) -> list[str]:
        """Gives each `core.hooksPath`, which may be relative to a working tree."""
        *links, folder = trail(named)
        self.found.update(links)
        if not os.path.isdir(folder):
            if links or named.name != ".git":
                self.found.add(folder)
            return []
        *links, shared = trail(named_in(folder / "commondir", folder) or folder)
        self.found.update(links)
        is_new = {folder, shared} - self.repositories
        self.repositories |= is_new
        hook_paths = []
        for each in {folder, shared}:
            hook_paths += [hooks for name in CONFIGS for hooks in self.add_config(each / name)]
        for each in is_new:
            self.found.update(trail(each / "commondir"))
            for hooks in ("hooks", *filter(os.path.isabs, hook_paths)):
                self.add_hooks(each / hooks)
            if self.is_writable(each):
                self.add_submodules(each / "modules")
                self.add_worktrees(each / "worktrees")
        return hook_paths

    def add_submodules(self, modules: Path) -> None:
        """Also those that are not checked out. A name may have any number of slashes."""
        *links, start = trail(modules)
        self.module_links.update(links)
        for folder, names in self.walk(start) if self.is_writable(start) else ():
            has_store = "head" in names and not names.isdisjoint(("objects", "commondir"))
            if has_store or os.path.isfile(folder / "config"):
                self.add_repository(folder)

    def add_worktrees(self, worktrees: Path) -> None:
        for folder in (worktrees / name for name in names_in(worktrees)):
            entry = named_in(folder / "gitdir", folder)
            if entry and os.path.exists(entry):
                # A command cannot see a worktree elsewhere, so its git would prune that one.
                is_seen = real(entry).is_relative_to(self.top)
                self.found.update(trail(folder / "gitdir" if is_seen else folder))

    def add_config(self, file: Path) -> list[str]:
        """With what it includes, under any condition. Gives each `core.hooksPath`."""
        hook_paths, pending, seen = [], [file], set()
        while pending:
            file = pending.pop()
            if (place := real(file.parent) / file.name) in seen:
                continue
            seen.add(place)
            self.found.update(trail(file))
            content = read_small(file)
            for key, value in settings_in(content) if NAMES_A_PATH.search(content) else ():
                if value and INCLUDE.fullmatch(key):
                    pending.append(file.parent / os.path.expanduser(value))
                elif value and key == "core.hookspath":
                    hook_paths.append(os.path.expanduser(value))
        return hook_paths

    def add_hooks(self, folder: Path) -> None:
        self.found.update(trail(folder))
        for hook in (folder / name for name in names_in(folder)):
            if os.path.islink(hook):
                self.found.update(trail(hook))
