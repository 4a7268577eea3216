"""Gives the model nested notes, and rules that name paths, once it touches a file of theirs."""

from collections.abc import Sequence
from pathlib import Path

from loomweb.agent.context.history import standing_summary
from loomweb.agent.events import Event, ScopedNotes, ToolCall
from loomweb.agent.files.globs import matcher, spellings
from loomweb.base.names import composed
from loomweb.base.paths import real
from loomweb.instructions.items import Notes
from loomweb.instructions.prompt import notes_message
from loomweb.sandbox.workspace import ToolError, Workspace

REST = "\n\n[Cut to fit. Read the rest of {} with read_file.]"


def notes_after(call: ToolCall, events: Sequence[Event], workspace: Workspace) -> list[ScopedNotes]:
    instructions = workspace.instructions
    scoped = [notes for notes in instructions.all_notes if notes.is_scoped]
    paths = paths_of(call, workspace) if scoped else []
    if not (fitting := [notes for notes in scoped if any(covers(notes, p) for p in paths)]):
        return []
    summary = standing_summary(events, instructions.approved)
    recent = events[summary.covers if summary else 0 :]
    sent = {event.digests[0] for event in recent if type(event) is ScopedNotes}
    given = {
        text
        for notes in instructions.all_notes
        if not notes.is_scoped or (notes.digest in sent and notes in fitting)
        for text in instructions.texts_of(notes).values()
    }
    due, room = [], workspace.room
    for notes in sorted(fitting, key=lambda notes: len(notes.folder)):
        if notes.digest in sent:
            continue
        if call.name == "read_file" and notes.path in paths and call.arguments.keys() == {"path"}:
            given.add(notes.body)
        if len(text := notes_message(notes, instructions, given)) > room:
            text = text[:room] + REST.format(notes.path)
        room = max(room - len(text), 0)
        origins = {file.origin for file in instructions.files_of(notes)[1:]}
        imported = [n.digest for n in instructions.all_notes if n.files[0].origin in origins]
        due.append(ScopedNotes(path=notes.path, text=text, digests=(notes.digest, *imported)))
    return due


def paths_of(call: ToolCall, workspace: Workspace) -> list[str]:
    """Relative to the project, as named and as they really are."""
    if not isinstance(typed := call.arguments.get("path"), str):
        return []
    try:
        named = workspace.absolute(typed)
    except (ToolError, OSError):
        return []
    inside = (path for path in (named, real(named)) if path.is_relative_to(workspace.root))
    return [workspace.shown(path) for path in inside]


def covers(notes: Notes, path: str) -> bool:
    if notes.folder:
        return Path(path).is_relative_to(notes.folder)
    return any(fits(composed(glob), composed(path)) for glob in notes.globs)


def fits(glob: str, path: str) -> bool:
    """A glob that names a folder covers all that is in it."""
    try:
        globs = spellings(glob.rstrip("/"))
    except ToolError:
        return False
    by_name = matcher([each for each in globs if "/" not in each]).match(Path(path).name)
    return bool(by_name or matcher([*globs, *(f"{each}/*" for each in globs)]).match(path))
