"""The tools in a repository of 50,000 files, beside git. Figures are CPU, children included."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from benchmarks.rig import Figure, Rig
from loomweb.agent.running import Command, run_command
from loomweb.agent.tools.list_files import ListFiles, list_files
from loomweb.agent.tools.search import Search, search
from loomweb.changes.stamps import SETTLING_NANOSECONDS
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import Workspace
from tests.support.git import commit, git

Work = Callable[[], object]
ROUNDS = 5


def milliseconds(work: Work) -> float:
    before = sum(os.times()[:4])
    work()
    return (sum(os.times()[:4]) - before) * 1000


def compared(name: str, ours: Work, baseline: Work, most: float | None = None) -> Figure:
    """In turns, so that both meet the same load. The first round only warms the caches."""
    rounds = [(milliseconds(ours), milliseconds(baseline)) for _ in range(1 + ROUNDS)][1:]
    return Figure(name, median(r[0] for r in rounds), median(r[1] for r in rounds), "ms", most)


def measure(rig: Rig) -> Iterator[Figure]:
    files = {
        f"src/{n // 1000}/{n // 50}/{n}.py": "total = add(total, price)\n" * 40
        for n in range(50_000)
    }
    files |= {".gitignore": "".join(f"*.x{n}\n" for n in range(100)), "src/z.py": "def f(): 404\n"}
    root, data = commit(rig.new_folder(), files), rig.new_folder()
    reach = Reach(root, data / "snapshots", private=(data,))
    workspace = Workspace(reach, Instructions(root, sources=(root / "AGENTS.md",)), room=30_000)
    time.sleep(SETTLING_NANOSECONDS / 1e9)
    status = partial(git, root, "status")

    def find(pattern: str) -> None:
        assert search(Search(pattern=pattern), workspace).text == "src/z.py:1: def f(): 404"

    def run(text: str) -> None:
        command = Command(text, root, seconds=60, confined=True, network=False, hosts=())
        assert asyncio.run(run_command(command, workspace)).text == "exit status 0"

    yield compared(
        "list_files in 50,000 files, against git ls-files",
        lambda: list_files(ListFiles(glob="*.py"), workspace),
        partial(git, root, "ls-files", "--cached", "--others", "--exclude-standard", "*.py"),
    )
    for kind, pattern in (("a word", r"def \w+"), ("no word", r"\d{3}")):
        name = f"search with {kind} in 50,000 files, against git grep -P"
        yield compared(name, partial(find, pattern), partial(git, root, "grep", "-P", pattern), 1.5)
    yield compared("an empty command there, against git status", partial(run, ":"), status, 4)
    yield compared(
        "a command that changes a file, against git status",
        partial(run, "echo >> src/z.py"),
        status,
    )
