"""All that differs from where a chat began, arranged for a person to read."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from loomweb.base.paths import real
from loomweb.base.text import storable
from loomweb.changes.branches import is_merging
from loomweb.changes.confined_git import ConfinedGit
from loomweb.changes.git import split
from loomweb.changes.looking import LARGEST_FILE
from loomweb.changes.snapshots import ABSENT, EXECUTABLE, Edit, Snapshots, on_disk
from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File
from loomweb.sandbox.stopping import raise_if_stopped

LARGE_FOLDER = 50  # files
LISTED_FILES = 200
DIFF_CHARACTERS = 200_000
COMPARED_BYTES = 32 * 1024 * 1024
SUBMODULE = "160000"
TOO_LONG = "\\ The diff is too long to show\n"

Status = Literal["added", "modified", "deleted"]


class Difference(NamedTuple):
    path: str
    status: Status
    before: str  # git's mode and object id


@dataclass(frozen=True)
class Row:
    """A file with its diff, or a large folder with its count."""

    path: str
    status: Status
    diff: str = ""
    files: int = 0


@dataclass(frozen=True)
class Baseline:
    """A tree in the repository that `run` runs git in."""

    run: Callable[..., bytes]
    tree: str

    def folders(self) -> set[str]:
        return set(split(self.run("ls-tree", "-r", "-d", "-z", "--name-only", self.tree)))

    def contents(self, states: Iterable[str]) -> dict[str, bytes]:
        """By object id. What is too large to compare is left out."""
        asked = "".join(f"{state.split()[1]}\n" for state in states).encode()
        wanted, room = [], COMPARED_BYTES
        for line in self.run("cat-file", "--batch-check", input=asked).decode().splitlines():
            name, kind, *size = line.split()
            if kind == "blob" and int(size[0]) <= min(room, LARGEST_FILE):
                wanted.append(name)
                room -= int(size[0])
        stream = BytesIO(self.run("cat-file", "--batch", input="\n".join([*wanted, ""]).encode()))
        return {name: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for name in wanted}


def in_checkout(git: ConfinedGit, fetched: str) -> tuple[Baseline, list[Difference]]:
    """Commits that came in from the project are no part of it."""
    heads = ("HEAD", "MERGE_HEAD") if is_merging(git) else ("HEAD",)
    base = git.answer("merge-base", fetched, *heads) or fetched
    fields = split(git.run("diff", "--raw", "-z", "--no-renames", "--no-abbrev", base, "--"))
    found = {
        path: Difference(path, "added", ABSENT)
        for path in split(git.run("ls-files", "-z", "--others", "--exclude-standard"))
    }
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        mode, _, old, _, letter = change[1:].split()
        is_gone = letter == "D" and path not in found
        status: Status = "added" if letter == "A" else "deleted" if is_gone else "modified"
        found[path] = Difference(path, status, ABSENT if letter == "A" else f"{mode} {old}")
    return Baseline(git.run, base), sorted(found.values())


def in_place(snapshots: Snapshots) -> tuple[Baseline, list[Difference]]:
    found = [
        Difference(edit.path, status_of(edit), edit.before) for edit in snapshots.since_start()
    ]
    return Baseline(snapshots.git.run, snapshots.tree_at_start()), found


def status_of(edit: Edit) -> Status:
    return "added" if not edit.before else "deleted" if not edit.after else "modified"


def large_folders(paths: Iterable[str], is_whole: Callable[[str], bool]) -> dict[str, list[str]]:
    """The paths by their outermost folder that came or went whole, where those are many."""
    inside = defaultdict(list)
    for path in paths:
        folders = map(str, reversed(PurePosixPath(path).parents[:-1]))
        if folder := next(filter(is_whole, folders), None):
            inside[folder].append(path)
    return {folder: paths for folder, paths in inside.items() if len(paths) >= LARGE_FOLDER}


def folded(
    differences: Sequence[Difference], start: Baseline, top: Path, kept: Collection[str]
) -> tuple[list[Difference], list[Row]]:
    """The single files, and a row for each large folder. Paths in `kept` stay single."""
    if len(differences) < LARGE_FOLDER:
        return list(differences), []
    old_folders, rows, gone = start.folders(), [], set[str]()
    tests: dict[Status, Callable[[str], bool]] = {
        "added": lambda folder: folder not in old_folders,
        "deleted": lambda folder: not (top / folder).exists(),
    }
    for status, is_whole in tests.items():
        paths = (d.path for d in differences if d.status == status and d.path not in kept)
        for folder, inside in large_folders(paths, is_whole).items():
            rows.append(Row(storable(f"{folder}/"), status, files=len(inside)))
            gone.update(inside)
    return [difference for difference in differences if difference.path not in gone], rows


def with_diffs(differences: Sequence[Difference], start: Baseline, top: Path) -> list[Row]:
    contents = start.contents(d.before for d in differences if d.before)
    rows, room = [], DIFF_CHARACTERS
    for difference in differences:
        raise_if_stopped()
        diff = diff_of(difference, contents, top) if room > 0 else TOO_LONG
        diff = diff if len(diff) <= room else TOO_LONG
        room -= len(diff)
        rows.append(Row(storable(difference.path), difference.status, diff))
    return rows


def diff_of(difference: Difference, contents: dict[str, bytes], top: Path) -> str:
    mode, _, name = difference.before.partition(" ")
    file, path, new = top / difference.path, storable(difference.path), None
    if mode == SUBMODULE or (file.is_dir() and not file.is_symlink() and not mode):
        return "\\ A repository of its own\n"
    if mode and name not in contents:
        return TOO_LONG
    # The list comes from a git that a command can configure, so no path may lead out.
    if (
        difference.status != "deleted"
        and real(file.parent) == file.parent
        and file.is_relative_to(top)
    ):
        try:
            if file.lstat().st_size > LARGEST_FILE:
                return TOO_LONG
            if found := on_disk(file):
                new = File(path, found[1], found[0] == EXECUTABLE)
        except OSError as error:
            return f"\\ It cannot be read: {error.strerror}\n"
    return file_diff(File(path, contents[name], mode == EXECUTABLE) if mode else None, new)
