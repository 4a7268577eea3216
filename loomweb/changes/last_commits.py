"""The last commit of each of many groups of files, from three runs of git.

A command can write the repository, so every word of this is only what the repository claims.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from loomweb.base.text import shortened, storable
from loomweb.changes.confined_git import ConfinedGit
from loomweb.changes.git import split
from loomweb.instructions.layouts import folders_above
from loomweb.instructions.reading import IGNORED

MOST_PATHSPECS = 2000
LONGEST_FIELD = 1024 * 1024
LINK = "120000"
LOG = (
    *("log", "-z", "--raw", "-c", "--root", "--no-abbrev", "--no-renames", "--no-ext-diff"),
    *("--no-show-signature", "--no-follow", "--no-color", "--no-mailmap", "--no-notes"),
    *("--encoding=UTF-8", "--format=%H%n%at%n%D%n%an%n%ae%n%s"),
)


class Files(NamedTuple):
    """Paths are relative to the repository's top."""

    contents: tuple[tuple[str, bytes], ...]
    folder: str = ""  # if they are all that it holds


class Commit(NamedTuple):
    id: str
    at: datetime | None
    author: str
    subject: str
    is_cut_off: bool  # a shallow clone's oldest commit, which seems to add every file


class Provenance(NamedTuple):
    is_committed: bool = False  # the present commit holds some of the files
    differs: bool = False
    commit: Commit | None = None  # None if it was not found in time


def last_commits(git: ConfinedGit, groups: Mapping[str, Files]) -> dict[str, Provenance]:
    if not groups or (head := git.answer("rev-parse", "--verify", "--quiet", "HEAD")) is None:
        return dict.fromkeys(groups, Provenance())
    owners = Owners(groups)
    blobs, held = dict[str, str](), defaultdict[str, set[str]](set)
    for entry in split(git.run("ls-tree", "-r", "-z", head, "--", *owners.pathspecs)):
        about, _, path = entry.partition("\t")
        blobs[path] = about.rpartition(" ")[2]
        if not about.startswith(LINK) and IGNORED.isdisjoint(path.split("/")):
            for name in owners.of(path):
                held[name].add(path)
    commits: dict[str, Commit] = {}
    with git.stream(*LOG, head, "--", *owners.pathspecs) as output:
        for commit, path, blob in changes_in(output) if held else ():
            # A change that a merge dropped is not where the present bytes came from.
            if blob == blobs.get(path, "0" * len(blob)):
                commits |= {n: commit for n in owners.of(path) if n in held and n not in commits}
            if len(commits) == len(held):
                break
    return {
        name: Provenance(name in held, differs(files, held.get(name, ()), blobs), commits.get(name))
        for name, files in groups.items()
    }


class Owners:
    """Which groups a path belongs to."""

    def __init__(self, groups: Mapping[str, Files]) -> None:
        self.by_place, specs = defaultdict[str, list[str]](list), set[str]()
        for name, files in groups.items():
            apart = [path for path, _ in files.contents if files.folder not in folders_above(path)]
            for place in filter(None, (files.folder, *apart)):
                self.by_place[place].append(name)
            # Git tries each pathspec on each entry, so sibling folders share their parent's.
            specs.update(filter(None, (os.path.dirname(files.folder) or files.folder, *apart)))
        self.pathspecs = sorted(specs) if len(specs) <= MOST_PATHSPECS else ["."]

    def of(self, path: str) -> list[str]:
        return [name for at in (path, *folders_above(path)) for name in self.by_place.get(at, ())]


def differs(files: Files, committed: Iterable[str], blobs: Mapping[str, str]) -> bool:
    contents = dict(files.contents)
    is_same = all(is_blob(content, blobs.get(path, "")) for path, content in contents.items())
    return not is_same or any(path not in contents for path in committed)


def is_blob(content: bytes, blob: str) -> bool:
    """Git may have given the file other line ends than it keeps."""
    hasher = hashlib.sha256 if len(blob) == 64 else hashlib.sha1
    forms = content, content.replace(b"\r\n", b"\n")
    return any(hasher(b"blob %d\0%s" % (len(form), form)).hexdigest() == blob for form in forms)


def changes_in(output: Iterable[bytes]) -> Iterator[tuple[Commit, str, str]]:
    """Each changed path with its commit and its new blob, the newest first."""
    fields, commit = fields_of(output), None
    for field in fields:
        if not (field := field.lstrip("\n")).startswith(":"):
            commit = commit_from(field) if field else commit
        elif commit and len(words := field.split(" ")) > 2:
            yield commit, next(fields, ""), words[-2]


def fields_of(output: Iterable[bytes]) -> Iterator[str]:
    rest = b""
    for piece in output:
        *whole, rest = (rest + piece).split(b"\0")
        yield from map(os.fsdecode, whole)
        if len(rest) > LONGEST_FIELD:
            return


def commit_from(field: str) -> Commit:
    lines = [shortened(storable(line), 200) for line in field.split("\n", 5)]
    name, seconds, marks, author, email, subject = lines + [""] * (6 - len(lines))
    at = None
    with suppress(ValueError, OverflowError, OSError):
        at = datetime.fromtimestamp(int(seconds), UTC)
    return Commit(name, at, f"{author} <{email}>", subject, "grafted" in marks.split(", "))
