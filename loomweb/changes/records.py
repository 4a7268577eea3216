"""What a tool call, a turn or an undo did to files."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

ABSENT = ""
PLAIN, EXECUTABLE, LINK, FOLDER = "100644", "100755", "120000", "040000"


class Edit(NamedTuple):
    """A file's state is git's mode and object id, with a space between.

    A folder's state is `FOLDER`, and its path ends with a slash. A move has no states.
    """

    path: str
    before: str
    after: str
    unnamed: bool = False  # an instruction source that is not approved
    mixed: bool = False  # someone else changed it too, during the turn
    old_mode: int | None = None  # permissions, where they are known
    new_mode: int | None = None
    moved_from: str = ""  # a path that no snapshot holds
    theirs: str = ""  # the state in which someone else last saved it, between two of the calls

    @property
    def is_a_change(self) -> bool:
        differs = (self.before, self.old_mode) != (self.after, self.new_mode)
        return differs or bool(self.moved_from or self.theirs)

    @property
    def is_folder(self) -> bool:
        return FOLDER in (self.before, self.after)

    def reversed(self) -> "Edit":
        if self.moved_from:
            return self._replace(path=self.moved_from, moved_from=self.path)
        modes = self.new_mode, self.old_mode
        return Edit(self.path, self.after, self.before, self.unnamed, self.mixed, *modes)


class Lost(NamedTuple):
    """A file that no snapshot held, and that a command removed."""

    path: str
    inode: int
    size: int  # negative for a folder whose files are unknown


@dataclass
class Record:
    edits: list[Edit] = field(default_factory=list)  # in order
    unkept: list[str] = field(default_factory=list)  # changed too, but in no snapshot
    lost: list[Lost] = field(default_factory=list)
    older: list[str] = field(default_factory=list)  # new paths of files that were somewhere before
    old_head: str = ""  # where git stood, in words
    new_head: str = ""

    def __bool__(self) -> bool:
        return bool(self.edits or self.unkept) or self.old_head != self.new_head

    def as_bytes(self) -> bytes:
        """Never the same twice, so that a name stands for one turn."""
        return json.dumps(vars(self) | {"salt": secrets.token_hex(8)}).encode()

    def objects(self) -> set[str]:
        states = (state for edit in self.edits for state in (edit.before, edit.after, edit.theirs))
        return {state.split()[1] for state in states if " " in state}


def record_from(content: bytes) -> Record:
    fields = json.loads(content)
    if isinstance(fields, list):  # as the first release wrote it
        return Record([Edit(*edit) for edit in fields])
    del fields["salt"]
    fields["edits"] = [Edit(*edit) for edit in fields["edits"]]
    fields["lost"] = [Lost(*lost) for lost in fields["lost"]]
    return Record(**fields)


def stages(edits: Iterable[Edit]) -> Iterator[list[Edit]]:
    """Moves, and the edits between them. A path may mean another file after a move."""
    return (list(stage) for _, stage in groupby(edits, lambda edit: bool(edit.moved_from)))


def merged(edits: Iterable[Edit]) -> Iterator[Edit]:
    for stage in stages(edits):
        if stage[0].moved_from:
            yield from stage
            continue
        by_path: dict[str, Edit] = {}
        for edit in stage:
            if first := by_path.get(edit.path):
                edit = edit._replace(
                    before=first.before,
                    theirs=edit.before if first.after != edit.before else first.theirs,
                    old_mode=first.old_mode,
                    unnamed=first.unnamed or edit.unnamed,
                    mixed=first.mixed or edit.mixed or first.after != edit.before,
                )
            by_path[edit.path] = edit
        yield from (edit for _, edit in sorted(by_path.items()) if edit.is_a_change)


def combined(records: Sequence[Record]) -> Record:
    return Record(
        list(merged(edit for record in records for edit in record.edits)),
        sorted({path for record in records for path in record.unkept}),
        [lost for record in records for lost in record.lost],
        [path for record in records for path in record.older],
        records[0].old_head if records else "",
        records[-1].new_head if records else "",
    )


def places_above(path: str) -> list[str]:
    """The folders that hold it, from the outermost, and then the path itself."""
    return [*(path[: at + 1] for at, letter in enumerate(path[:-1]) if letter == "/"), path]


def is_within(path: str, places: set[str] | frozenset[str]) -> bool:
    return not places.isdisjoint(places_above(path))
