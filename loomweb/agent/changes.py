"""The files that each turn changed, and whether those changes stand."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from loomweb.agent.events import Changes, Event, FileChange, Notice, Redone, ToolResult, Undone
from loomweb.agent.files.diffing import shown_diff
from loomweb.agent.progress import this_turn
from loomweb.base.text import storable
from loomweb.changes.git import Gone
from loomweb.changes.records import EXECUTABLE, Edit, Record, combined, record_from
from loomweb.changes.snapshots import Snapshots
from loomweb.instructions.items import File
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.stopping import Stopped
from loomweb.sandbox.workspace import ToolError, Workspace

LISTED_FILES = 100
NAMED = 10  # paths in one sentence
DIFF_CHARACTERS = 200_000  # for the whole turn
BYTES_AFTER_A_STOP = 256 * 1024


@dataclass
class ChangingTurn:
    name: str  # its record's
    state: Literal["standing", "stopped", "refused", "undone"] = "standing"
    saved: list[str] = field(default_factory=list)  # the records of what undo replaced
    touched: int = 0  # larger for a later undo or redo


@dataclass(frozen=True)
class ChangedPaths:
    count: int = 0
    named: tuple[str, ...] = ()  # the first few, without instruction files that await review


def changing_turns(events: Iterable[Event]) -> list[ChangingTurn]:
    """Oldest first."""
    turns: list[ChangingTurn] = []
    for position, event in enumerate(events):
        if isinstance(event, Changes):
            turns.append(ChangingTurn(event.edits))
        elif isinstance(event, Undone | Redone):
            # The first release gave turns with equal changes one name.
            alike = [turn for turn in turns if turn.name == event.edits]
            open_ones = [turn for turn in alike if turn.state != "undone"]
            for turn in (alike if isinstance(event, Redone) else open_ones or alike)[-1:]:
                turn.touched, saved = position, [event.saved] if event.saved else []
                if isinstance(event, Redone):
                    turn.state, turn.saved = "stopped" if event.stopped else "standing", saved
                else:
                    turn.state, turn.saved = state_after(event), turn.saved + saved
    return turns


def state_after(event: Undone) -> Literal["stopped", "refused", "undone"]:
    if event.stopped:
        return "stopped"
    return "undone" if event.whole or event.restored else "refused"


def paths_edited(events: Sequence[Event], reach: Reach) -> set[str]:
    """What these events' tool calls changed, unless it was undone."""
    paths: set[str] = set()
    with Snapshots(reach).git.reader() as read:

        def paths_in(names: Iterable[str]) -> set[str]:
            found: set[str] = set()
            for name in filter(None, names):
                with suppress(Gone):
                    edits = record_from(read(name)).edits
                    found.update(
                        p for e in edits if not e.is_folder for p in (e.path, e.moved_from)
                    )
            return found - {""}

        for turn in changing_turns(events):
            if turn.state != "undone" or turn.saved:
                paths |= paths_in([turn.name]) - paths_in(turn.saved)
        return paths | paths_in(e.edits for e in this_turn(events) if isinstance(e, ToolResult))


def paths_changed_by(result: ToolResult, workspace: Workspace) -> ChangedPaths | None:
    """None if they are not known."""
    try:
        record = combined(Snapshots(workspace.reach).load([result.edits]))
    except (ToolError, OSError):
        return None
    edits = worth_naming(record.edits)
    hidden = {edit.path for edit in edits if edit.unnamed}
    touched = (path for edit in edits for path in (edit.moved_from, edit.path) if path)
    paths = dict.fromkeys([*touched, *record.unkept])
    named = (path for path in paths if path not in hidden and not is_unnamed(path, workspace))
    return ChangedPaths(len(paths), tuple(map(storable, islice(named, LISTED_FILES))))


