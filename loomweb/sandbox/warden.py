"""A program that runs one command within its limits, and says which of them the command passed.

It stands outside the sandbox, between the server and the command, so that a job has it too. It
starts for every command, and so imports next to nothing.
"""

import os
import resource
import signal
import sys

MIB = 1 << 20
PAUSE_SECONDS = 0.2
KILLED = 128 + signal.SIGKILL
LEAST_ALLOCATION = 2048 * MIB  # node and the JVM map far more than they use
SCRATCH = "the chat's home, /tmp and package caches (~/.cache/*, ~/.npm/*) hold"


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def write(path: str, value: int) -> bool:
    try:
        with open(path, "w") as file:
            file.write(str(value))
    except OSError:
        return False
    return True


def total(path: str, *names: str) -> int:
    """For the kernel's files that have a name and a number on each line."""
    rows = map(str.split, read(path).splitlines())
    return sum(int(row[1]) for row in rows if row and row[0] in names)


def family(top: int) -> dict[int, tuple[int, int]]:
    """The process and all below it, each with its threads and its resident bytes."""
    children: dict[int, list[int]] = {}
    sizes = {}
    for name in filter(str.isdecimal, os.listdir("/proc")):
        if fields := read(f"/proc/{name}/stat").rpartition(")")[2].split():
            children.setdefault(int(fields[1]), []).append(int(name))
            sizes[int(name)] = int(fields[17]), int(fields[21]) * resource.getpagesize()
    found = [top]
    for pid in found:
        found += children.pop(pid, ())
    return {pid: sizes[pid] for pid in found if pid in sizes}


def own_memory(pid: int, resident: int) -> int:
    """Without mapped files, and with only its share of what a fork left in common."""
    return total(f"/proc/{pid}/smaps_rollup", "Pss_Anon:", "Pss_Shmem:") * 1024 or resident


class Space:
    """Measures the scratch folders, but only when the disk has filled by enough to matter."""

    def __init__(self, most: int, du: str, folders: list[str]) -> None:
        self.most, self.du, self.folders = most, du, folders
        self.free, self.room = self.free_now(), MIB
        self.used: int | None = None
        self.measuring: tuple[int, int] | None = None  # du's process id and output

    def free_now(self) -> int:
        try:
            disk = os.statvfs(self.folders[0])
        except (IndexError, OSError):
            return 0
        return disk.f_bfree * disk.f_frsize

    def grows_past_limit(self, wait: bool = False) -> bool:
        """Being past it is not enough, or no command could clear up."""
        before, self.free = self.free, self.free_now()
        self.room -= max(before - self.free, 0)
        if self.room < 0 and not self.measuring:
            self.measuring = self.start_measuring()
        if not self.measuring or not os.waitpid(self.measuring[0], 0 if wait else os.WNOHANG)[0]:
            return False
        with open(self.measuring[1], "rb") as output:
            used = sum(int(line.split()[0]) for line in output if line[:1].isdigit()) * 1024
        earlier, self.used, self.measuring = self.used, used, None
        self.room += max(self.most - used, 0)
        return earlier is not None and used > max(earlier, self.most)

    def is_full(self) -> bool:
        self.grows_past_limit(wait=True)
        if (self.used or 0) > self.most:  # the command may have cleared up since
            self.room = -1
        self.grows_past_limit(wait=True)
        return (self.used or 0) > self.most

    def start_measuring(self) -> tuple[int, int]:
        output, writing = os.pipe()
        quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
        actions = [(os.POSIX_SPAWN_DUP2, writing, 1), quiet]
        pid = os.posix_spawnp(self.du, ["du", "-sk", *self.folders], {}, file_actions=actions)
        os.close(writing)
        self.room = MIB
        return pid, output


