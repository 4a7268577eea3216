"""Puts files back as they were before a turn's edits."""

from contextlib import suppress
from pathlib import Path

from loomweb.base.paths import real
from loomweb.base.writing import remove_file, replace_file, replace_with_link
from loomweb.changes.snapshots import ABSENT, EXECUTABLE, LINK, Edit, Snapshots, on_disk, state_of
from loomweb.sandbox.workspace import ToolError, Workspace


def merged(edits: list[Edit]) -> list[Edit]:
    by_path: dict[str, Edit] = {}
    for edit in edits:
        if first := by_path.get(edit.path):
            mixed = first.mixed or first.after != edit.before
            edit = Edit(edit.path, first.before, edit.after, first.unnamed or edit.unnamed, mixed)
        by_path[edit.path] = edit
    return sorted(edit for edit in by_path.values() if edit.before != edit.after)


def restore(edit: Edit, workspace: Workspace, snapshots: Snapshots) -> bool:
    """False if the file already is as it was."""
    path = workspace.root / edit.path
    if real(path.parent) != path.parent or workspace.private.cover(path):
        raise ToolError("its folder has been replaced, or is out of reach")
    found = on_disk(path)
    state = state_of(*found) if found else ABSENT
    if state == edit.before:
        return False
    if state != edit.after or edit.mixed:
        raise ToolError("someone has changed it since")
    if edit.before == ABSENT:
        remove_file(path)
        remove_empty_folders(path.parent, workspace.root)
    elif edit.before.startswith(LINK):
        replace_with_link(path, snapshots.get(edit.before))
    else:
        replace_file(path, snapshots.get(edit.before), edit.before.startswith(EXECUTABLE))
    return True


def remove_empty_folders(folder: Path, root: Path) -> None:
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent
