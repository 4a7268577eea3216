"""Records what each tool call changes, apart from what other chats change meanwhile."""

import json
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loomweb.base.writing import replace_file
from loomweb.changes.comparing import compared
from loomweb.changes.records import (
    ABSENT,
    EXECUTABLE,
    FOLDER,
    PLAIN,
    Edit,
    Record,
    combined,
    is_within,
    places_above,
)
from loomweb.changes.snapshots import Snapshot, Snapshots
from loomweb.changes.unkept import permissions_of
from loomweb.sandbox.stopping import stoppable, to_the_end
from loomweb.sandbox.workspace import ToolError, Workspace


class Running(NamedTuple):
    """The first line of a chat's `running` file. Each further line names another chat's record."""

    root: str
    tree: str
    began: int


def running_in(repository: Path) -> Iterator[tuple[Path, Running]]:
    for file in repository.glob("chats/*/running"):
        with suppress(FileNotFoundError), file.open() as lines:
            yield file, Running(*json.loads(lines.readline()))


def commands_of_others(snapshots: Snapshots) -> Iterator[tuple[Path, Running]]:
    for file, running in running_in(snapshots.git.repository):
        if running.root == str(snapshots.root) and file.parent != snapshots.folder:
            yield file, running


def publish(record: Record, snapshots: Snapshots) -> str:
    """Saves it, and tells the commands that are running that it is none of theirs.

    Call it under the same lock as the change itself.
    """
    name = snapshots.save(record)
    for file, _ in commands_of_others(snapshots):
        with suppress(FileNotFoundError), file.open("a") as lines:
            lines.write(f"{name}\n")
    return name


def write(path: Path, content: bytes, workspace: Workspace, unnamed: bool) -> str:
    """Writes a file, and gives its record's name."""
    snapshots, root = Snapshots(workspace.reach), workspace.reach.top
    shown = str(path.relative_to(root))
    with stoppable(workspace.stopped), snapshots.locked():
        with suppress(ToolError):  # a project too large for a snapshot can still be edited
            snapshots.mark_start()
        made = [folder for folder in places_above(shown)[:-1] if not (root / folder).exists()]
        before, mode, head = snapshots.keep(path), permissions_of(root, shown), snapshots.head()
        written = snapshots.put(content)
        with to_the_end():
            replace_file(path, content)
            kind = EXECUTABLE if (permissions_of(root, shown) or 0) & stat.S_IXUSR else PLAIN
            edits = [Edit(folder, ABSENT, FOLDER) for folder in made]
            edits.append(Edit(shown, before, f"{kind} {written}", unnamed, old_mode=mode))
            edits = [edit._replace(new_mode=permissions_of(root, edit.path)) for edit in edits]
            record = Record([e for e in edits if e.is_a_change], old_head=head, new_head=head)
            return publish(record, snapshots) if record else ""


def before_command(workspace: Workspace) -> Snapshot:
    snapshots = Snapshots(workspace.reach)
    with stoppable(workspace.stopped), snapshots.locked():
        before = snapshots.take()
        running = Running(str(snapshots.root), before.tree, before.began)
        replace_file(snapshots.folder / "running", f"{json.dumps(running)}\n".encode())
    return before


def after_command(before: Snapshot, workspace: Workspace) -> str:
    """Gives the record's name, which is empty if the command changed nothing.

    A stop does not end this, since undo must know what a stopped command had done.
    """
    snapshots, is_source = Snapshots(workspace.reach), workspace.sources.cover
    running = snapshots.folder / "running"
    with snapshots.locked():
        try:
            theirs = combined(snapshots.load(running.read_text().splitlines()[1:]))
            after = snapshots.take()
            record = without(theirs, compared(before, after, snapshots))
            doubtful = contested(before, after, snapshots)
            record.edits = [
                edit._replace(
                    mixed=edit.mixed or edit.path in doubtful,
                    unnamed=is_source(snapshots.root / edit.path),
                )
                for edit in record.edits
            ]
            if not record:
                return ""
            snapshots.mark_start(before)
            return publish(record, snapshots)
        finally:
            running.unlink(missing_ok=True)


def without(theirs: Record, record: Record) -> Record:
    """A file that both changed stays in the record, marked so that undo leaves it."""
    by_path = {edit.path: edit for edit in theirs.edits}
    moved = {path for e in theirs.edits if e.moved_from for path in (e.path, e.moved_from)}
    own = []
    for edit in record.edits:
        if (other := by_path.get(edit.path)) is None:
            if not is_within(edit.path, moved):
                own.append(edit)
        elif other.mixed or (other.before, other.after) != (edit.before, edit.after):
            own.append(edit._replace(mixed=True))
    record.edits = own
    record.unkept = sorted(set(record.unkept) - {*theirs.unkept, *by_path})
    return record


def contested(before: Snapshot, after: Snapshot, snapshots: Snapshots) -> set[str]:
    """What changed since another chat began a later command that still runs: it may be either's."""
    later = (other for _, other in commands_of_others(snapshots) if other.began > before.began)
    return {
        e.path for other in later for e in snapshots.between(other.tree, after.tree, frozenset())
    }
