"""What a sandboxed command sees of the machine. Anything not listed here is not there."""

import os
import sys
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

from loomweb.base.paths import real
from loomweb.instructions.items import Skill
from loomweb.sandbox.git_files import git_folders, is_mountable
from loomweb.sandbox.indexes import files_with_credentials
from loomweb.sandbox.own_skills import needed_by
from loomweb.sandbox.workspace import Workspace, within

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
# Under the home folder. They hold programs and libraries, and no credentials.
USUAL_TOOLCHAINS = (
    *(".pyenv", ".local/share/uv/python", "miniconda3", "miniforge3", ".nvm", ".volta"),
    *(".local/share/fnm", ".rustup", ".cargo/registry", "go/pkg/mod", ".rbenv", ".sdkman"),
    *(".asdf", ".local/share/mise", ".local/share/pipx/shared", ".local/pipx/shared"),
)
# Where pipx and uv install programs, and the notes of theirs that may hold an index's password.
USUAL_PROGRAMS = (".local/share/pipx/venvs", ".local/pipx/venvs", ".local/share/uv/tools")
MOVED_PROGRAMS = {
    "PIPX_HOME": ("venvs", "shared"),
    "UV_TOOL_DIR": ("",),
    "UV_PYTHON_INSTALL_DIR": ("",),
    "XDG_DATA_HOME": ("pipx/venvs", "pipx/shared", "uv/tools", "uv/python"),
}
SHIMMED = ("pyenv", "rbenv", "asdf", "mise")  # wherever they are, their shims need the rest
RECEIPTS = ("*/pipx_metadata.json", "*/uv-receipt.toml")


class Access(Enum):
    WRITE = "write"
    PINNED = "pinned"  # a writable folder that cannot be renamed or removed
    READ = "read"
    HIDDEN = "hidden"


def mounts_for(workspace: Workspace) -> list[tuple[Path, Access]]:
    """Outer paths first: a later entry overrides an earlier one inside it."""
    reach, root = workspace.reach, workspace.root
    shown = [*map(Path, SYSTEM), *toolchains(), *reach.toolchains, *reach.added]
    shown += filter(None, [reach.repository])
    mounts = {
        path: Access.READ
        for path in shown
        if not (workspace.private.cover(real(path)) or real(path).is_relative_to(root))
    }
    for path in list(mounts):  # what is hidden under one name must not show under another
        if real(path) != path and any(p.is_relative_to(real(path)) for p in reach.private):
            del mounts[path]
    if reach.checkout:
        mounts[reach.checkout] = Access.WRITE
    else:
        folders = git_folders(reach.repository or root, reach.team)
        outside = [p for p in folders if not (p.is_relative_to(root) or workspace.private.cover(p))]
        mounts |= dict.fromkeys(outside, Access.READ if reach.repository else Access.WRITE)
        mounts[root] = Access.READ if within(root, workspace.own_paths) else Access.WRITE
    for path in sorted(filter(is_mountable, workspace.read_only)):
        if access_to(path, mounts) == Access.WRITE:
            mounts[path] = Access.READ
    own = [item for item in workspace.instructions.own if isinstance(item, Skill)]
    for path in sorted({path for skill in own for path in needed_by(skill)}):
        if access_to(path, mounts) == Access.HIDDEN and not workspace.private.cover(real(path)):
            mounts[path] = Access.READ
    for path in sorted([*reach.private, *map(Path, SYSTEM_SECRETS), *index_secrets()]):
        if access_to(path, mounts) != Access.HIDDEN:
            mounts[path] = Access.HIDDEN
    for skill in own:
        if access_to(skill.directory, mounts) == Access.HIDDEN:
            mounts[skill.directory] = Access.READ
    mounts |= dict.fromkeys(
        filter(None, [workspace.instructions.shelf, reach.attachments]), Access.READ
    )
    return in_order(mounts)


def mounts_of(
    read: Sequence[Path], write: Sequence[Path], hidden: Sequence[Path]
) -> list[tuple[Path, Access]]:
    """For a program that Loomweb itself runs on files that a command may have written."""
    mounts = dict.fromkeys([*map(Path, SYSTEM), *toolchains(), *read], Access.READ)
    mounts |= dict.fromkeys(write, Access.WRITE)
    for path in sorted([*hidden, *map(Path, SYSTEM_SECRETS), *index_secrets()]):
        if access_to(path, mounts) != Access.HIDDEN:
            mounts[path] = Access.HIDDEN
    return in_order(mounts)


def in_order(mounts: dict[Path, Access]) -> list[tuple[Path, Access]]:
    """With each writable folder above a mount pinned, so that none can be swapped for another."""
    there = {path: access for path, access in mounts.items() if os.path.exists(path)}
    above = {folder for path in there for folder in path.parents} - set(there)
    pinned = [folder for folder in above if access_to(folder, there) == Access.WRITE]
    return sorted((there | dict.fromkeys(pinned, Access.PINNED)).items())


def access_to(path: Path, mounts: dict[Path, Access]) -> Access:
    return next((mounts[p] for p in (path, *path.parents) if p in mounts), Access.HIDDEN)


def program_folders() -> list[Path]:
    home = real(Path(os.path.expanduser("~")))
    folders = [home / name for name in USUAL_PROGRAMS]
    for name, parts in MOVED_PROGRAMS.items():
        if os.path.isabs(place := os.environ.get(name, "")):
            folders += [Path(place, part) for part in parts]
    return folders


def index_secrets() -> list[Path]:
    receipts = (p for folder in program_folders() for name in RECEIPTS for p in folder.glob(name))
    return [*receipts, *files_with_credentials()]


def toolchains() -> list[Path]:
    home = real(Path(os.path.expanduser("~")))
    on_path = [Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder)]
    found = [*(home / name for name in USUAL_TOOLCHAINS), Path(sys.base_prefix), *on_path]
    found += program_folders()
    found += [p.parent for p in on_path if p.name == "shims" and p.parent.name.endswith(SHIMMED)]
    outermost: list[Path] = list(map(Path, SYSTEM))
    for path in sorted(found):
        if not (home.is_relative_to(real(path)) or any(map(path.is_relative_to, outermost))):
            outermost.append(path)
    return outermost[len(SYSTEM) :]
