"""A chat as Markdown."""

import json
import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt

from loomweb.agent import events
from loomweb.chat.logged import Logged

BLOCKS = MarkdownIt("commonmark").disable("inline")


def as_markdown(title: str, log: Iterable[Logged]) -> str:
    return "".join(markdown_pieces(title, log))


def markdown_pieces(title: str, log: Iterable[Logged]) -> Iterator[str]:
    yield f"# {inline(title or 'Chat')}\n"
    for logged in log:
        yield from (f"\n{paragraph}\n" for paragraph in paragraphs(logged.event()))


def paragraphs(event: events.Event) -> Iterator[str]:
    match event:
        case events.UserMessage():
            yield from ("## User", contained(event.text))
            for about in event.attachments:
                yield f"> Attached: {inline(about.name)} (files/{about.id})"
        case events.AssistantMessage() if event.text:
            yield from ("## Loom", contained(event.text))
        case events.Notice(kind="output" | "private"):
            yield fenced(event.text)
        case events.Notice(kind="diff"):
            yield fenced(event.text, "diff")
        case events.Notice():
            yield f"> {inline(event.text)}"
        case events.ToolCall():
            yield f"**{inline(event.name)}**"
            yield fenced(json.dumps(event.arguments, indent=2, ensure_ascii=False), "json")
        case events.PermissionAnswer():
            yield f"> Permission: {event.answer} {inline(event.note)}".rstrip()
        case events.ToolResult():
            yield fenced(event.text)
        case events.Summary():
            yield from ("## Summary of what came before", contained(event.text))
        case events.Changes():
            yield from (fenced(file.diff, "diff") for file in event.files)
        case events.TurnEnd() if event.reason != "done":
            yield f"> The turn ended: {event.reason}"


def contained(text: str) -> str:
    """A code block or an HTML comment that the text leaves open must not swallow what follows."""
    last = BLOCKS.parse(f"{text}\n\nwhat follows")[-1]
    if last.type == "fence":
        return f"{text.rstrip()}\n{last.markup}"
    return fenced(text) if last.type == "html_block" else text


def inline(text: str) -> str:
    return re.sub(r"([\\`*_<\[\]])", r"\\\1", " ".join(text.split()))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
