"""Keeps the files that a tool call changes, as they were before it and after it.

A project's chats share one repository, so that a file is kept once. In it, `chats/ID` holds:

    records   the names of the records that the chat made
    start     the snapshot from before its first change, if it works in place
    running   while a command runs: its snapshot, and what other chats record meanwhile
    index     git's index, if the chat has a checkout
"""

import fcntl
import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from loomweb.base.writing import replace_file
from loomweb.changes.confined_git import ConfinedGit, GitFailed
from loomweb.changes.git import Git, Gone, failure, joined, split
from loomweb.changes.locking import acquired, share
from loomweb.changes.looking import Look, modes_of
from loomweb.changes.records import ABSENT as ABSENT
from loomweb.changes.records import EXECUTABLE as EXECUTABLE
from loomweb.changes.records import LINK, PLAIN, Record, is_within, record_from
from loomweb.changes.records import Edit as Edit
from loomweb.changes.remembering import Remembered
from loomweb.changes.repository import Repository
from loomweb.changes.stamps import stamps_of
from loomweb.changes.unkept import Unkept, status_of, survey
from loomweb.sandbox import launching
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError, content_of

MOST_FILES = 250_000
MOST_BYTES = 2 * 1024 * 1024 * 1024
IN_PLACE_INDEX = "snapshot-index"
TOUCHED = "-c", "core.preloadIndex=false", "diff-files", "--name-only", "-z"

last_looks: Remembered[tuple[object, Look]] = Remembered()


@dataclass(frozen=True)
class Snapshot:
    tree: str
    modes: dict[str, int]  # the permissions of its files, and of every folder that was seen
    unkept: Unkept
    head: str
    began: int  # in nanoseconds, like a file's times

    @property
    def unseen(self) -> frozenset[str]:
        """The files that are there but not in the tree, and the folders that may hold more."""
        files = (path for path in self.unkept.marks if not path.endswith("/"))
        return frozenset((*files, *self.unkept.unread, *self.unkept.passed))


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


def chat_folder(repository: Path, chat: str) -> Path:
    return repository / "chats" / chat


@contextmanager
def holding(repository: Path, alone: bool = False) -> Iterator[None]:
    """Pruning holds the repository alone, so it never meets an object that nothing names yet."""
    with open(repository / "use.lock", "a") as file:
        if alone:
            fcntl.flock(file, fcntl.LOCK_EX)
        else:
            share(file)
        yield


