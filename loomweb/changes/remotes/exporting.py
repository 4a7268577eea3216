"""Writes out the files of a commit, or of a folder. No hook, filter or attribute applies."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from loomweb.base.errors import BadInput
from loomweb.base.nofollow import open_file
from loomweb.base.writing import replace_file, replace_with_link
from loomweb.changes.remotes.relay import Relay, lines

MOST_FILES = 50_000
MOST_BYTES = 256 * 1024 * 1024
DEEPEST = 100
ABBREVIATED = re.compile(r"[0-9a-fA-F]{7,40}")


class Entry(NamedTuple):
    path: str
    mode: int
    size: int
    blob: str = ""


def commit_at(relay: Relay, ref: str) -> str | None:
    """A commit's full name wins over a branch or tag, so that no remote can move a pin."""
    refs = relay.text("for-each-ref", "--format=%(refname)").split("\n")
    named = [name for name in (f"refs/heads/{ref}", f"refs/tags/{ref}") if name in refs]
    if ABBREVIATED.fullmatch(ref):
        objects = relay.text("rev-parse", f"--disambiguate={ref.lower()}").split()
        if len(commits := relay.commits_among(objects)) == 1:
            return commits[0]
        if len(ref) == 40:
            return None
    if not named:
        return None
    peeled = relay.text("cat-file", "--batch-check", input=lines([f"{named[0]}^{{commit}}"]))
    return None if peeled.endswith(" missing") else peeled.split()[0]


def split_place(relay: Relay, place: str) -> tuple[str, str]:
    """A ref and a folder, from `feature/x/skills`. If no ref fits, the first part stands for it."""
    parts = place.split("/")
    refs = relay.text("for-each-ref", "--format=%(refname:lstrip=2)").split("\n")
    length = next((n for n in range(len(parts), 1, -1) if "/".join(parts[:n]) in refs), 1)
    return "/".join(parts[:length]), "/".join(filter(None, parts[length:]))


def export(relay: Relay, commit: str, folder: str, into: Path, scratch: Path) -> None:
    """`into` gets what the commit has under `folder`, without submodules."""
    tree = f"{commit}:{folder}"
    if relay.text("cat-file", "--batch-check=%(objecttype)", input=lines([tree])) != "tree":
        raise BadInput(f"commit {commit[:8]} has no folder {folder}: check the address")
    listing, contents = scratch / "listing", scratch / "contents"
    relay.run("ls-tree", "-r", "-l", "-z", tree, output=listing, seconds=60)
    entries = within_limits(listed(listing))
    relay.run("cat-file", "--batch=", input=lines(each.blob for each in entries), output=contents)
    with contents.open("rb") as blobs:
        for entry in entries:
            write(into, entry, blobs.read(entry.size + 2)[1:-1])  # each lies between two newlines


def listed(listing: Path) -> Iterator[Entry]:
    if listing.stat().st_size > MOST_BYTES:
        raise too_large()
    for row in listing.read_bytes().split(b"\0")[:-1]:
        about, _, path = row.partition(b"\t")
        mode, kind, blob, size = about.decode().split()
        if kind == "blob":
            yield Entry(os.fsdecode(path), int(mode, 8), int(size), blob)


def copy(folder: Path, into: Path, hidden: Sequence[Path]) -> None:
    """A link stays a link, so nothing outside `folder` is read."""
    for entry in within_limits(walked(folder, hidden)):
        if stat.S_ISLNK(entry.mode):
            write(into, entry, os.fsencode(os.readlink(folder / entry.path)))
        else:
            with open_file(folder / entry.path) as file:
                write(into, entry, file.read(entry.size))


def walked(top: Path, hidden: Sequence[Path]) -> Iterator[Entry]:
    pending = [top]
    while pending:
        for path in pending.pop().iterdir():
            found = path.lstat()
            if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield Entry(str(path.relative_to(top)), found.st_mode, found.st_size)
            elif stat.S_ISDIR(found.st_mode) and path.name != ".git" and path not in hidden:
                pending.append(path)


def too_large() -> BadInput:
    return BadInput(
        f"a library may hold {MOST_FILES:,} files and {MOST_BYTES >> 20} MiB, "
        f"{DEEPEST} folders deep: give the address of the folder that has the skills"
    )


def within_limits(entries: Iterator[Entry]) -> list[Entry]:
    kept, size = [], 0
    for count, entry in enumerate(entries, 1):
        parts, size = entry.path.lower().split("/"), size + entry.size
        if count > MOST_FILES or size > MOST_BYTES or len(parts) > DEEPEST:
            raise too_large()
        if {"", ".", "..", ".git"}.isdisjoint(parts):
            kept.append(entry)
    return kept


def write(into: Path, entry: Entry, content: bytes) -> None:
    if not stat.S_ISLNK(entry.mode):
        mode = 0o755 if entry.mode & stat.S_IXUSR else 0o644
        replace_file(into / entry.path, content, mode=mode, durable=False)
    elif content and b"\0" not in content:
        replace_with_link(into / entry.path, content)
