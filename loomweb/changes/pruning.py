"""Frees the snapshots that no chat needs, and the oldest of those that are past the budget."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from loomweb.changes.git import Git, Gone, split
from loomweb.changes.recording import running_in
from loomweb.changes.records import record_from
from loomweb.changes.snapshots import IN_PLACE_INDEX, chat_folder, holding

FILLED = 0.8  # of the budget, after it was passed, so that not every turn has to prune
TREE_ENTRY = re.compile(rb"(\d+) [^\0]+\0(.{20})", re.DOTALL)


@dataclass(frozen=True)
class Need:
    """Objects that are of use only together."""

    used: float
    record: str = ""
    tree: str = ""
    index: Path | None = None


def bytes_used(repository: Path) -> int:
    if not repository.exists():
        return 0
    counts = dict(re.findall(rb"(.+): (\d+)", Git(repository).run("count-objects", "-v")))
    return int(counts[b"size"]) * 1024


def copy_start(repository: Path, source: str, fork: str) -> None:
    if (start := chat_folder(repository, source) / "start").exists():
        chat_folder(repository, fork).mkdir(exist_ok=True)
        shutil.copyfile(start, chat_folder(repository, fork) / "start")


def prune(
    repository: Path, records_by_chat: Callable[[], Mapping[str, Iterable[str]]], budget: int
) -> None:
    """`records_by_chat` gives every chat of the project, with the records that its log names."""
    if not repository.exists():
        return
    git = Git(repository)
    with holding(repository, alone=True), git.reader() as read:
        chats = records_by_chat()
        for folder in repository.glob("chats/*"):
            if folder.name not in chats:
                shutil.rmtree(folder)
        files = {path.parent.name + path.name: path for path in repository.glob("objects/??/*")}
        sizes = {name: path.stat().st_blocks * 512 for name, path in files.items()}
        kept: set[str] = set()

        def in_tree(tree: str, found: set[str]) -> set[str]:
            """What it needs beyond the trees that are kept already."""
            if tree not in kept and tree not in found:
                found.add(tree)
                for mode, name in TREE_ENTRY.findall(read(tree)):
                    if mode == b"40000":
                        in_tree(name.hex(), found)
                    else:
                        found.add(name.hex())
            return found

        def objects_of(need: Need) -> set[str]:
            if need.index:
                entries = split(git.run("ls-files", "-z", "--stage", index=need.index))
                return {entry.split()[1] for entry in entries}
            if need.tree:
                return in_tree(need.tree, set())
            return {need.record, *record_from(read(need.record)).objects()}

        for _, running in running_in(repository):
            kept |= in_tree(running.tree, set())
        needs = sorted(needs_of(repository, chats, files), key=lambda need: -need.used)
        room = budget * FILLED if sum(sizes.values()) > budget else budget
        room -= sum(sizes.get(name, 0) for name in kept)
        for need in needs:
            with suppress(Gone):
                more = objects_of(need) - kept
                if (size := sum(sizes.get(name, 0) for name in more)) <= room:
                    kept |= more
                    room -= size
                elif need.index:
                    need.index.unlink()
        for name in files.keys() - kept:
            files[name].unlink()


def needs_of(
    repository: Path, chats: Mapping[str, Iterable[str]], objects: Mapping[str, Path]
) -> Iterator[Need]:
    names = {name for logged in chats.values() for name in logged}
    for file in repository.glob("chats/*/records"):
        names.update(file.read_text().split())  # some may not be in the log yet
    yield from (Need(objects[n].stat().st_mtime, record=n) for n in names if n in objects)
    starts = list(repository.glob("chats/*/start"))
    for start in starts:
        used = max(file.stat().st_mtime for file in start.parent.iterdir())
        yield Need(used, tree=json.loads(start.read_bytes())[0])
    if not starts:
        (repository / IN_PLACE_INDEX).unlink(missing_ok=True)
    for index in (*repository.glob(IN_PLACE_INDEX), *repository.glob("chats/*/index")):
        yield Need(index.stat().st_mtime, index=index)
