from pydantic import Field

from loomweb.agent.tool import Input, Output, Tool
from loomweb.agent.workspace import ToolError, Workspace
from loomweb.instructions.text import decode, is_binary, lines_of

USUAL_LINES = 2000


class ReadFile(Input):
    path: str
    offset: int | None = Field(None, ge=0, description="first line, from 1")
    limit: int | None = Field(None, ge=1, description="number of lines")


def read_file(arguments: ReadFile, workspace: Workspace) -> Output:
    served = workspace.read(arguments.path)
    content = served.file.content
    if is_binary(content):
        raise ToolError(f"{arguments.path} is a binary file of {len(content):,} bytes")
    lines, first = lines_of(decode(content)), max(arguments.offset or 1, 1)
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
    return Output(text="\n".join(shown) or "(empty)", digests=served.digests)


READ_FILE = Tool("read_file", "Read a text file, or a range of it.", ReadFile, read_file, safe=True)
