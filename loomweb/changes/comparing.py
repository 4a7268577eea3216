"""What a command did, from the snapshots before it and after it."""

from pathlib import Path

from loomweb.changes.git import split
from loomweb.changes.ignoring import folders_of
from loomweb.changes.records import ABSENT, FOLDER, Edit, Lost, Record, is_within, places_above
from loomweb.changes.snapshots import Snapshot, Snapshots
from loomweb.changes.unkept import mark_of, status_of

Moves = dict[str, str]  # the new path, by the old


def compared(before: Snapshot, after: Snapshot, snapshots: Snapshots) -> Record:
    root = snapshots.root
    edits = snapshots.between(before.tree, after.tree, before.unseen)
    edits = [
        edit._replace(old_mode=before.modes.get(edit.path), new_mode=after.modes.get(edit.path))
        for edit in (
            *edits,
            *mode_edits(before, after, snapshots),
            *folder_edits(before, after, root),
        )
    ]
    written = [edit.path for edit in edits if edit.after]
    moves = moves_among([*written, *after.unkept.marks], before, root)
    departed, arrived = set(moves), set(moves.values())
    record = Record(old_head=before.head, new_head=after.head)
    for edit in edits:
        if is_within(edit.path, arrived):  # what stood there is all that is left to restore
            edit = edit._replace(after=ABSENT, new_mode=None)
        if edit.is_a_change and not (edit.is_folder and is_within(edit.path, departed)):
            record.edits.append(edit)
    if before.unkept.unread:
        added = (edit.path for edit in record.edits if not (edit.before or edit.is_folder))
        marks = ((path, mark_of(root, path)) for path in added)
        record.older = [path for path, mark in marks if mark and mark.modified < before.began]
    for folder in sorted(folders_of(moves) & before.unkept.marks.keys()):
        if not status_of(root, folder):  # it held only what moved
            record.edits.append(Edit(folder, FOLDER, ABSENT, old_mode=before.modes.get(folder)))
    record.edits += [Edit(new, ABSENT, ABSENT, moved_from=old) for old, new in moves.items()]
    record.unkept, record.lost = unkept_changes(before, after, moves, root)
    return record


def mode_edits(before: Snapshot, after: Snapshot, snapshots: Snapshots) -> list[Edit]:
    """Files that differ only in permissions that git does not keep."""
    if before.modes == after.modes:
        return []
    differing = {path for path, mode in after.modes.items() if before.modes.get(path, mode) != mode}
    if not differing:
        return []
    old, new = (
        set(split(snapshots.git.run("ls-tree", "-r", "-z", s.tree))) for s in (before, after)
    )
    entries = (entry.split("\t", 1) for entry in old & new)
    states = {path: about.replace(" blob ", " ") for about, path in entries if path in differing}
    return [Edit(path, state, state) for path, state in states.items()]


def folder_edits(before: Snapshot, after: Snapshot, root: Path) -> list[Edit]:
    if before.modes == after.modes:
        return []
    old, new = plain_folders(before), plain_folders(after)
    unseen = before.unseen
    made = (path for path in new if path not in before.modes and not is_within(path, unseen))
    gone = (path for path in old if path not in after.modes and not status_of(root, path))
    opened = (path for path in old & new if before.modes[path] != after.modes[path])
    return [
        *(Edit(path, ABSENT, FOLDER) for path in made),
        *(Edit(path, FOLDER, ABSENT) for path in gone),
        *(Edit(path, FOLDER, FOLDER) for path in opened),
    ]


def plain_folders(snapshot: Snapshot) -> set[str]:
    """Those that hold a kept file, or nothing at all."""
    unseen = snapshot.unseen
    holding_only_unkept = (folders_of(unseen) | unseen) & snapshot.unkept.marks.keys()
    return {path for path in snapshot.modes if path.endswith("/")} - holding_only_unkept


def moves_among(paths: list[str], before: Snapshot, root: Path) -> Moves:
    """A folder that moved whole is one move."""
    gone = {}
    for old, mark in before.unkept.marks.items():
        if (now := status_of(root, old)) is None or now.st_ino != mark.inode:
            gone[old] = mark
    if not gone:
        return {}
    by_mark = {mark_of(root, path): path for path in paths}
    moves: Moves = {}
    taken: set[str] = set()
    for old, mark in gone.items():  # the outermost come first
        if mark in by_mark and not is_within(old, taken):
            moves[old] = by_mark.pop(mark)
            taken.add(old)
    return moves


def unkept_changes(
    before: Snapshot, after: Snapshot, moves: Moves, root: Path
) -> tuple[list[str], list[Lost]]:
    """The outermost paths that changed beyond what undo can restore, and the files that went."""
    changed, lost, arrived = set(), [], set(moves.values())
    old_unseen = before.unseen
    for path in old_unseen & before.unkept.marks.keys():
        moved = next((place for place in places_above(path) if place in moves), None)
        now = mark_of(root, moves[moved] + path[len(moved) :] if moved else path)
        if now != (mark := before.unkept.marks[path]):
            changed.add(outermost(path, before))
            if (now is None and path not in before.unkept.passed) or path in before.unkept.unread:
                lost.append(Lost(path, mark.inode, mark.size))
    for path in (after.unseen & after.unkept.marks.keys()) - before.unkept.marks.keys():
        found = status_of(root, path)
        if found and found.st_ctime_ns >= before.began and not is_within(path, arrived):
            changed.add(outermost(path, after))
    return sorted(changed), lost


def outermost(path: str, snapshot: Snapshot) -> str:
    return next(place for place in places_above(path) if place in snapshot.unkept.marks)
