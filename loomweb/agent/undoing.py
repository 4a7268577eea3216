"""/undo and /redo: which turn they mean, and what they say of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from loomweb.agent.changes import (
    ChangingTurn,
    changing_turns,
    is_unnamed,
    listed,
    unkept_remark,
    worth_naming,
)
from loomweb.agent.events import Event, Notice, Redone, Undone
from loomweb.base.errors import BadInput
from loomweb.base.text import storable
from loomweb.base.wording import counted
from loomweb.changes.git import Gone
from loomweb.changes.recording import publish
from loomweb.changes.records import Edit, Record, places_above
from loomweb.changes.snapshots import Snapshots
from loomweb.changes.undo import Outcome, Restorer
from loomweb.sandbox.stopping import stoppable, to_the_end
from loomweb.sandbox.workspace import Workspace

SHORT_NAME = 8  # characters of a turn's name, as its card sends them
AGAIN = " again"
REFUSALS = 20  # that a notice gives one by one


def named(typed: str, turns: list[ChangingTurn]) -> ChangingTurn:
    found = [turn for turn in turns if turn.name.startswith(typed.lower())]
    if len(typed) < SHORT_NAME or not found:
        raise BadInput(f"No turn of this chat is named {typed[:80]!r}. Use the button on its card.")
    return found[-1]


@contextmanager
def alone_with(snapshots: Snapshots, workspace: Workspace) -> Iterator[Callable[[str], bytes]]:
    """A stop ends the wait for other chats with `Stopped`. Later, the restorer heeds it."""
    reader = snapshots.git.reader()
    with stoppable(workspace.stopped), snapshots.locked(), to_the_end(), reader as read:
        yield read


def undo(
    typed: str, events: Sequence[Event], workspace: Workspace, is_approver: bool
) -> list[Event]:
    """Of the turn with that name, or else of the newest that no undo has finished with.

    With "again" after the name, it also writes the files that are missing.
    """
    typed, again = typed.removesuffix(AGAIN).strip(), typed.endswith(AGAIN)
    turns, snapshots = changing_turns(events), Snapshots(workspace.reach)
    waiting = [turn for turn in turns if turn.state in ("standing", "stopped")]
    if not (typed or waiting):
        raise BadInput("There is nothing to undo: no turn of this chat has changes left.")
    if (turn := named(typed, turns) if typed else waiting[-1]).state == "undone" and not again:
        return [Notice(text="That turn is undone already.")]
    under_way = snapshots.folder / f"undoing-{turn.name}"
    with alone_with(snapshots, workspace) as read:
        try:
            [record] = snapshots.load([turn.name])
        except Gone:
            notice = Notice(
                text="That turn cannot be undone: its snapshots are gone.", kind="warning"
            )
            return [Undone(edits=turn.name, whole=False, restored=0), notice]
        restorer = Restorer(workspace, read, is_approver, again, under_way.exists())
        under_way.touch()
        restorer.take_back(record)
        outcome, head = restorer.outcome, snapshots.head()
        saved = publish(Record(outcome.done), snapshots) if outcome.done else ""
        under_way.unlink()
    remarks = [unkept_remark(record, workspace)] if record.unkept else []
    if record.old_head not in ("", head) or record.old_head != record.new_head:
        remarks.append(git_remark(record, head, outcome))
    if any(e.before or e.theirs for e, _ in outcome.refused if not e.is_folder):
        command = f"/undo {turn.name[:SHORT_NAME]}{AGAIN}"
        remarks.append(f"For a file's earlier version, move it aside and type `{command}`.")
    is_whole = not (outcome.refused or outcome.unreached or record.unkept)
    event = Undone(
        edits=turn.name,
        whole=is_whole and record.old_head == record.new_head,
        restored=len(worth_naming(outcome.done)),
        stopped=bool(outcome.unreached),
        saved=saved,
    )
    return [event, report("Took back", outcome, remarks, workspace)]


def git_remark(record: Record, head: str, outcome: Outcome) -> str:
    was = f" Before that turn it was on {record.old_head}." if record.old_head else ""
    shows = " What was restored shows there as uncommitted changes." if outcome.done else ""
    return f"Undo changes only files, so git is still on {head or 'no repository'}.{shows}{was}"


def redo(
    typed: str, events: Sequence[Event], workspace: Workspace, is_approver: bool
) -> list[Event]:
    """Of the turn with that name, or else of the one that was undone last."""
    turns, snapshots = changing_turns(events), Snapshots(workspace.reach)
    undone = [turn for turn in turns if turn.saved and turn.state != "standing"]
    if not (typed or undone):
        raise BadInput("There is nothing to redo: no undo of this chat has replaced anything.")
    turn = named(typed, turns) if typed else max(undone, key=lambda turn: turn.touched)
    if not turn.saved:
        return [Notice(text="That turn has nothing to bring back.")]
    with alone_with(snapshots, workspace) as read:
        restorer = Restorer(workspace, read, is_approver, fills_gaps=True)
        for record in reversed(snapshots.load(turn.saved)):
            restorer.take_back(record)
        outcome = restorer.outcome
        publish(Record(outcome.done), snapshots)
        left = [*(edit for edit, _ in outcome.refused), *outcome.unreached][::-1]
        saved = snapshots.save(Record(left)) if left else ""
    again = f"/redo {turn.name[:SHORT_NAME]}"
    remarks = [f"To get the rest, move aside what is in the way and type `{again}`."]
    event = Redone(edits=turn.name, whole=not left, stopped=bool(outcome.unreached), saved=saved)
    return [event, report("Brought back", outcome, remarks if outcome.refused else [], workspace)]


def report(verb: str, outcome: Outcome, remarks: list[str], workspace: Workspace) -> Notice:
    done = worth_naming(outcome.done)
    noun = "folder" if done and done[0].is_folder else "file"
    opening = (
        f"{verb} the changes to {counted(len(done), noun)}." if done else "No file was changed."
    )
    warnings = [*refusal_lines(outcome, workspace), *remarks]
    if outcome.unreached:
        left = counted(len(worth_naming(outcome.unreached)), "change")
        warnings.append(f"Stopped with {left} to go. The same command goes on from here.")
    lines = [opening, *done_lines(done, workspace), *warnings]
    return Notice(text="\n".join(lines), kind="warning" if warnings else "info")


def done_lines(edits: list[Edit], workspace: Workspace) -> Iterator[str]:
    paths = defaultdict(list)
    for edit in edits:
        what = "Moved back" if edit.moved_from else "Restored" if edit.after else "Removed"
        paths[what].append(edit.path)
    return (f"{what}: {listed(sorted(each), workspace)}" for what, each in paths.items())


def refusal_lines(outcome: Outcome, workspace: Workspace) -> Iterator[str]:
    for edit, reason in outcome.refused[:REFUSALS]:
        if is_unnamed(edit.path, workspace):
            yield f"A file that awaits review was left as it is: {reason}"
        else:
            yield f"{storable(edit.path)} was left as it is: {reason}"
    if more := len(outcome.refused[REFUSALS:]):
        yield f"Left too: {counted(more, 'more file')}"
    explained = {folder for edit, _ in outcome.refused for folder in places_above(edit.path)}
    if full := sorted(set(outcome.full_folders) - explained):
        yield f"Left, since other files are in there: {listed(full, workspace)}"
