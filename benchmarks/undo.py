"""Undoing a command that rewrote 5,000 files, beside git restoring the same files."""

from collections.abc import Iterator

from benchmarks.rig import Figure, Rig, seconds_for
from tests.support.git import commit, git
from tests.support.local_chat import LocalChat, tree


def measure(rig: Rig) -> Iterator[Figure]:
    files = {f"src/{n // 50}/{n}.py": f"total = add(total, {n})\n" * 40 for n in range(5000)}
    root = commit(rig.new_folder(), files)
    chat, before = LocalChat(root, rig.new_folder() / "snapshots"), tree(root)
    chat.turn("sed -i s/total/sum/ src/*/*.py")
    undoing = seconds_for(chat.undo)
    assert tree(root) == before
    redoing = seconds_for(chat.redo)
    assert tree(root) != before
    restoring = seconds_for(lambda: git(root, "restore", "."))
    for command, seconds in (("/undo", undoing), ("/redo", redoing)):
        name = f"{command} of 5,000 files, against git restore"
        yield Figure(name, seconds * 1000, restoring * 1000, "ms")