class Snapshots:
    def __init__(self, reach: Reach) -> None:
        self.reach, self.root, self.private = reach, reach.top, reach.out_of_reach
        self.git = Git(reach.snapshots)
        self.folder = chat_folder(reach.snapshots, reach.chat)
        self.start = self.folder / "start"
        self.index = self.folder / "index" if reach.checkout else reach.snapshots / IN_PLACE_INDEX
        self.lock = FileLock(f"{self.index}.busy")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Until it ends, no other chat in this root takes a snapshot or records a change."""
        with holding(self.git.repository):
            self.folder.mkdir(parents=True, exist_ok=True)
            with acquired(self.lock):
                yield

    def put(self, content: bytes) -> str:
        options = "-w", "--stdin", "--no-filters"
        return self.git.run("hash-object", *options, input=content).decode().strip()

    def get_many(self, states: Iterable[str]) -> list[bytes]:
        """With one git process. An absent file is empty."""
        with self.git.reader() as read:
            return [read(state) if state else b"" for state in states]

    def keep(self, path: Path) -> str:
        found = on_disk(path)
        return f"{found[0]} {self.put(found[1])}" if found else ABSENT

    def save(self, record: Record) -> str:
        """Gives its name."""
        with self.locked(), open(self.folder / "records", "a") as names:
            name = self.put(record.as_bytes())
            names.write(f"{name}\n")
        return name

    def load(self, names: Iterable[str]) -> list[Record]:
        return list(map(record_from, self.get_many(names)))

    def head(self) -> str:
        return Repository(self.root, self.reach).head()

    def mark_start(self, before: Snapshot | None = None) -> None:
        """Call it for each change. The first one's `before` is where the chat began."""
        if not (self.reach.checkout or self.start.exists()):
            with self.locked():
                before = before or self.take()
                replace_file(self.start, json.dumps([before.tree, sorted(before.unseen)]).encode())

    def tree_at_start(self) -> str:
        """Empty if the chat has changed nothing yet."""
        return json.loads(self.start.read_bytes())[0] if self.start.exists() else ""

    def since_start(self) -> list[Edit]:
        """All that differs from the moment before the chat's first change, whoever changed it."""
        if not self.start.exists():
            return []
        with self.locked():
            tree, unseen = json.loads(self.start.read_bytes())
            try:
                self.get_many([tree])
            except Gone:
                raise ToolError("the snapshot of where this chat began is gone") from None
            return self.between(tree, self.take().tree, frozenset(unseen))

    def take(self) -> Snapshot:
        """Of the whole project, since a command may change any of it."""
        began = time.time_ns()
        with self.locked():
            Path(f"{self.index}.lock").unlink(missing_ok=True)  # left by a crash or a stop
            look = self.last_look()
            self.fill_index(look)
            unkept = survey(self.root, look.outermost, self.private)
            modes = look.modes | look.folder_modes
            modes |= modes_of(self.root, (path for path in unkept.marks if path.endswith("/")))
            tree = self.indexed("write-tree").decode().strip()
            last_looks.put(self.index, (self.terms(), look), len(look.sizes) + 1)
        return Snapshot(tree, modes, unkept, self.head(), began)

    def terms(self) -> object:
        """A look counts only while these are as it left them."""
        return self.root, self.reach.private, stamps_of(self.index.parent, [self.index.name])

    def last_look(self) -> Look:
        terms, look = last_looks.take_out(self.index) or (None, None)
        return look if look and terms == self.terms() else Look()

    def indexed(self, *arguments: str, input: bytes = b"") -> bytes:
        return self.git.run(*arguments, input=input, tree=self.root, index=self.index)

    def fill_index(self, look: Look) -> None:
        is_first = look.listing is None
        stale, gone = look.renew(self.reach, lambda: split(self.indexed(*TOUCHED)))
        if len(look.sizes) > MOST_FILES or sum(look.sizes.values()) > MOST_BYTES:
            raise ToolError(f"the project has over {MOST_FILES:,} files or {MOST_BYTES >> 30} GiB")
        if is_first:
            gone = set(split(self.indexed("ls-files", "-z"))) - look.sizes.keys()
        if gone:
            self.indexed("update-index", "--force-remove", "-z", "--stdin", input=joined(gone))
        if stale:
            adding = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
            reading = self.indexed if launching.why_unavailable() else self.confined
            reading(*adding, input=joined(stale))

    def confined(self, *arguments: str, input: bytes) -> bytes:
        """Git opens files by path, and a running command could swap a folder for a link meanwhile.

        In a sandbox, such a link leads nowhere private.
        """
        repository = self.git.repository
        places = {"GIT_DIR": repository, "GIT_WORK_TREE": self.root, "GIT_INDEX_FILE": self.index}
        variables = {name: str(path) for name, path in places.items()}
        git = ConfinedGit(
            self.root,
            read=(self.root,),
            write=(repository,),
            hidden=self.reach.private,
            environment=variables | {"GIT_CONFIG_NOSYSTEM": "1"},
        )
        try:
            return git.run(*arguments, input=input)
        except GitFailed as error:
            raise failure(error.exit_status, str(error)) from None

    def between(self, old_tree: str, new_tree: str, unseen: frozenset[str]) -> list[Edit]:
        """The new tree is of just now. A file that only began or ceased to be kept is left out."""
        fields = split(self.git.run("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree))
        edits = []
        for change, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, status = change[1:].split()
            before = ABSENT if status == "A" else f"{old_mode} {old}"
            after = ABSENT if status == "D" else f"{new_mode} {new}"
            if (before or not is_within(path, unseen)) and (after or not self.has_file(path)):
                edits.append(Edit(path, before, after))
        return edits

    def has_file(self, path: str) -> bool:
        folder = os.path.dirname(f"{self.root}/{path}")
        return bool(status_of(self.root, path)) and os.path.realpath(folder) == folder
