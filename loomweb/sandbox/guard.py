"""Watches what a mount cannot make read-only: missing paths, links, and new repositories."""

import os
import re
import secrets
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from loomweb.base.names import names_in
from loomweb.base.nofollow import open_folder
from loomweb.base.paths import real
from loomweb.base.wording import counted
from loomweb.base.writing import replace_file, replace_with_link
from loomweb.sandbox.git_config import MOST_BYTES, Setting, read_small, settings_in
from loomweb.sandbox.git_files import CONFIGS, GitFiles, main_repository, named_in, trail

# What `git init`, `git clone` and everyday work set. None of these names a program.
PLAIN = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|eol"
    r"|precomposeunicode|autocrlf|sparsecheckout(cone)?)|index\.sparse|extensions\.\w+"
    r"|user\.(name|email)|remote\..+\.(url|pushurl|fetch|tagopt|promisor|partialclonefilter)"
    r"|branch\..+\.(remote|merge|rebase)|submodule\.(active|.+\.(url|active|branch))"
    r"|pull\.(rebase|ff)|push\.default|init\.defaultbranch|(commit|tag)\.gpgsign|gc\.auto"
    r"|lfs\.repositoryformatversion"
)


class Guard:
    """Make one before a program may write in `top`, and call `put_back` once that has ended."""

    def __init__(
        self, top: Path, team: bool, hidden: tuple[Path, ...] = (), also: Iterable[Path] = ()
    ) -> None:
        self.top, self.team, self.hidden = top, team, hidden
        self.git = GitFiles(top, team, hidden)
        self.watched = [path for path in (*self.git.protected, *also) if path != top]
        self.before, self.detours = self.entries(), detours(self.git)
        self.mounted = self.identities()

    def identities(self) -> dict[Path, tuple[int, int]]:
        """A file that is replaced from outside loses its read-only mount in every sandbox."""
        found = {}
        for path in self.before:
            with suppress(OSError):
                status = os.lstat(path)
                # An inode's number may be used again at once, so a file's time counts too.
                found[path] = (
                    status.st_ino,
                    0 if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns,
                )
        return found

    def entries(self) -> dict[Path, str]:
        """Each watched path that exists, or the first link on the way to it, with its target."""
        found: dict[Path, str] = {}
        for path in self.watched:
            for step in (*reversed(path.parents), path) if self.git.is_writable(path) else ():
                if os.path.islink(step):
                    found[step] = os.readlink(step)
                    break
                if step == path and os.path.exists(path):
                    found[path] = ""
        return found

    def put_back(self) -> list[str]:
        """Gives notes for the result. Nothing is deleted: it may be someone's only copy."""
        notes = []
        if restored := self.restore():
            notes.append(
                "the sandbox protects git's hooks and configuration, and what the user's global "
                f"files link to: Loomweb put back {counted(restored, 'path')}, and renamed what "
                "the command made *.refused-*. Ask the user to make this change"
            )
        if disarmed := self.disarm_new_repositories():
            notes.append(
                "the sandbox lets no new repository have hooks, or settings that could name a "
                f"program, since the user's own git would run them: Loomweb renamed "
                f"{counted(disarmed, 'file')} *.refused-*, and kept the usual settings"
            )
        return notes

    def restore(self) -> int:
        for folder in sorted({folder for path in self.before for folder in path.parents}):
            if self.git.is_writable(folder) and not os.access(folder, os.R_OK | os.X_OK):
                open_up(folder)
        after = self.entries()
        made = [path for path, target in after.items() if self.before.get(path) != target]
        lost = {path: t for path, t in self.before.items() if t and after.get(path) != t}
        for path in sorted({*made, *lost}, reverse=True):
            if os.path.lexists(path) and real(path.parent) == path.parent:
                set_aside(path)
        for path, target in lost.items():
            replace_with_link(path, os.fsencode(target))
        return len({*made, *lost})

    def disarm_new_repositories(self) -> int:
        """`git status` runs a nested repository's programs as soon as the index names it."""
        now, opened = GitFiles(self.top, self.team, self.hidden), set(self.git.unlisted)
        while closed := now.unlisted - opened:
            opened |= closed
            for folder in closed:
                open_up(folder)
            now = GitFiles(self.top, self.team, self.hidden)
        refused = detours(now) - self.detours
        kept: dict[Path, list[Setting]] = {}
        for folder in filter(now.is_writable, now.repositories - self.git.repositories):
            refused.update(live_hooks(folder / "hooks"))
            for file in (folder / name for name in CONFIGS):
                settings = settings_in(content := read_small(file))
                plain = [setting for setting in settings if self.is_plain(setting, folder)]
                if len(plain) < len(settings) or os.path.islink(file) or len(content) == MOST_BYTES:
                    kept[file] = plain
        for path in sorted({*refused, *kept}, reverse=True):
            set_aside(path)
        for file, plain in kept.items():
            replace_file(file, os.fsencode("".join(map(written, plain))))
        return len({*refused, *kept})

    def is_plain(self, setting: Setting, folder: Path) -> bool:
        key, value = setting
        if key == "core.worktree":
            return real(folder / value).is_relative_to(self.top)
        return bool(PLAIN.fullmatch(key))


def detours(git: GitFiles) -> set[Path]:
    """Files that would lead git to a configuration which the guard has not seen."""
    heads = {tree / "HEAD" for tree in git.trees if looks_bare(tree)}
    pointers = {tree / ".git" for tree in git.trees if points_away(tree, git)}
    return heads | pointers | set(filter(git.is_writable, git.module_links))


def points_away(tree: Path, git: GitFiles) -> bool:
    folder = named_in(tree / ".git", tree) or tree / ".git"
    ways = trail(folder), trail(named_in(folder / "commondir", folder) or folder)
    # A link in /proc leads somewhere else for each process.
    if any(step.is_relative_to("/proc") for way in ways for step in way):
        return True
    return not (all(git.is_writable(way[-1]) for way in ways) or main_repository(tree))


def looks_bare(tree: Path) -> bool:
    """Git takes such a working tree for the git directory, once its `.git` is broken."""
    has = [os.path.lexists(tree / name) for name in ("HEAD", "commondir", "objects", "refs")]
    return has[0] and (has[1] or all(has[2:]))


def live_hooks(folder: Path) -> list[Path]:
    if os.path.islink(folder) or (os.path.isdir(folder) and not os.access(folder, os.R_OK)):
        return [folder]
    return [folder / name for name in names_in(folder) if "." not in name]


def written(setting: Setting) -> str:
    key, value = setting
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {quoted(value)}\n"


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def open_up(folder: Path) -> None:
    """A command may take the owner's rights from a folder, to keep the guard out of it."""
    with suppress(OSError):
        mode = os.lstat(folder).st_mode
        if stat.S_ISDIR(mode) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(folder, mode | stat.S_IRWXU)


def set_aside(path: Path) -> None:
    open_up(path.parent)
    with open_folder(path.parent) as folder:
        aside = f"{path.name}.refused-{secrets.token_hex(3)}"
        os.rename(path.name, aside, src_dir_fd=folder, dst_dir_fd=folder)