def changes_in(turn: Sequence[Event], workspace: Workspace) -> list[Event]:
    names = [event.edits for event in turn if isinstance(event, ToolResult) and event.edits]
    if not names:
        return []
    try:
        snapshots = Snapshots(workspace.reach)
        record = combined(snapshots.load(names))
        return [summed_up(record, snapshots, workspace)] if record else []
    except (ToolError, OSError) as error:
        return [Notice(text=f"This turn's changes could not be listed: {error}", kind="warning")]


def summed_up(record: Record, snapshots: Snapshots, workspace: Workspace) -> Changes:
    edits = worth_naming(record.edits)
    named = [
        edit
        for edit in edits
        if not (edit.unnamed or (edit.moved_from and is_unnamed(edit.moved_from, workspace)))
        and not (edit.is_folder and is_unnamed(edit.path, workspace))
    ]
    files, room = [], DIFF_CHARACTERS
    with snapshots.git.reader() as read:
        read = rationed(read, workspace.stopped)
        for edit in named[:LISTED_FILES]:
            try:
                diff = diff_of(edit, read)
            except Stopped:
                diff = "\\ The turn was stopped before this was compared: /diff shows it\n"
            diff = diff if len(diff) <= room else "\\ The diff is too long to show\n"
            room -= len(diff)
            status: Literal["added", "modified", "deleted"]
            status = "added" if not edit.before else "modified" if edit.after else "deleted"
            files.append(FileChange(path=storable(edit.path), status=status, diff=diff))
    remarks = [unkept_remark(record, workspace)] if record.unkept else []
    if record.old_head != record.new_head:
        old, new = record.old_head or "no repository", record.new_head or "no repository"
        remarks.append(f"Git went from {old} to {new}, which undo does not take back.")
    more, name = len(edits) - len(files), snapshots.save(record)
    return Changes(files=tuple(files), more=more, edits=name, remarks=tuple(remarks))


def rationed(read: Callable[[str], bytes], stopped: threading.Event) -> Callable[[str], bytes]:
    """After a stop it gives only as much as is compared in a moment, and then raises `Stopped`."""
    spare = BYTES_AFTER_A_STOP

    def read_or_stop(state: str) -> bytes:
        nonlocal spare
        content = read(state) if spare >= 0 else b""
        if stopped.is_set() and (spare := spare - len(content)) < 0:
            raise Stopped
        return content

    return read_or_stop


def worth_naming(edits: list[Edit]) -> list[Edit]:
    """Files and moves. Folders come and go with those, and count only where there are none."""
    return [edit for edit in edits if not edit.is_folder] or edits


def diff_of(edit: Edit, read: Callable[[str], bytes]) -> str:
    if edit.moved_from:
        return f"\\ Moved here from {storable(edit.moved_from)}\n"
    if edit.before == edit.after and edit.old_mode != edit.new_mode:
        return f"\\ The mode changed from {edit.old_mode:o} to {edit.new_mode:o}\n"
    if edit.is_folder:
        return "\\ A folder\n"
    old, new = (
        File(storable(edit.path), read(state), state.startswith(EXECUTABLE)) if state else None
        for state in (edit.before, edit.after)
    )
    return shown_diff(old, new)[0]


def unkept_remark(record: Record, workspace: Workspace) -> str:
    names = listed(record.unkept, workspace)
    return f"Undo cannot restore what is ignored or too large, and the turn changed {names}."


def is_unnamed(path: str, workspace: Workspace) -> bool:
    whole = workspace.reach.top / path
    return workspace.sources.cover(whole) and whole not in workspace.manifest


def listed(paths: Sequence[str], workspace: Workspace) -> str:
    """What is not approved is only counted."""
    names = [storable(path) for path in paths if not is_unnamed(path, workspace)][:NAMED]
    if not (more := len(paths) - len(names)):
        return ", ".join(names)
    if names:
        return f"{', '.join(names)} and {more:,} more"
    return f"{more:,} that {'awaits' if more == 1 else 'await'} review"
