"""Keeps the files that a tool call changes, as they were before it and after it."""

import hashlib
import json
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from loomweb.base.writing import replace_file
from loomweb.changes.git import Git, joined, split
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError, content_of

LARGEST_FILE = 8 * 1024 * 1024
MOST_FILES = 250_000
MOST_BYTES = 2 * 1024 * 1024 * 1024
ABSENT = ""
PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"


class Edit(NamedTuple):
    """A state is git's mode and object id, with a space between."""

    path: str
    before: str
    after: str
    unnamed: bool = False  # an instruction source that is not approved
    mixed: bool = False  # someone else changed it between two of the turn's calls


@dataclass(frozen=True)
class Snapshot:
    tree: str
    unseen: frozenset[str]  # there, but ignored or too large; a folder ends with a slash


def state_of(mode: str, content: bytes) -> str:
    return f"{mode} {hashlib.sha1(b'blob %d' % len(content) + bytes(1) + content).hexdigest()}"


def on_disk(path: Path) -> tuple[str, bytes] | None:
    """Its mode and bytes."""
    try:
        if stat.S_ISLNK(mode := path.lstat().st_mode):
            return LINK, os.fsencode(os.readlink(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(mode):
        return None
    return EXECUTABLE if mode & stat.S_IXUSR else PLAIN, content_of(path)


class Snapshots:
    def __init__(self, reach: Reach) -> None:
        self.root, self.private = reach.root, reach.out_of_reach
        self.git = Git(reach.snapshots, reach.root)
        self.start = reach.snapshots / "chats" / reach.chat / "start"

    def put(self, content: bytes) -> str:
        return (
            self.git.run("hash-object", "-w", "--stdin", "--no-filters", input=content)
            .decode()
            .strip()
        )

    def get(self, state: str) -> bytes:
        return self.git.run("cat-file", "blob", state.split()[-1])

    def get_many(self, states: Iterable[str]) -> list[bytes]:
        """With one git process. An absent file is empty."""
        states = list(states)
        names = "".join(f"{state.split()[-1]}\n" for state in states if state)
        output, contents = BytesIO(self.git.run("cat-file", "--batch", input=names.encode())), []
        for state in states:
            if state and not (size := output.readline().split()[-1]).isdigit():
                raise ToolError("its snapshots are gone")
            contents.append(output.read(int(size) + 1)[:-1] if state else b"")
        return contents

    def mark_start(self, before: Snapshot | None = None) -> None:
        """Call it for each change. The first one's `before` is where the chat began."""
        if not self.start.exists():
            before = before or self.take()
            replace_file(self.start, json.dumps([before.tree, sorted(before.unseen)]).encode())

    def tree_at_start(self) -> str:
        return str(json.loads(self.start.read_bytes())[0]) if self.start.exists() else ""

    def since_start(self) -> list[Edit]:
        """All that differs from the moment before the chat's first change, whoever changed it."""
        if not self.start.exists():
            return []
        tree, unseen = json.loads(self.start.read_bytes())
        return self.between(Snapshot(tree, frozenset(unseen)), self.take())

    def keep(self, path: Path) -> str:
        found = on_disk(path)
        return f"{found[0]} {self.put(found[1])}" if found else ABSENT

    def save(self, edits: Iterable[Edit]) -> str:
        """Gives the list's name, which is empty if nothing changed."""
        changed = [edit for edit in edits if edit.before != edit.after]
        return self.put(json.dumps(changed).encode()) if changed else ""

    def load(self, name: str) -> list[Edit]:
        return [Edit(*fields) for fields in json.loads(self.get(name))]

    def take(self) -> Snapshot:
        """Of the whole project, since a command may change any of it."""
        wanted, unseen, size = set(), set(self.git.ignored()), 0
        for path in self.git.walk("", "."):
            if path.endswith("/"):
                unseen.update(self.git.ignored(path))
            elif (length := self.size_of(f"{self.root}/{path}")) is None:
                unseen.add(path)
            else:
                wanted.add(path)
                size += length
        if len(wanted) > MOST_FILES or size > MOST_BYTES:
            raise ToolError(f"the project has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB")
        with self.git.lock:
            (self.git.repository / "snapshot-index.lock").unlink(missing_ok=True)  # left by a crash
            gone = set(split(self.git.indexed("ls-files", "-z"))) - wanted
            if gone:
                self.git.indexed(
                    "update-index", "--force-remove", "-z", "--stdin", input=joined(gone)
                )
            options = ["--add", "--remove", "--replace", "-z", "--stdin"]
            self.git.indexed("update-index", *options, input=joined(sorted(wanted)))
            return Snapshot(self.git.indexed("write-tree").decode().strip(), frozenset(unseen))

    def size_of(self, path: str) -> int | None:
        """None for a file that is not to be kept."""
        try:
            found = os.lstat(path)
        except OSError:
            return None
        readable = stat.S_ISLNK(found.st_mode) or os.access(path, os.R_OK)
        keepable = readable and found.st_size <= LARGEST_FILE and not self.private.cover(path)
        return found.st_size if keepable else None

    def between(self, before: Snapshot, after: Snapshot) -> list[Edit]:
        fields = split(
            self.git.run("diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree)
        )
        edits = []
        for change, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, status = change[1:].split()
            # A file that only began or ceased to be ignored was neither added nor deleted.
            if not (is_unseen(path, before) if status == "A" else is_unseen(path, after)):
                states = (
                    ABSENT if status == "A" else f"{old_mode} {old}",
                    ABSENT if status == "D" else f"{new_mode} {new}",
                )
                edits.append(Edit(path, *states))
        return edits


def is_unseen(path: str, snapshot: Snapshot) -> bool:
    folders = (path[: index + 1] for index, character in enumerate(path) if character == "/")
    return not snapshot.unseen.isdisjoint([path, *folders])
