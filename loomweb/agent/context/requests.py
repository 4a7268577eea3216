"""What a request to the model holds."""

import json
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from loomweb.agent.context.attached import with_attachments
from loomweb.agent.context.history import message_tokens, messages_from, request_tokens
from loomweb.agent.context.switching_off import sendable
from loomweb.agent.events import Event
from loomweb.agent.mcp.menu import Menu
from loomweb.agent.toolbox import Tools
from loomweb.base.text import tokens
from loomweb.base.wording import counted
from loomweb.instructions.approved import Instructions
from loomweb.instructions.prompt import prompt_parts, system_prompt
from loomweb.providers.protocol import Request

NO_SERVERS = Menu()


def request_for(
    events: Sequence[Event],
    instructions: Instructions,
    tools: Tools,
    context: int,
    day: date | None = None,
    menu: Menu = NO_SERVERS,
    attachments: Path | None = None,
) -> Request:
    events = with_attachments(sendable(events, instructions), attachments, context)
    messages = messages_from(events, instructions.approved)
    schemas = tuple(tool.schema for tool in (*tools.values(), *menu.shown.values()))
    system = "\n\n".join(filter(None, [system_prompt(instructions, context, day), menu.notes]))
    return Request(system, tuple(messages), schemas)


def described(
    events: Sequence[Event],
    instructions: Instructions,
    tools: Tools,
    context: int,
    menu: Menu = NO_SERVERS,
    attachments: Path | None = None,
) -> str:
    """All that the next request will hold, part by part."""
    request = request_for(events, instructions, tools, context, menu=menu, attachments=attachments)
    parts = [
        (f"system: {name}", text) for name, text in prompt_parts(instructions, context).items()
    ]
    if menu.notes:
        parts.append(("system: MCP servers", menu.notes))
    if tools:
        parts.append(("tools", "\n".join(json.dumps(vars(tool)) for tool in request.tools)))
    totals = [f"{name}: ~{tokens(text):,} tok" for name, text in parts]
    history = sum(map(message_tokens, request.messages))
    totals.append(f"history: {counted(len(request.messages), 'message')}, ~{history:,} tok")
    for message in request.messages:
        calls = [f"{call.name}({json.dumps(call.arguments)})" for call in message.calls]
        parts.append((message.role, "\n".join(filter(None, [message.text, *calls]))))
    head = f"The next request holds ~{request_tokens(request):,} of {context:,} tokens."
    return "\n\n".join(
        ["\n".join([head, *totals]), *(f"── {name} ──\n{text}" for name, text in parts)]
    )
