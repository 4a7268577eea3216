"""Writing and editing. A file keeps its line ends, encoding, mode and the links to it."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from loomweb.agent.snapshots import Edit, Snapshots
from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.agent.workspace import UNAPPROVED, ToolError, Workspace, content_of
from loomweb.agent.writing import replace_file
from loomweb.instructions.diffs import file_diff
from loomweb.instructions.items import File
from loomweb.instructions.text import Encoding, encoding_of, is_binary

LINE_END = re.compile(r"\r\n|\n|\r")


@dataclass(frozen=True)
class Write:
    typed: str
    path: Path
    old: bytes | None
    new: bytes

    def preview(self, workspace: Workspace) -> Preview:
        name, cautions = workspace.shown(self.path), []
        if protected := workspace.is_protected(self.typed):
            cautions.append("This changes what the agent is told, or what git runs.")
        old = None if self.old is None else File(name, self.old)
        if old and not workspace.may_show(self.path, old.content):
            cautions.append("It replaces a file that awaits review, whose text is not shown here.")
            old = None
        return Preview(
            summary=f"{'Create' if self.old is None else 'Edit'} {name}",
            diff=file_diff(old, File(name, self.new)),
            cautions=tuple(cautions),
            always_asks=protected,
            approver_only=protected,
            basis="" if self.old is None else hashlib.sha256(self.old).hexdigest(),
        )

    def apply(self, workspace: Workspace) -> Output:
        name, snapshots = workspace.shown(self.path), Snapshots(workspace.reach)
        unnamed = self.old is not None and not workspace.may_show(self.path, self.old)
        before = snapshots.keep(self.path)
        replace_file(self.path, self.new)
        edits = snapshots.save([Edit(name, before, snapshots.keep(self.path), unnamed)])
        text = f"{'created' if self.old is None else 'changed'} {name}"
        if workspace.sources.cover(self.path):
            workspace.written.add(self.new)
            text += "; it is an instruction source, so the change takes effect once it is trusted"
        return Output(text=text, edits=edits)


def existing(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    content = content_of(path)
    if not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only")
    return content


def encoded(text: str, encoding: Encoding) -> bytes:
    try:
        return encoding.encode(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"the file is {encoding.name}, which cannot hold {character!r}") from error


def with_line_ends_of(sample: str, text: str) -> str:
    found = LINE_END.search(sample)
    return LINE_END.sub(found[0], text) if found else text


class WriteFile(Input):
    path: str = Field(min_length=1)
    content: str


def planned_write(arguments: WriteFile, workspace: Workspace) -> Write:
    path = workspace.writable(arguments.path)
    old, text, encoding = existing(path), arguments.content, Encoding()
    if old and not is_binary(old):
        encoding = encoding_of(old)
        if "\r" not in text:
            text = with_line_ends_of(encoding.decode(old), text)
    return Write(arguments.path, path, old, encoded(text, encoding))


class EditFile(Input):
    path: str = Field(min_length=1)
    old_string: str = Field(min_length=1, description="must occur exactly once")
    new_string: str


def planned_edit(arguments: EditFile, workspace: Workspace) -> Write:
    path = workspace.writable(arguments.path)
    if (old := existing(path)) is None:
        raise ToolError(f"{arguments.path} does not exist: create it with write_file")
    if not workspace.may_show(path, old):
        raise ToolError(f"cannot edit {arguments.path}: {UNAPPROVED}")
    encoding = encoding_of(old)
    text = encoding.decode(old)
    if is_binary(old) or encoded(text, encoding) != old:
        raise ToolError(f"{arguments.path} is not text that can be edited without harm")
    start, end = only_place(arguments.old_string, text)
    # The line ends of the place itself, since a file may have both kinds.
    nearby = text[start:] if LINE_END.search(text, start) else text
    replacement = with_line_ends_of(nearby, arguments.new_string)
    if replacement == text[start:end]:
        raise ToolError("old_string and new_string are the same")
    return Write(
        arguments.path, path, old, encoded(text[:start] + replacement + text[end:], encoding)
    )


def only_place(wanted: str, text: str) -> tuple[int, int]:
    """Any line end matches any other."""
    plain, wanted = LINE_END.sub("\n", text), LINE_END.sub("\n", wanted)
    if (start := plain.find(wanted)) < 0:
        raise ToolError("old_string is not in the file: read it again, and copy the text exactly")
    if plain.find(wanted, start + 1) >= 0:
        times = max(plain.count(wanted), 2)
        raise ToolError(f"old_string occurs {times} times: include more of the text around it")
    return place_in(text, start), place_in(text, start + len(wanted))


def place_in(text: str, position: int) -> int:
    """From a position at which each CRLF counted as one character."""
    for pair in re.finditer("\r\n", text):
        if pair.start() >= position:
            break
        position += 1
    return position


WRITE_FILE = Tool(
    "write_file",
    "Create a file, or replace all of it.",
    WriteFile,
    run=lambda arguments, workspace: planned_write(arguments, workspace).apply(workspace),
    preview=lambda arguments, workspace: planned_write(arguments, workspace).preview(workspace),
)
EDIT_FILE = Tool(
    "edit_file",
    "Replace one piece of text in a file.",
    EditFile,
    run=lambda arguments, workspace: planned_edit(arguments, workspace).apply(workspace),
    preview=lambda arguments, workspace: planned_edit(arguments, workspace).preview(workspace),
)