class Warden:
    def __init__(self, memory: int, processes: int, space: Space, cgroups: str) -> None:
        self.memory, self.processes, self.space = memory, processes, space
        self.cgroup = self.make_cgroup(cgroups) if cgroups else ""
        self.too_much_memory = (
            f"it passed the limit of {memory // MIB:,} MiB of memory (LOOMWEB_COMMAND_MEMORY_MIB)"
        )
        self.too_many_processes = (
            f"it passed the limit of {processes:,} processes and threads "
            "(LOOMWEB_COMMAND_PROCESSES)"
        )
        self.too_much_space = (
            f"{SCRATCH} more than the limit of {space.most // MIB:,} MiB of scratch space "
            "(LOOMWEB_SCRATCH_MIB): remove files there"
        )

    def make_cgroup(self, parent: str) -> str:
        cgroup = f"{parent}/command-{os.getpid()}"
        try:
            os.makedirs(cgroup, exist_ok=True)
        except OSError:
            return ""
        write(f"{cgroup}/memory.swap.max", 0)
        write(f"{cgroup}/memory.oom.group", 1)
        limits = {"memory.max": self.memory, "pids.max": self.processes}
        return cgroup if all(write(f"{cgroup}/{n}", most) for n, most in limits.items()) else ""

    def become(self, command: list[str]) -> None:
        """The kernel's limits are looser than the watched ones, since only a watch can say why."""
        write("/proc/self/oom_score_adj", 1000)
        ceilings = {resource.RLIMIT_CORE: 0}
        if self.space.folders:
            ceilings[resource.RLIMIT_FSIZE] = 2 * self.space.most
        if not (self.cgroup and write(f"{self.cgroup}/cgroup.procs", os.getpid())):
            ceilings[resource.RLIMIT_DATA] = max(2 * self.memory, LEAST_ALLOCATION)
        for kind, most in ceilings.items():
            lowest = min(n for n in (most, *resource.getrlimit(kind)) if n >= 0)
            resource.setrlimit(kind, (lowest, lowest))
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execvp(command[0], command)

    def passed_in_cgroup(self) -> str:
        if self.cgroup and total(f"{self.cgroup}/memory.events", "oom_kill"):
            return self.too_much_memory
        if self.cgroup and total(f"{self.cgroup}/pids.events", "max"):
            return self.too_many_processes
        return ""

    def passed(self, members: dict[int, tuple[int, int]]) -> str:
        if sum(threads for threads, _ in members.values()) > self.processes:
            return self.too_many_processes
        at_most = sum(resident for _, resident in members.values())
        exact = (own_memory(pid, resident) for pid, (_, resident) in members.items())
        if at_most > self.memory and sum(exact) > self.memory:
            return self.too_much_memory
        return self.too_much_space if self.space.grows_past_limit() else self.passed_in_cgroup()

    def watch(self, child: int) -> tuple[int, str]:
        """The command's exit status, and what there is to say of its limits."""
        while True:
            signal.sigtimedwait([signal.SIGCHLD], PAUSE_SECONDS)
            ended, state = os.waitpid(child, os.WNOHANG)
            if ended:
                status = os.waitstatus_to_exitcode(state)
                return 128 - status if status < 0 else status, self.afterword()
            if why := self.passed(members := family(child)):
                for pid in members:
                    try:
                        os.kill(pid, signal.SIGKILL)
                    except OSError:
                        continue
                os.waitpid(child, 0)
                return KILLED, f"the command was ended: {why}"

    def afterword(self) -> str:
        return self.passed_in_cgroup() or (self.too_much_space if self.space.is_full() else "")


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    (memory, processes, scratch, cgroups, du, *folders), command = (
        arguments[:split],
        arguments[split + 1 :],
    )
    space = Space(int(scratch) * MIB, du, folders)
    warden = Warden(int(memory) * MIB, int(processes), space, cgroups)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    if not (child := os.fork()):
        try:
            warden.become(command)
        except OSError as error:
            print(f"the command could not start: {error.strerror}", file=sys.stderr)
            return 126
    status, words = warden.watch(child)
    if words:
        print(f"\n[{words}]", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
