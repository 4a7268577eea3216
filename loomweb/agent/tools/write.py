"""Writing and editing. A file keeps its line ends, encoding, mode and the links to it."""

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Literal

from pydantic import Field

from loomweb.agent.files.diffing import shown_diff
from loomweb.agent.files.near_misses import MOST_LINES, nearest, repaired
from loomweb.agent.files.splicing import Splice, TextFile
from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.base.text import is_binary, with_plain_line_ends
from loomweb.base.wording import counted
from loomweb.changes import recording
from loomweb.instructions.diffs import common_start
from loomweb.instructions.items import File
from loomweb.sandbox.stopping import raise_if_stopped, stoppable
from loomweb.sandbox.workspace import (
    LARGEST_FILE,
    UNAPPROVED,
    ToolError,
    Workspace,
    content_of,
    fingerprint,
)

LINE_END = re.compile(r"\r\n|\n|\r")
MOST_PLACES = 100_000


@dataclass(frozen=True)
class Write:
    typed: str
    path: Path
    old: bytes | None
    new: bytes
    notes: tuple[str, ...] = ()  # for the result

    def preview(self, workspace: Workspace) -> Preview:
        name, cautions = workspace.shown(self.path), []
        if protected := workspace.is_protected(self.typed):
            cautions.append("This changes what the agent is told, or what git runs.")
        old = None if self.old is None else File(name, self.old)
        if old and not workspace.may_show(self.path, old.content):
            cautions.append("It replaces a file that awaits review, whose text is not shown here.")
            old = None
        diff, is_whole = shown_diff(old, File(name, self.new))
        if not is_whole:
            cautions.append("The diff is too long to show whole. It marks what is left out.")
        return Preview(
            summary=f"{'Create' if self.old is None else 'Edit'} {name}",
            diff=diff,
            cautions=tuple(cautions),
            always_asks=protected,
            approver_only=protected,
            confined=True,
            basis="" if self.old is None else fingerprint(self.old),
        )

    def apply(self, workspace: Workspace) -> Output:
        name = workspace.shown(self.path)
        unnamed = self.old is not None and not workspace.may_show(self.path, self.old)
        edits = recording.write(self.path, self.new, workspace, unnamed)
        text = f"{'created' if self.old is None else 'changed'} {name}"
        if workspace.sources.cover(self.path):
            workspace.written.add(self.new)
            text += "; it is an instruction source, so the change takes effect once it is trusted"
        # An edit does not show the model what else has changed in the file.
        is_known = not is_stale(self.path, self.old, workspace)
        seen = {workspace.seen_as(self.path): fingerprint(self.new)} if is_known else {}
        return Output(text="; ".join([text, *self.notes]), edits=edits, seen=seen)


def is_stale(path: Path, content: bytes | None, workspace: Workspace) -> bool:
    """Whether a file differs from what the model last read or wrote. One never read does not."""
    known = workspace.seen.get(workspace.seen_as(path))
    return content is not None and known not in (None, fingerprint(content))


