"""The files that a turn changed, and taking those changes back."""

from collections.abc import Sequence
from typing import Literal

from loomweb.agent.events import Changes, Event, FileChange, Notice, ToolResult, Undone
from loomweb.agent.progress import this_turn
from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.base.wording import counted
from loomweb.changes.snapshots import ABSENT, EXECUTABLE, Edit, Snapshots
from loomweb.changes.undo import merged, restore
from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import ToolError, Workspace

LISTED_FILES = 100
DIFF_CHARACTERS = 200_000  # for the whole turn


def changes_in(turn: Sequence[Event], reach: Reach) -> list[Event]:
    names = [event.edits for event in turn if isinstance(event, ToolResult) and event.edits]
    if not names:
        return []
    try:
        snapshots = Snapshots(reach)
        edits = merged([edit for name in names for edit in snapshots.load(name)])
        return [summed_up(edits, snapshots)] if edits else []
    except (ToolError, OSError) as error:
        return [Notice(text=f"This turn's changes could not be listed: {error}", kind="warning")]


def summed_up(edits: list[Edit], snapshots: Snapshots) -> Changes:
    files, room = [], DIFF_CHARACTERS
    for edit in [edit for edit in edits if not edit.unnamed][:LISTED_FILES]:
        path = storable(edit.path)
        old, new = (
            File(path, snapshots.get(state), state.startswith(EXECUTABLE)) if state else None
            for state in (edit.before, edit.after)
        )
        diff = file_diff(old, new)
        diff = diff if len(diff) <= room else "\\ The diff is too long to show\n"
        room -= len(diff)
        status: Literal["added", "modified", "deleted"]
        status = "added" if old is None else "deleted" if new is None else "modified"
        files.append(FileChange(path=path, status=status, diff=diff))
    return Changes(files=tuple(files), more=len(edits) - len(files), edits=snapshots.save(edits))


def paths_edited(events: Sequence[Event], reach: Reach) -> set[str]:
    """What these events' tool calls changed, unless it was undone."""
    undone = {event.edits for event in events if isinstance(event, Undone) and event.whole}
    names = {event.edits for event in events if isinstance(event, Changes)} - undone
    names |= {event.edits for event in this_turn(events) if isinstance(event, ToolResult)}
    snapshots = Snapshots(reach)
    return {edit.path for name in names if name for edit in snapshots.load(name)}


def last_changes(events: Sequence[Event]) -> Changes:
    """The newest that are not undone, so that /undo can go back turn by turn."""
    standing: list[Changes] = []
    for event in events:
        if isinstance(event, Changes):
            standing.append(event)
        elif isinstance(event, Undone) and event.whole and standing:
            standing.pop()
    if not standing:
        raise BadInput("There is nothing to undo: no turn of this chat has changes left.")
    return standing[-1]


def undo(events: Sequence[Event], workspace: Workspace, is_approver: bool) -> list[Event]:
    changes, snapshots = last_changes(events), Snapshots(workspace.reach)
    try:
        edits = snapshots.load(changes.edits)
    except ToolError:
        raise BadInput("That turn cannot be undone: its snapshots are gone.") from None
    restored, refusals = 0, []
    # What was added goes first, since it may stand where a file must come back.
    for edit in sorted(edits, key=lambda edit: edit.before != ABSENT):
        try:
            if workspace.is_protected(edit.path) and not is_approver:
                raise ToolError("only an approver may change it")
            restored += restore(edit, workspace, snapshots)
        except (ToolError, OSError) as error:
            name = "a file that awaits review" if edit.unnamed else edit.path
            refusals.append(f"{name} was left as it is: {getattr(error, 'strerror', error)}")
    lines = [f"Took back the changes to {counted(restored, 'file')}.", *refusals[:LISTED_FILES]]
    notice = Notice(text="\n".join(lines), kind="warning" if refusals else "info")
    if refusals and not restored:
        return [notice]
    return [Undone(edits=changes.edits, whole=not refusals), notice]
