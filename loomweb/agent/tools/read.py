from pydantic import Field

from loomweb.agent.attachments.pictures import scaled
from loomweb.agent.attachments.store import Store
from loomweb.agent.files.splicing import encoding_note
from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.errors import Refusal
from loomweb.base.text import encoding_of, is_binary, lines_of, with_plain_line_ends
from loomweb.sandbox.workspace import Served, ToolError, Workspace, fingerprint

USUAL_LINES = 2000


class ReadFile(Input):
    path: str
    offset: int | None = Field(None, ge=0, description="first line, from 1")
    limit: int | None = Field(None, ge=1, description="number of lines")


def read_file(arguments: ReadFile, workspace: Workspace) -> Output:
    served = workspace.read(arguments.path)
    content = served.file.content
    if is_binary(content):
        return shown_picture(arguments.path, served, workspace)
    encoding, first = encoding_of(content), arguments.offset or 1
    lines = lines_of(with_plain_line_ends(encoding.decode(content)))
    if first > max(len(lines), 1):
        raise ToolError(f"{arguments.path} has only {len(lines)} lines")
    shown: list[str] = []
    room = workspace.room
    for line in lines[first - 1 : first - 1 + (arguments.limit or USUAL_LINES)]:
        if len(line) > room and shown:
            break
        shown.append(line if len(line) <= room else f"{line[:room]}[… the line goes on]")
        room -= len(line) + 1
    last = first + len(shown) - 1
    if last < len(lines):
        shown.append(f"[lines {first}-{last} of {len(lines)}; go on with offset {last + 1}]")
    text = "\n".join(shown) or "(empty)"
    if note := encoding_note(content, encoding):
        text += f"\n[{note}]"
    key = workspace.seen_as(workspace.absolute(arguments.path))
    known = now_known(workspace.seen.get(key), fingerprint(content), first, last, len(lines))
    return Output(
        text=text,
        digests=served.digests,
        global_contents=served.global_contents,
        quotes=served.skills,
        seen={key: known},
    )


def shown_picture(path: str, served: Served, workspace: Workspace) -> Output:
    content, files = served.file.content, workspace.reach.attachments
    try:
        picture = scaled(content, path)
    except Refusal as refusal:
        raise ToolError(str(refusal)) from refusal
    if not (picture and files):
        raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
    text, name = f"{path} is a picture, {picture.remark}.", Store(files).keep_picture(picture)
    return Output(
        text=text,
        picture=name,
        digests=served.digests,
        global_contents=served.global_contents,
        quotes=served.skills,
    )


def now_known(known: str | None, current: str, first: int, last: int, total: int) -> str:
    """A change may be anywhere, so a changed file is known again only once all of it is read.

    Until then the value is `HASH:N`, where N lines from the top have been read.
    """
    if known is None or known == current:
        return current
    version, _, count = known.partition(":")
    read = int(count) if version == current else 0
    if first <= read + 1:
        read = max(read, last)
    return current if read >= total else f"{current}:{read}"


READ_FILE = Tool(
    "read_file", "Read a text file, a range of it, or a picture.", ReadFile, read_file, safe=True
)
