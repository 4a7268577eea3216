"""Takes back what a record says was done. What that did is a record too, which redo takes back."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from loomweb.base.nofollow import open_folder
from loomweb.base.paths import real
from loomweb.base.writing import remove_file, replace_file, replace_with_link
from loomweb.changes.records import (
    ABSENT,
    EXECUTABLE,
    FOLDER,
    LINK,
    Edit,
    Record,
    places_above,
    stages,
)
from loomweb.changes.snapshots import on_disk, state_of
from loomweb.changes.unkept import permissions_of, status_of
from loomweb.sandbox.workspace import ToolError, Workspace

ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".zip", ".7z")


@dataclass
class Outcome:
    done: list[Edit] = field(default_factory=list)  # as they were done, in order
    refused: list[tuple[Edit, str]] = field(default_factory=list)  # each with its reason
    unreached: list[Edit] = field(default_factory=list)  # because of a stop
    full_folders: list[str] = field(default_factory=list)  # new ones, which could not be removed


class PossibleCopies:
    """Tells the new files that may hold an ignored file that is gone."""

    def __init__(self, record: Record) -> None:
        self.older = set(record.older)
        self.is_any_lost = bool(record.lost)
        self.is_unknown = any(lost.size < 0 for lost in record.lost)
        self.names = {Path(lost.path).name for lost in record.lost}
        self.sizes = {lost.size for lost in record.lost}
        self.by_inode = {lost.inode: lost.size for lost in record.lost}

    def include(self, path: str, found: os.stat_result) -> bool:
        if path in self.older:
            return True
        name, size = Path(path).name, found.st_size
        signs = (
            self.is_unknown,
            size in self.sizes,
            size > self.by_inode.get(found.st_ino, size),  # moved, and then added to
            not self.names.isdisjoint((name, Path(name).stem)),
            name.endswith(ARCHIVES),
        )
        return self.is_any_lost and size > 0 and any(signs)


@dataclass
class Restorer:
    workspace: Workspace
    read: Callable[[str], bytes]  # a state's bytes
    is_approver: bool
    # It also writes where nothing stands, so that moving a newer file aside makes room.
    fills_gaps: bool = False
    # After a crash, a file that is already as it was may be so because of the first attempt.
    was_interrupted: bool = False
    outcome: Outcome = field(default_factory=Outcome)
    made: set[str] = field(default_factory=set)  # folders that were needed before their turn came
    # Read-only folders get their modes last, since files must first be put back into them.
    to_lock: dict[Path, int] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.workspace.reach.top

    def take_back(self, record: Record) -> None:
        copies = PossibleCopies(record)
        for edit in backwards(record.edits):
            if self.workspace.stopped.is_set():
                self.outcome.unreached.append(edit)
                continue
            try:
                if edit.moved_from:
                    self.move_back(edit)
                elif edit.is_folder:
                    self.restore_folder(edit)
                else:
                    self.restore_file(edit, copies)
            except (ToolError, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                self.outcome.refused.append((edit, reason[0].lower() + reason[1:]))
        while self.to_lock:
            with suppress(OSError):  # a later step may have moved or removed it
                set_mode(*self.to_lock.popitem())

    def place_of(self, name: str) -> Path:
        path = self.root / name
        is_inside = path.parent.is_relative_to(self.root) and real(path.parent) == path.parent
        if not is_inside or self.workspace.private.cover(path):
            raise ToolError("its folder has been replaced, or is out of reach")
        return path

    def require_leave(self, name: str) -> None:
        if not self.is_approver and self.workspace.is_protected(str(self.root / name)):
            raise ToolError("only an approver may change it")

    def restore_file(self, edit: Edit, copies: PossibleCopies) -> None:
        path = self.place_of(edit.path)
        try:
            found, mode = on_disk(path), permissions_of(self.root, edit.path)
        except ToolError:  # it has grown too large to read
            raise ToolError("someone has changed it since") from None
        state = state_of(*found) if found else ABSENT
        # Permissions that someone has set since are theirs.
        wanted = edit.old_mode if mode in (edit.new_mode, None) else mode
        if self.fills_gaps and edit.theirs and not found:
            edit = edit._replace(before=edit.theirs)
        if state == edit.before and (state != edit.after or wanted == mode):
            if self.was_interrupted:
                self.outcome.done.append(edit.reversed())
            return
        if found or not self.fills_gaps:
            if state != edit.after:
                raise ToolError("someone has changed it since")
            if edit.mixed:
                raise ToolError("someone else may have changed it during the turn")
        self.require_leave(edit.path)
        if edit.before == ABSENT:
            if copies.include(edit.path, path.lstat()):
                raise ToolError("it may be the only copy of an ignored file")
            remove_file(path)
        else:
            content = self.read(edit.before)
            if status_of(self.root, f"{edit.path}/"):
                self.restore_folder(Edit(f"{edit.path}/", ABSENT, FOLDER))
            self.make_folders(edit.path)
            if edit.before.startswith(LINK):
                replace_with_link(path, content)
            else:
                executable = edit.before.startswith(EXECUTABLE)
                # The snapshots still hold both versions, so no file need wait for the disk.
                replace_file(path, content, executable, mode=wanted, durable=False)
        now = permissions_of(self.root, edit.path)
        self.outcome.done.append(
            Edit(edit.path, state, edit.before, edit.unnamed, False, mode, now)
        )

    def restore_folder(self, edit: Edit) -> None:
        path = self.place_of(edit.path)
        mode = permissions_of(self.root, edit.path)
        state = ABSENT if mode is None else FOLDER
        if edit.path in self.made and edit.before:
            self.give_mode(path, edit.old_mode)
            return
        if state != edit.after or (edit.before == edit.after and mode != edit.new_mode):
            return
        self.require_leave(edit.path)
        if edit.before == ABSENT and os.listdir(path):
            self.outcome.full_folders.append(edit.path)
            return
        with open_folder(path.parent, create=True) as parent:
            if edit.before == ABSENT:
                os.rmdir(path.name, dir_fd=parent)
            elif state == ABSENT:
                os.mkdir(path.name, dir_fd=parent)
        self.give_mode(path, edit.old_mode)
        self.outcome.done.append(edit.reversed()._replace(old_mode=mode, mixed=False))

    def give_mode(self, folder: Path, mode: int | None) -> None:
        if mode is not None:
            set_mode(folder, mode | stat.S_IRWXU)
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                self.to_lock[folder] = mode

    def make_folders(self, above: str) -> None:
        for folder in places_above(above)[:-1]:
            if not status_of(self.root, folder):
                with open_folder(self.root / folder, create=True):
                    self.made.add(folder)
                self.outcome.done.append(Edit(folder, ABSENT, FOLDER))

    def move_back(self, edit: Edit) -> None:
        if edit.mixed and not self.fills_gaps:
            raise ToolError("someone else may have moved it during the turn")
        here, home = self.place_of(edit.path), self.place_of(edit.moved_from)
        if not status_of(self.root, edit.path):
            if os.path.lexists(home):
                return
            raise ToolError("it is no longer there to be moved back")
        if os.path.lexists(home):
            raise ToolError("something else now stands where it came from")
        for place in (here, home):
            for path in (place, *self.workspace.source_paths):
                if path.is_relative_to(place):
                    self.require_leave(str(path))
            if any(path.is_relative_to(place) for path in self.workspace.reach.private):
                raise ToolError("it holds a folder that is out of reach")
        self.make_folders(edit.moved_from)
        with open_folder(here.parent) as old, open_folder(home.parent) as new:
            os.rename(here.name, home.name, src_dir_fd=old, dst_dir_fd=new)
        self.outcome.done.append(edit.reversed())


def set_mode(path: Path, mode: int) -> None:
    with open_folder(path) as folder:
        descriptor = os.open(".", os.O_RDONLY, dir_fd=folder)
    try:
        os.fchmod(descriptor, mode)
    finally:
        os.close(descriptor)


def backwards(edits: list[Edit]) -> Iterator[Edit]:
    for stage in reversed(list(stages(edits))):
        if stage[0].moved_from:
            yield from reversed(stage)
            continue
        # What was added goes first and from the inside, since it may be in the way of the rest.
        added = (edit for edit in stage if edit.before == ABSENT)
        yield from sorted(added, key=lambda edit: edit.path, reverse=True)
        yield from sorted((edit for edit in stage if edit.before), key=lambda edit: edit.path)
