"""Confines a command: bubblewrap on Linux, Seatbelt on macOS."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from loomweb.base.paths import real
from loomweb.sandbox.git_setup import set_up_git
from loomweb.sandbox.identity import identity_of
from loomweb.sandbox.mounts import SYSTEM, Access, mounts_for
from loomweb.sandbox.workspace import Workspace

Mounts = Sequence[tuple[Path, Access]]

INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "JAVA_HOME", "GOROOT")
FOR_THE_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
QUIET = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "NO_COLOR": "1"}
# Version managers look for their files under the real HOME, which a command does not get.
TOOL_HOMES = {"PYENV_ROOT": ".pyenv", "RUSTUP_HOME": ".rustup", "ASDF_DATA_DIR": ".asdf"}
MACOS_SYSTEM = ("/System", "/Library", "/Applications", "/private/etc", "/private/var/db")


@dataclass(frozen=True)
class Launch:
    prefix: list[str]
    folder: Path
    environment: dict[str, str]
    shell: str = shutil.which("bash") or "/bin/sh"


@cache
def why_unavailable() -> str:
    """Why no sandbox works here; empty if one does."""
    program, confine = confiner()
    if shutil.which(program) is None:
        return "bubblewrap is not installed" if program == "bwrap" else f"{program} is missing"
    mounts = [(Path(path), Access.READ) for path in SYSTEM if os.path.exists(path)]
    try:
        command = [*confine(mounts, Path("/"), False), "/bin/sh", "-c", ":"]
        tried = subprocess.run(command, capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{program} failed: {error}"
    return f"{program} failed: {' '.join(tried.stderr.split())}" if tried.returncode else ""


def confiner() -> tuple[str, Callable[[Mounts, Path, bool], list[str]]]:
    return ("sandbox-exec", seatbelt) if sys.platform == "darwin" else ("bwrap", bubblewrap)


def launch(
    workspace: Workspace, folder: Path, scratch: Path, confined: bool, network: bool
) -> Launch:
    """`scratch` is an empty folder, which becomes the command's home."""
    scratch = real(scratch)
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | QUIET
    # No review covers __pycache__, so Python must not run what is there.
    environment |= {"PYTHONPYCACHEPREFIX": str(scratch / ".pycache"), "GIT_TERMINAL_PROMPT": "0"}
    environment["PYTHONUNBUFFERED"] = "1"  # or a pipe gets nothing until the script ends
    if network or not confined:
        names = [spelt for name in FOR_THE_NETWORK for spelt in (name, name.lower())]
        environment |= {n: os.environ[n] for n in names if "@" not in os.environ.get(n, "@")}
    if not confined:
        return Launch([], folder, environment | {"HOME": os.environ.get("HOME") or str(scratch)})
    for name, usual in TOOL_HOMES.items():
        if os.path.isdir(place := os.environ.get(name) or os.path.expanduser(f"~/{usual}")):
            environment[name] = place
    (scratch / ".gitconfig").write_text(git_identity(workspace))
    environment |= {
        "HOME": str(scratch),
        "TMPDIR": str(scratch) if sys.platform == "darwin" else "/tmp",
    }
    environment |= set_up_git(workspace, scratch)
    mounts = [*mounts_for(workspace), (scratch, Access.WRITE)]
    return Launch(confiner()[1](mounts, folder, network), folder, environment)


def git_identity(workspace: Workspace) -> str:
    """The user's own name and address, and nothing else of their git configuration."""
    identity = identity_of(workspace.reach)._asdict()
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in identity.items()]
    return "\n".join(["[user]", *lines, "[safe]", "directory = *", ""])


def bubblewrap(mounts: Mounts, folder: Path, network: bool) -> list[str]:
    arguments = ["bwrap", "--die-with-parent", "--unshare-all", "--cap-drop", "ALL"]
    arguments += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    # Even without capabilities, root could write under /proc.
    arguments += ["--remount-ro", "/proc"]
    # A mount point cannot be renamed, even under a later mount. Covering the pins keeps the folder
    # one mount, and so `git mv` can still move a file into or out of a pinned folder.
    pinned = [path for path, access in mounts if access == Access.PINNED]
    above = {path.parent for path in pinned}
    for path in sorted({*above, *pinned}):
        arguments += ["--ro-bind", str(path), str(path)]
    hidden_folders = []
    for path, access in mounts:
        if access == Access.PINNED:
            continue
        if access != Access.HIDDEN:
            arguments += ["--bind" if access == Access.WRITE else "--ro-bind", str(path), str(path)]
        elif path.is_dir():
            arguments += ["--tmpfs", str(path)]
            hidden_folders += ["--remount-ro", str(path)]
        else:
            arguments += ["--ro-bind", os.devnull, str(path)]
    if network:
        resolver = str(real(Path("/etc/resolv.conf")))
        arguments += ["--share-net", "--ro-bind-try", resolver, resolver]
    return [*arguments, *hidden_folders, "--chdir", str(folder), "--"]


def seatbelt(mounts: Mounts, folder: Path, network: bool) -> list[str]:
    """A later rule overrides an earlier one. Paths go in as parameters, so none needs quoting."""
    rules = [
        "(version 1) (deny default)",
        "(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-read* (literal "/")) (allow file-write-data (literal "/dev/null"))',
    ]
    if network:
        rules.append("(allow network* system-socket)")
    effects = {
        Access.WRITE: "(allow file-read* file-write* {0}) (deny file-write-unlink (literal {1}))",
        Access.PINNED: "(deny file-write-unlink (literal {1}))",
        Access.READ: "(allow file-read* {0}) (deny file-write* {0})",
        Access.HIDDEN: "(deny file-read* file-write* {0})",
    }
    parameters = []
    for number, (path, access) in enumerate(
        [*((Path(p), Access.READ) for p in MACOS_SYSTEM), *mounts]
    ):
        parameter = f'(param "P{number}")'
        rules.append(effects[access].format(f"(subpath {parameter})", parameter))
        parameters.append(f"-DP{number}={real(path)}")
    rules.append('(allow file-read* (subpath "/dev"))')
    return ["sandbox-exec", *parameters, "-p", "\n".join(rules)]
