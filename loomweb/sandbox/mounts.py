"""What a sandboxed command sees of the machine. Anything not listed here is not there."""

import os
import sys
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from loomweb.base.paths import real
from loomweb.instructions.items import Skill
from loomweb.sandbox.workspace import Workspace

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
# Under the home folder. They hold programs and libraries, and no credentials.
USUAL_TOOLCHAINS = (
    *(".pyenv", ".local/share/uv/python", "miniconda3", "miniforge3", ".nvm", ".volta"),
    *(".local/share/fnm", ".rustup", ".cargo/registry", "go/pkg/mod", ".rbenv", ".sdkman"),
    *(".asdf", ".local/share/mise"),
)
GIT_RUNS = ("hooks", "config", "config.worktree", "commondir")


class Access(Enum):
    WRITE = "write"
    READ = "read"
    HIDDEN = "hidden"


def mounts_for(workspace: Workspace) -> list[tuple[Path, Access]]:
    """Outer paths first: a later entry overrides an earlier one inside it."""
    reach, root = workspace.reach, workspace.root
    shown = [*map(Path, SYSTEM), *toolchains(), *reach.toolchains, *reach.added]
    mounts = {
        path: Access.READ
        for path in shown
        if not (workspace.private.cover(real(path)) or real(path).is_relative_to(root))
    }
    for path in list(mounts):  # what is hidden under one name must not show under another
        if real(path) != path and any(p.is_relative_to(real(path)) for p in reach.private):
            del mounts[path]
    repositories = [root / ".git", *([] if reach.team else main_repository(root))]
    if reach.checkout:
        repositories = []
    mounts |= dict.fromkeys((reach.checkout or root, *repositories[1:]), Access.WRITE)
    for path in protected_paths(workspace, repositories):
        if access_to(path, mounts) == Access.WRITE:
            mounts[path] = Access.READ
    for path in sorted([*reach.private, *map(Path, SYSTEM_SECRETS)]):
        if access_to(path, mounts) != Access.HIDDEN:
            mounts[path] = Access.HIDDEN
    own = [item.directory for item in workspace.instructions.own if isinstance(item, Skill)]
    mounts |= dict.fromkeys(own, Access.READ)
    # A mount point cannot be renamed, so no folder above a protected path can be swapped.
    for path in [path for path in mounts if os.path.exists(path)]:
        for folder in path.parents:
            if folder not in mounts and access_to(folder, mounts) == Access.WRITE:
                mounts[folder] = Access.WRITE
    return sorted((path, access) for path, access in mounts.items() if os.path.exists(path))


def mounts_of(
    read: Sequence[Path], write: Sequence[Path], hidden: Sequence[Path]
) -> list[tuple[Path, Access]]:
    """For a program that Loomweb itself runs on files that a command may have written."""
    mounts = dict.fromkeys([*map(Path, SYSTEM), *toolchains(), *read], Access.READ)
    mounts |= dict.fromkeys(write, Access.WRITE)
    for path in sorted([*hidden, *map(Path, SYSTEM_SECRETS)]):
        if access_to(path, mounts) != Access.HIDDEN:
            mounts[path] = Access.HIDDEN
    return sorted((path, access) for path, access in mounts.items() if os.path.exists(path))


def access_to(path: Path, mounts: dict[Path, Access]) -> Access:
    return next((mounts[p] for p in (path, *path.parents) if p in mounts), Access.HIDDEN)


def toolchains() -> list[Path]:
    home = real(Path(os.path.expanduser("~")))
    on_path = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = [*(home / name for name in USUAL_TOOLCHAINS), Path(sys.base_prefix), *on_path]
    outermost: list[Path] = list(map(Path, SYSTEM))
    for path in sorted(found):
        if not (home.is_relative_to(real(path)) or any(map(path.is_relative_to, outermost))):
            outermost.append(path)
    return outermost[len(SYSTEM) :]


def protected_paths(workspace: Workspace, repositories: list[Path]) -> list[Path]:
    """Real ones. A link cannot be mounted over, so `Guard` watches those."""
    paths = list(workspace.source_paths)
    for repository in repositories:
        if repository.is_file():
            paths.append(repository)
        inner = [*repository.glob("modules/*"), *repository.glob("worktrees/*")]
        paths += [folder / name for folder in (repository, *inner) for name in GIT_RUNS]
    return sorted({real(path) for path in paths})


def main_repository(root: Path) -> list[Path]:
    """A linked worktree's, if that repository names this worktree in return."""
    try:
        if not (root / ".git").is_file():
            return []
        own = real(root / (root / ".git").read_text()[:4096].removeprefix("gitdir:").strip())
        points_back = real(own / (own / "gitdir").read_text().strip()) == root / ".git"
    except (OSError, ValueError):
        return []
    is_outside = own.parent.name == "worktrees" and not own.is_relative_to(root)
    return [own.parent.parent] if points_back and is_outside else []
