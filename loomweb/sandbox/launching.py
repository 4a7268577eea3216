"""Confines a command: bubblewrap on Linux, Seatbelt on macOS."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from loomweb.base.paths import real
from loomweb.base.programs import found, program
from loomweb.sandbox.certificates import CA_VARIABLES, set_up_certificates
from loomweb.sandbox.git_setup import set_up_git
from loomweb.sandbox.indexes import set_up_indexes
from loomweb.sandbox.installing import set_up_installs, without_rehash
from loomweb.sandbox.mounts import SYSTEM, Access, mounts_for
from loomweb.sandbox.scratch import IS_MACOS, Scratch
from loomweb.sandbox.workspace import Workspace

Mounts = Sequence[tuple[Path, Access]]

INHERITED = ("PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "JAVA_HOME", "GOROOT")
FOR_THE_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
QUIET = {"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "true", "NO_COLOR": "1"}
# No review covers bytecode, so Python must run none that an earlier command could have left.
# The first folder is new for each command, and the second can never exist.
OWN_BYTECODE, NO_BYTECODE = "/dev/shm/pycache", f"{os.devnull}/pycache"
WRITABLE = {"/tmp", "/dev/shm"}
MACOS_SYSTEM = ("/System", "/Library", "/Applications", "/private/etc", "/private/var/db")
MACOS_FOR_TLS = (
    *("trustd.agent", "SecurityServer"),
    *("SystemConfiguration.configd", "SystemConfiguration.DNSConfiguration"),
)


@dataclass(frozen=True)
class Launch:
    prefix: list[str]
    folder: Path
    environment: dict[str, str]
    shell: str = shutil.which("bash") or "/bin/sh"
    sees_only_its_own: bool = False  # of the machine's processes


@cache
def why_unavailable() -> str:
    """Why no sandbox works here; empty if one does."""
    name, confine = confiner()
    if found(name) is None:
        return "bubblewrap is not installed" if name == "bwrap" else f"{name} is missing"
    mounts = [(Path(path), Access.READ) for path in SYSTEM if os.path.exists(path)]
    try:
        command = [*confine(mounts, Path("/"), False), "/bin/sh", "-c", ":"]
        tried = subprocess.run(command, capture_output=True, text=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{name} failed: {error}"
    return f"{name} failed: {' '.join(tried.stderr.split())}" if tried.returncode else ""


def confiner() -> tuple[str, Callable[[Mounts, Path, bool], list[str]]]:
    return ("sandbox-exec", seatbelt) if IS_MACOS else ("bwrap", bubblewrap)


def launch(workspace: Workspace, folder: Path, confined: bool, network: bool) -> Launch:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | QUIET
    environment |= {"PYTHONPYCACHEPREFIX": NO_BYTECODE, "GIT_TERMINAL_PROMPT": "0"}
    environment["PYTHONUNBUFFERED"] = "1"  # or a pipe gets nothing until the script ends
    if network or not confined:
        names = [spelt for name in FOR_THE_NETWORK for spelt in (name, name.lower())]
        environment |= {n: os.environ[n] for n in names if "@" not in os.environ.get(n, "@")}
    limits = workspace.reach.limits
    if not confined:
        environment |= {n: os.environ[n] for n in ("HOME", *CA_VARIABLES) if n in os.environ}
        return Launch(limits.warden(), folder, environment)
    scratch = Scratch(workspace.reach)
    scratch.prepare()
    environment |= {"HOME": str(scratch.inside.home), "TMPDIR": str(scratch.inside.tmp)}
    environment |= set_up_installs(scratch, workspace.root)
    environment |= set_up_indexes(scratch) | set_up_certificates(scratch)
    environment |= set_up_git(workspace, scratch, environment["PATH"])
    mounts, disk = mounts_for(workspace), scratch.on_disk
    if IS_MACOS:
        mounts += [(path, Access.WRITE) for path in (disk.home, disk.tmp, disk.caches)]
        prefix = seatbelt([*mounts, (disk.setup, Access.READ)], folder, network)
    else:
        environment["PYTHONPYCACHEPREFIX"] = OWN_BYTECODE
        own = [*in_memory(limits.memory_mib), *scratch_mounts(scratch, mounts)]
        prefix = limits.warden([disk.home, disk.tmp, disk.caches])
        *options, end = bubblewrap(mounts, folder, network, own)
        options += without_rehash(scratch, (p for p, access in mounts if access == Access.READ))
        prefix += [*options, end, *limits.inside()]
    return Launch(prefix, folder, environment, sees_only_its_own=not IS_MACOS)


def in_memory(mib: int) -> list[str]:
    """Files in /dev/shm take memory that no process is charged with."""
    return [*(["--size", str(mib << 20)] if takes_sizes() else []), "--tmpfs", "/dev/shm"]


@cache
def takes_sizes() -> bool:
    return b"--size" in subprocess.run([program("bwrap"), "--help"], capture_output=True).stdout


def scratch_mounts(scratch: Scratch, mounts: Mounts) -> list[str]:
    disk, inside = scratch.on_disk, scratch.inside
    arguments = ["--bind", disk.tmp, inside.tmp, "--bind", disk.home, inside.home]
    arguments += ["--bind", disk.caches, inside.caches, "--ro-bind", disk.setup, inside.setup]
    # The way to a project under /tmp must not lie in the chat's /tmp, where links can be planted.
    paths = {path for path, _ in mounts}
    for name in sorted({path.parts[2] for path in paths if inside.tmp in path.parents}):
        entry = inside.tmp / name
        scratch.clear_for_mount(name, entry.is_dir())
        if entry not in paths:
            arguments += ["--tmpfs", entry]
    return list(map(str, arguments))


def bubblewrap(
    mounts: Mounts, folder: Path, network: bool, scratch: Sequence[str] = ("--tmpfs", "/tmp")
) -> list[str]:
    arguments = [program("bwrap"), "--die-with-parent", "--unshare-all", "--cap-drop", "ALL"]
    arguments += ["--proc", "/proc", "--dev", "/dev", *scratch]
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
    # What bubblewrap makes to hold the mounts is in memory, where no limit would count a file.
    for holder in {"/", "/dev", *(b for a, b in pairwise(scratch) if a == "--tmpfs")} - WRITABLE:
        hidden_folders += ["--remount-ro", holder]
    return [*arguments, *hidden_folders, "--chdir", str(folder), "--"]


def seatbelt(mounts: Mounts, folder: Path, network: bool) -> list[str]:
    """A later rule overrides an earlier one. Paths go in as parameters, so none needs quoting."""
    rules = [
        "(version 1) (deny default)",
        "(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow file-read* (literal "/")) (allow file-write-data (literal "/dev/null"))',
        '(allow file-write-data (subpath "/dev/fd")) (allow pseudo-tty)',
        '(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))',
        # The extension is given only for a terminal that the command itself has opened.
        '(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$")'
        ' (extension "com.apple.sandbox.pty")))',
    ]
    if network:
        services = " ".join(f'(global-name "com.apple.{name}")' for name in MACOS_FOR_TLS)
        rules += ["(allow network* system-socket)", f"(allow mach-lookup {services})"]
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
    # By its full path, since PATH begins with a folder that commands write.
    return ["/usr/bin/sandbox-exec", *parameters, "-p", "\n".join(rules)]
