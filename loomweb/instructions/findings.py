"""What a reviewer should look at. These are aids to a reader: nothing here calls an item safe."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from loomweb.base.text import decode, is_binary
from loomweb.instructions.hidden import comments, hidden_characters, made_visible, spelt_out
from loomweb.instructions.items import File, Item, McpServer, McpTools, Notes, Skill
from loomweb.instructions.mcp_findings import about_the_server, about_the_tools
from loomweb.instructions.needs import needs_of
from loomweb.instructions.reading import BODY_BYTES
from loomweb.instructions.skill_file import read_skill_file

Kind = Literal[
    "hidden", "comment", "script", "binary", "url", "asks", "needs", "replaces", "form", "unpinned"
]

LISTED = 20  # of one kind in one file; the rest are counted
SCRIPTS = (
    *(".sh", ".bash", ".zsh", ".fish", ".ps1", ".bat", ".cmd"),
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua"),
)
URL = re.compile(r"""\b(?:https?|ftp|wss?)://[^\s<>"'`)\]]++""", re.I)
INLINE_SHELL = re.compile(r"(?<!\S)!`[^`\n]++`|^```!", re.M)


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    file: str
    line: int = 0

    @property
    def place(self) -> str:
        return made_visible(self.file) + (f":{self.line}" if self.line else "")

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


def findings_in(item: Item, global_names: Collection[str] = ()) -> list[Finding]:
    found = list(about_the_skill(item, global_names)) if isinstance(item, Skill) else []
    for why in item.unimported[:LISTED] if isinstance(item, Notes) else ():
        found.append(Finding("form", f"not imported: {made_visible(why)}", item.path))
    found += about_mcp(item)
    if item.cut:
        message = f"the model gets only the first {BODY_BYTES // 1024} KiB of this text"
        found.append(Finding("form", message, item.files[0].path))
    for file in item.files:
        found += about_the_file(file, is_main=file is item.files[0])
    if isinstance(item, McpServer):  # its scripts run unasked, as its review says
        found = [finding for finding in found if finding.kind != "script"]
    return sorted(found, key=lambda finding: (finding.kind != "hidden", finding.kind == "url"))


def about_mcp(item: Item) -> Iterator[Finding]:
    if isinstance(item, McpServer | McpTools):
        remarks = about_the_server(item) if isinstance(item, McpServer) else about_the_tools(item)
        yield from (Finding(kind, message, item.path) for kind, message in remarks)


def about_the_skill(skill: Skill, global_names: Collection[str]) -> Iterator[Finding]:
    main = skill.files[0]
    parsed, text = read_skill_file(main.content), decode(main.content)
    if skill.name in global_names:
        yield Finding("replaces", f"replaces your global skill {skill.name}", main.path)
    if parsed.unclosed:
        yield Finding("form", "the frontmatter never closes, so the body is empty", main.path, 1)
    if tools := parsed.keys.get("allowed-tools"):
        message = f"asks for tools ({made_visible(tools[:200])}); a skill is granted none"
        yield Finding("asks", message, main.path)
    if command := INLINE_SHELL.search(text):
        message = "asks to run a command as it loads; nothing runs by itself"
        yield Finding("asks", message, main.path, text.count("\n", 0, command.start()) + 1)
    for line, message in needs_of(skill, parsed.keys, text):
        yield Finding("needs", message, main.path, line)
    shown = f"{skill.name} {skill.description} {skill.argument_hint}"
    if any(hidden_characters(shown)) and not any(hidden_characters(text)):
        message = f"hidden characters, written as escapes: {made_visible(shown)[:200]}"
        yield Finding("hidden", message, main.path)


def about_the_file(file: File, is_main: bool) -> Iterator[Finding]:
    if made_visible(file.path) != file.path:
        yield Finding("hidden", "hidden characters in the file's name", file.path)
    if file.executable or file.content.startswith(b"#!") or file.path.lower().endswith(SCRIPTS):
        yield Finding("script", "a script that the agent may ask to run", file.path)
    if is_binary(file.content) and not is_main:
        yield Finding("binary", f"a binary file of {len(file.content):,} bytes", file.path)
        return
    text = decode(file.content)
    hidden = (
        (start, f"hidden characters ({spelt_out(text[start : min(end, start + 200)])[:200]})")
        for start, end in hidden_characters(text)
    )
    yield from placed("hidden", hidden, file.path, text)
    if file.path.lower().endswith((".md", ".mdc", ".mdx", ".markdown")):
        message = "an HTML comment, which rendered Markdown hides"
        yield from placed(
            "comment", ((start, message) for start, _ in comments(text)), file.path, text
        )
    urls: dict[str, int] = {}
    for url in URL.finditer(text):
        urls.setdefault(url[0].rstrip(".,;:*"), url.start())
    links = ((start, f"links to {made_visible(url[:200])}") for url, start in urls.items())
    yield from placed("url", links, file.path, text)


def placed(kind: Kind, found: Iterator[tuple[int, str]], path: str, text: str) -> Iterator[Finding]:
    for start, message in islice(found, LISTED):
        yield Finding(kind, message, path, text.count("\n", 0, start) + 1)
    if more := sum(1 for _ in found):
        yield Finding(kind, f"and {more:,} more of this kind", path)