def existing(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    content = content_of(path)
    if not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only")
    return content


def with_line_ends_of(sample: str, text: str) -> str:
    found = LINE_END.search(sample)
    return LINE_END.sub(found[0], text) if found else text


class WriteFile(Input):
    path: str = Field(min_length=1)
    content: str


def planned_write(arguments: WriteFile, workspace: Workspace) -> Write:
    path = workspace.writable(arguments.path)
    old, text = existing(path), arguments.content
    if is_stale(path, old, workspace):
        raise ToolError(
            f"{arguments.path} has changed since you read it, so nothing was written: "
            "read all of it again, or use edit_file"
        )
    file = TextFile(old if old and not is_binary(old) else b"")
    if "\r" not in text:
        text = with_line_ends_of(file.encoding.decode(file.content), text)
    new = file.rewritten(text)
    notes = encoding_notes(file)
    if notes and file.doubt and new == file.encoding.mark + text.encode():
        notes = [f"it read as {file.encoding.label}, which was in doubt, and is now UTF-8"]
    return Write(arguments.path, path, old, new, tuple(notes))


def encoding_notes(file: TextFile) -> list[str]:
    if file.doubt:
        return [f"the file {file.doubt}"]
    return [] if file.encoding.name == "utf-8" else [f"the file is {file.encoding.label}"]


class EditFile(Input):
    path: str = Field(min_length=1)
    old_string: str = Field(min_length=1, description="must occur once, unless replace_all")
    new_string: str
    replace_all: bool | None = None


def planned_edit(arguments: EditFile, workspace: Workspace) -> Write:
    path = workspace.writable(arguments.path)
    if (old := existing(path)) is None:
        close = workspace.close_names(path)
        raise ToolError(f"{arguments.path} does not exist: create it with write_file{close}")
    if not workspace.may_show(path, old):
        raise ToolError(f"cannot edit {arguments.path}: {UNAPPROVED}")
    if is_binary(old):
        raise ToolError(f"{arguments.path} is not text that can be edited without harm")
    file = TextFile(old)
    # Any line end matches any other.
    text, wanted, new_text = map(
        with_plain_line_ends, (file.text, arguments.old_string, arguments.new_string)
    )
    if wanted == new_text:
        raise ToolError("old_string and new_string are the same")
    splices = exact_places(text, wanted, new_text, bool(arguments.replace_all))
    notes = [f"replaced {counted(len(splices), 'place')}"] if arguments.replace_all else []
    if not splices and (form := form_in(text, wanted)):
        wanted, new_text = (unicodedata.normalize(form, typed) for typed in (wanted, new_text))
        splices = exact_places(text, wanted, new_text, bool(arguments.replace_all))
        notes = [
            f"repaired: the file has {counted(len(splices), 'place')} in the Unicode form {form}"
        ]
    if not splices:
        if text.count("\n") > MOST_LINES:
            raise ToolError("old_string is not in the file: search for it, and copy it exactly")
        if (repair := repaired(text, wanted, new_text)) is None:
            is_instruction = workspace.sources.cover(path) or path in workspace.linked_manifest
            raise ToolError(missed(text, wanted, is_instruction)[: workspace.room])
        splices = [repair.splice]
        notes = [
            f"repaired: old_string missed line {repair.line} by {repair.missed_by}, "
            "and new_string was fitted to the file"
        ]
    if (new := file.spliced(with_own_line_ends(splices, file.text))) == old:
        raise ToolError("new_string and the file's text are the same")
    return Write(arguments.path, path, old, new, (*notes, *encoding_notes(file)))


def form_in(text: str, wanted: str) -> Literal["NFC", "NFD"] | None:
    """The Unicode form in which the text has it. The nearest lines would look just as typed."""
    if unicodedata.normalize("NFC", wanted) in text:
        return "NFC"
    return "NFD" if unicodedata.normalize("NFD", wanted) in text else None


def exact_places(text: str, wanted: str, new: str, replace_all: bool) -> list[Splice]:
    if (start := text.find(wanted)) < 0:
        return []
    times = text.count(wanted)
    if not replace_all and text.find(wanted, start + 1) >= 0:
        raise ToolError(
            f"old_string occurs {max(times, 2)} times: "
            "include more of the text around it, or set replace_all"
        )
    if times > MOST_PLACES:
        raise ToolError(f"old_string occurs over {MOST_PLACES:,} times: use bash")
    if len(text) + times * (len(new) - len(wanted)) > LARGEST_FILE:
        raise ToolError(f"the file would grow past {LARGEST_FILE >> 20} MiB")
    return [Splice(*match.span(), new) for match in re.finditer(re.escape(wanted), text)]


def missed(text: str, wanted: str, is_instruction: bool) -> str:
    if not (lines := nearest(text, wanted)):
        return "old_string is not in the file: read it again, and copy the text exactly"
    opening = "old_string is not in the file as typed. The nearest lines are"
    if is_instruction:
        # An error carries no digests, so its text would outlast a withdrawn approval.
        return f"{opening} {lines[0][0]}-{lines[-1][0]}: read them, and copy the text exactly"
    return "\n".join([f"{opening}:", *(f"{number}: {line}" for number, line in lines)])


def with_own_line_ends(splices: list[Splice], text: str) -> Iterator[Splice]:
    """From positions at which each CRLF counted as one character.

    Each takes the line ends of its own place, since a file may have both kinds.
    """
    if "\r" not in text:
        yield from splices
        return
    pairs: list[int] = []
    for count, pair in enumerate(re.finditer("\r\n", text)):
        if count % 50_000 == 0:
            raise_if_stopped()
        pairs.append(pair.start() - count)
    first = following = LINE_END.search(text)
    for splice in splices:
        start, end = (place + bisect_left(pairs, place) for place in (splice.start, splice.end))
        if following and following.start() < start:
            following = LINE_END.search(text, start)
        line_end = following or first
        usual = line_end[0] if line_end else "\n"
        yield Splice(start, end, line_by_line(text[start:end], splice.text, usual))


def line_by_line(old: str, new: str, usual: str) -> str:
    """`new` with the line ends of `old`: from the top, and from the bottom where lines are kept."""
    ends, lines = LINE_END.findall(old), new.split("\n")
    kept = common_start(LINE_END.split(old)[-2::-1], lines[-2::-1])
    top = chain(ends[: len(ends) - kept], repeat(usual))
    ends = [*islice(top, len(lines) - 1 - kept), *ends[len(ends) - kept :], ""]
    return "".join(line + end for line, end in zip(lines, ends, strict=True))


def edit_file(arguments: EditFile, workspace: Workspace) -> Output:
    with stoppable(workspace.stopped):
        write = planned_edit(arguments, workspace)
    return write.apply(workspace)


WRITE_FILE = Tool(
    "write_file",
    "Create a file, or replace all of it.",
    WriteFile,
    run=lambda arguments, workspace: planned_write(arguments, workspace).apply(workspace),
    preview=lambda arguments, workspace: planned_write(arguments, workspace).preview(workspace),
)
EDIT_FILE = Tool(
    "edit_file",
    "Replace text in a file.",
    EditFile,
    run=edit_file,
    preview=lambda arguments, workspace: planned_edit(arguments, workspace).preview(workspace),
)
