"""How much memory, how many processes and how much scratch space a command may use."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from loomweb.base.programs import program
from loomweb.sandbox import warden

# Both are fixed now: the warden runs unconfined, and Loomweb's files may lie in a project.
WARDEN = (os.path.realpath(sys.executable), "-I", "-S", "-c", Path(warden.__file__).read_text())
IS_LINUX = sys.platform == "linux"
SERVERS_CGROUP = "loomweb"  # as deploy/loomweb.service names it
REFUSED_MEMORY = re.compile(
    r"MemoryError|Cannot allocate memory|out of memory|bad_alloc|allocation (of .* )?failed"
    r"|insufficient memory",
    re.IGNORECASE,
)
WARDENS_WORD = re.compile(r"^\[the command was ended: ", re.MULTILINE)
REFUSED_FILE = re.compile("File size limit exceeded|File too large", re.IGNORECASE)
REFUSED_PROCESS = re.compile("fork: (retry: )?Resource temporarily|can't start new thread")


@dataclass(frozen=True)
class Limits:
    memory_mib: int = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 >> 20
    processes: int = 2048
    scratch_mib: int = 10 * 1024

    def warden(self, scratch: Sequence[Path] = ()) -> list[str]:
        """What goes before the sandbox's own words."""
        if not IS_LINUX:
            return []
        if cgroups := delegated_cgroup():
            remove_empty(cgroups)
        numbers = self.memory_mib, self.processes, self.scratch_mib
        return [*WARDEN, *map(str, (*numbers, cgroups or "", program("du"), *scratch)), "--"]

    def inside(self) -> list[str]:
        """Set outside the sandbox's user namespace, it would count the server's processes too."""
        setting = f'ulimit -u {2 * self.processes} 2>/dev/null; exec "$@"'
        bash = shutil.which("bash")
        return [bash, "-c", setting, bash] if bash and kernel_counts_processes() else []

    def notes_on(self, output: str) -> list[str]:
        """The kernel refuses in silence, so only a program's own words hint at the cause."""
        hints = {
            REFUSED_MEMORY: f"{self.memory_mib:,} MiB of memory (LOOMWEB_COMMAND_MEMORY_MIB)",
            REFUSED_PROCESS: f"{self.processes:,} processes (LOOMWEB_COMMAND_PROCESSES)",
            REFUSED_FILE: f"{self.scratch_mib:,} MiB of scratch space (LOOMWEB_SCRATCH_MIB)",
        }
        if WARDENS_WORD.search(output):
            return []
        met = [limit for words, limit in hints.items() if IS_LINUX and words.search(output)]
        return [f"it may have met a command's limit of {limit}" for limit in met]

    def described(self, confined: bool = True) -> str:
        """Which limit holds on this machine, and by what means."""
        if not IS_LINUX:
            return "none holds on this system"
        memory = f"{self.memory_mib:,} MiB of memory"
        processes = f"{self.processes:,} processes"
        scratch = f"{self.scratch_mib:,} MiB of scratch space, watched"
        if not confined:
            scratch = "no limit on scratch space without a sandbox"
        if cgroups := delegated_cgroup():
            return f"{memory} and {processes}, held by the kernel in {cgroups}; {scratch}"
        allocation = max(2 * self.memory_mib, warden.LEAST_ALLOCATION >> 20)
        ceiling = "only, as root or before Linux 5.14"
        if not confined:
            ceiling = "only"
        elif kernel_counts_processes():
            ceiling = f"(the kernel stops at {2 * self.processes:,})"
        return (
            f"{memory}, watched (the kernel stops one process at {allocation:,}); "
            f"{processes}, watched {ceiling}; {scratch}. "
            "For exact limits, delegate a cgroup as deploy/loomweb.service does"
        )


def kernel_counts_processes() -> bool:
    """RLIMIT_NPROC never binds root, and counts in each user namespace since Linux 5.14."""
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    return IS_LINUX and os.getuid() != 0 and version >= (5, 14)


@cache
def delegated_cgroup() -> Path | None:
    """The cgroup above the server's own, if that was set aside for Loomweb."""
    own = re.search(r"^0::/(.*)", warden.read("/proc/self/cgroup"), re.MULTILINE)
    return taken_over(Path("/sys/fs/cgroup", own[1])) if own else None


def taken_over(own: Path) -> Path | None:
    if own.name != SERVERS_CGROUP:
        return None
    try:
        (own.parent / "cgroup.subtree_control").write_text("+memory +pids")
    except OSError:
        return None
    return own.parent


def remove_empty(cgroups: Path) -> None:
    for cgroup in cgroups.glob("command-*"):
        if not os.path.exists(f"/proc/{cgroup.name.removeprefix('command-')}"):
            with suppress(OSError):
                cgroup.rmdir()
