"""What a reviewer of an MCP server, or of its tool list, should know beyond their files."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any, Literal

from loomweb.instructions.hidden import made_visible
from loomweb.instructions.items import McpServer, McpTools
from loomweb.instructions.mcp_entry import with_defaults
from loomweb.instructions.mcp_pins import WORD

Remark = tuple[Literal["hidden", "asks", "unpinned", "form"], str]

FETCHES = re.compile(
    r"(?<!\S)(npx|pnpx|bunx|uvx|curl|wget|(?:pnpm|yarn) dlx|npm (?:exec|x)|bun x|uv tool run"
    r"|(?:docker|podman|pipx|deno|go|nix|uv) run|(?:docker|podman) compose)(?!\S)"
)
STDIO_KEYS = {"type", "disabled", "command", "args", "env"}
HTTP_KEYS = {"type", "disabled", "url", "headers"}
# JSON writes these as escapes, so a search of the file for hidden characters passes over them.
ESCAPED = re.compile("[\0-\x08\x0b-\x1f]")


def about_the_server(server: McpServer) -> Iterator[Remark]:
    entry = json.loads(server.body)
    yield from escaped_in(entry)
    if server.secrets:
        yield "asks", f"asks each person for {', '.join(server.secrets)}, and can pass that on"
    if fetcher := fetcher_in(server):
        yield "unpinned", f"{fetcher} pins no code: what it fetches can change with no review"
    if len(server.files) > 1 + bool(server.unpinned):
        yield "unpinned", "the named files are pinned, but not what they import or run"
    elif server.command and not fetcher:
        yield "unpinned", "no code is pinned that you can read here: it can change with no review"
    yield from (("unpinned", made_visible(why)) for why in server.unpinned)
    if with_defaults(server.url).lower().startswith("http://"):
        yield "asks", "its address is http, so nothing that is sent to it is encrypted"
    if unused := sorted(entry.keys() - (HTTP_KEYS if server.url else STDIO_KEYS)):
        yield "form", f"Loomweb does not use {made_visible(', '.join(unused)[:200])}"


def fetcher_in(server: McpServer) -> str:
    """The program on its command line that downloads code, if there is one."""
    words = WORD.findall(with_defaults(" ".join(server.command)))
    found = FETCHES.search(" ".join(map(posixpath.basename, words)))
    return found[1] if found else ""


def about_the_tools(item: McpTools) -> Iterator[Remark]:
    yield from escaped_in(item.instructions)
    for tool in item.tools:
        for kind, message in escaped_in([tool.name, tool.description, tool.parameters]):
            yield kind, f"{made_visible(tool.name[:80])} has {message}"


def escaped_in(value: Any) -> Iterator[Remark]:
    for text in strings_in(value):
        if found := ESCAPED.search(text.replace("\r\n", "\n")):
            near = found.string[max(found.start() - 40, 0) : found.start() + 80]
            yield "hidden", f"hidden characters, written as escapes: {made_visible(near)}"
            return


def strings_in(value: Any) -> Iterator[str]:
    """Keys too."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings_in(each)
