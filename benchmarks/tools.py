"""The tools in a tree of 100,000 files, beside `find` and `grep -r`."""

import subprocess
from collections.abc import Callable, Iterator

from benchmarks.rig import Figure, Rig, seconds_for
from loomweb.agent.tools.list_files import ListFiles, list_files
from loomweb.agent.tools.search import Search, search
from loomweb.changes.snapshots import Snapshots
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import Workspace
from tests.support.files import lay_out


def best(work: Callable[[], object]) -> float:
    return min(seconds_for(work) for _ in range(3)) * 1000


def measure(rig: Rig) -> Iterator[Figure]:
    files = {
        f"src/{n // 1000}/{n // 50}/{n}.py": "total = add(total, price)\n" * 40
        for n in range(100_000)
    }
    root = lay_out(
        rig.new_folder(), files | {".gitignore": "".join(f"*.x{n}\n" for n in range(100))}
    )
    reach = Reach(root, rig.new_folder() / "snapshots")
    workspace = Workspace(reach, Instructions(root, sources=(root / "AGENTS.md",)), room=30_000)

    def program(*command: str) -> float:
        return best(lambda: subprocess.run(command, cwd=root, stdout=subprocess.DEVNULL))

    listing = best(lambda: list_files(ListFiles(glob="*.py"), workspace))
    yield Figure(
        "list_files in 100,000 files, against find", listing, program("find", "-name", "*.py"), "ms"
    )
    searching = best(lambda: search(Search(pattern=r"def \w+"), workspace))
    yield Figure(
        "search in 100,000 files, against grep -r",
        searching,
        program("grep", "-rE", r"def \w+"),
        "ms",
    )
    snapshot = best(Snapshots(reach).take)
    yield Figure(
        "a snapshot for undo, against find -size", snapshot, program("find", "-size", "+8M"), "ms"
    )
