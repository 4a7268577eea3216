"""What the model is told of its MCP servers, in a tenth of the context.

If all does not fit, `mcp_find` loads definitions by words. What is loaded is read from the log.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from loomweb.agent.events import Event, ToolCall
from loomweb.agent.mcp.tools import PREFIX, Servers, Usable, tool_for
from loomweb.agent.tool import Input, Output, Tool
from loomweb.base.text import BYTES_PER_TOKEN, cut, one_line, shortened, tokens
from loomweb.base.wording import counted
from loomweb.sandbox.workspace import Workspace

SHARE = 10
NOTES_SHARE = 3  # of that, for the servers' own instructions, if all does not fit
NAMES_SHARE = 5
FIND = "mcp_find"
FOUND = 5
CUT = "\n[Cut here.]"

AnyTool = Tool[Any, Any]


class Find(Input):
    words: str = Field(max_length=1000, description="what the tool should do, or its name")


@dataclass(frozen=True)
class Menu:
    notes: str = ""  # for the system prompt
    shown: dict[str, AnyTool] = field(default_factory=dict)
    callable: dict[str, AnyTool] = field(default_factory=dict)  # shown or not


async def menu_of(servers: Servers | None, events: Sequence[Event], context: int) -> Menu:
    if not (servers and (usable := await servers.usable())):
        return Menu()
    tools: dict[str, AnyTool] = {}
    for each in usable:
        for definition in each.said.tools:
            tool = tool_for(definition, each, servers)
            tools.setdefault(tool.name, tool)
    room = context // SHARE
    if tokens(notes := notes_of(usable)) + sum(map(cost_of, tools.values())) <= room:
        return Menu(notes, tools, tools)
    notes = notes_of(usable, room // NOTES_SHARE)
    finder = finder_for(tools, usable, room - tokens(notes), room // NAMES_SHARE)
    loaded = fitting(wanted(events, tools), room - tokens(notes) - cost_of(finder))
    # In the servers' order, so that a request changes only when the set does.
    shown = {name: tool for name, tool in tools.items() if name in loaded}
    return Menu(notes, {FIND: finder} | shown, {FIND: finder} | tools)


async def tool_called(call: ToolCall, servers: Servers | None, context: int) -> AnyTool | None:
    """A tool can be called whether or not its definition is loaded."""
    if call.name != FIND and not call.name.startswith(PREFIX):
        return None
    return (await menu_of(servers, (), context)).callable.get(call.name)


def cost_of(tool: AnyTool) -> int:
    return tokens(f"{tool.schema}, ")


def notes_of(usable: Sequence[Usable], room: int | None = None) -> str:
    spoken = [each.said for each in usable if each.said.instructions.strip()]
    notes = [f"## MCP server {said.name}\n\n{said.instructions.strip()}" for said in spoken]
    if room is not None and notes:
        size = max(room * BYTES_PER_TOKEN // len(notes) - len(CUT) - 2, 0)
        notes = [note if (kept := cut(note, size)) == note else kept + CUT for note in notes]
    return "\n\n".join(notes)


def fitting(tools: Iterable[AnyTool], room: int) -> set[str]:
    names = set[str]()
    for tool in tools:
        if tool.name not in names and (cost := cost_of(tool)) <= room:
            names.add(tool.name)
            room -= cost
    return names


def wanted(events: Sequence[Event], tools: dict[str, AnyTool]) -> Iterator[AnyTool]:
    """What the model has called or searched for, the latest first."""
    searches = 0
    for event in reversed(events):
        if type(event) is not ToolCall:
            continue
        if event.name in tools:
            yield tools[event.name]
        elif event.name == FIND and (searches := searches + 1) <= FOUND:
            yield from matching(str(event.arguments.get("words")), tools)[:FOUND]


def matching(words: str, tools: dict[str, AnyTool]) -> list[AnyTool]:
    """The best first. A word counts for more in a name than in a description."""
    if words.strip() in tools:
        return [tools[words.strip()]]
    sought = set(re.findall(r"[^\W_]+", words.casefold())[:20]) - {"mcp"}

    def score(tool: AnyTool) -> int:
        name, description = tool.name.casefold(), tool.description.casefold()
        parts = re.split("[_-]+", name)
        return sum(2 * (w in parts) + 2 * (w in name) + (w in description) for w in sought)

    return sorted(filter(score, tools.values()), key=score, reverse=True)


def finder_for(
    tools: dict[str, AnyTool], usable: Sequence[Usable], room: int, room_for_names: int
) -> AnyTool:
    """`room` is for the finder and what it loads."""

    def find(arguments: Find, workspace: Workspace) -> Output:
        if not (found := matching(arguments.words, tools)):
            return Output(text="No MCP tool fits. Try other words, or a server's name.")
        loaded = fitting(found[:FOUND], room - cost_of(finder))
        lines = [
            f"- {tool.name}: {shortened(one_line(tool.description), 200)}"
            for tool in found
            if tool.name in loaded
        ]
        lines = ["Loaded, and ready to call:", *lines] if lines else []
        if cost_of(found[0]) > room - cost_of(finder):
            lines.append(f"{found[0].name} is too large to load in this model's context.")
        if others := [tool.name for tool in found if tool.name not in loaded]:
            lines.append(f"Not loaded; give a name to load it: {', '.join(others)}")
        digests = tuple(digest for each in usable for digest in each.digests)
        return Output(text=shortened("\n".join(lines), workspace.room // 4), digests=digests)

    counts = (f"{each.said.name} ({counted(len(each.said.tools), 'tool')})" for each in usable)
    about = f"Servers: {', '.join(counts)}. Tools: {', '.join(tools)}"
    listed = cut(about, room_for_names * BYTES_PER_TOKEN)
    more = "" if listed == about else "…"
    description = f"Find MCP tools by words, and load them to call them. {listed}{more}"
    finder = Tool(FIND, description, Find, find, safe=True)
    return finder
