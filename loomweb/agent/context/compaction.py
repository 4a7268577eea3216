"""Replaces older history with a summary. The summary is a user message, never a system one."""

import json
from collections.abc import Sequence
from contextlib import aclosing

from loomweb.agent.context.attached import with_attachments
from loomweb.agent.context.history import (
    message_tokens,
    messages_from,
    plain_messages,
    standing_summary,
    text_of,
)
from loomweb.agent.context.switching_off import sendable
from loomweb.agent.events import (
    AssistantMessage,
    Event,
    Notice,
    Summary,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
)
from loomweb.agent.host import Host
from loomweb.agent.waiting import Outdated, wait_to_retry
from loomweb.base.text import BYTES_PER_TOKEN, cut, tokens
from loomweb.instructions.approved import Instructions
from loomweb.providers.protocol import (
    LONGEST_REPLY,
    Finished,
    Message,
    Model,
    ModelError,
    Reasoning,
    Request,
    Retrying,
    Text,
)

# Shares of the context.
FULL = 0.8
RECENT = 0.2  # stays word for word
SKILLS = 0.3
TRANSCRIPT = 0.65
SUMMARY = 0.15

SYSTEM = "You summarise a conversation between a user and a coding agent, so that it can go on."
TASK = (
    "Summarise the conversation above in under 400 words: what the user wants, what was decided, "
    "which files were read and changed, what failed, and what is left to do."
)


def undercount(events: Sequence[Event]) -> float:
    return next((event.undercount for event in reversed(events) if type(event) is Usage), 1)


async def compact(host: Host, model: Model, recent: float | None) -> bool:
    """Keeps the last step and a `recent` share of the context, or with None keeps no step.

    False if there was nothing to summarise, or if it failed; the chat goes on either way.
    """
    instructions = await host.instructions()
    events, approved = sendable(host.events, instructions), instructions.approved
    window = (await model.abilities()).context
    events = with_attachments(events, host.reach.attachments, window)
    context = int(window / undercount(events))
    earlier = standing_summary(events, approved)
    start = earlier.covers if earlier else 0
    covers = len(events) if recent is None else boundary(events, start, approved, context * recent)
    if not plain_messages(events[start:covers], approved):
        return False
    # The earlier summary may itself lie past the boundary.
    older = messages_from([*events[:covers], *filter(None, [earlier])], approved)
    try:
        text = await summary_of(older, host, model, context, instructions)
    except Outdated:
        return await compact(host, model, recent)
    except ModelError as error:
        await host.emit(
            Notice(text=f"Summarising failed, so the history stays whole. {error}", kind="warning")
        )
        return False
    digests = {digest for event in events for digest in getattr(event, "digests", ())} & approved
    own = {content for event in events for content in getattr(event, "global_contents", ())}
    kept = still_needed(
        events, covers, approved, int(context * SKILLS), mid_turn=recent is not None
    )
    summary = Summary(
        text=text,
        covers=covers,
        kept=kept,
        digests=tuple(sorted(digests)),
        global_contents=tuple(sorted(own - instructions.recalled_contents)),
        left_out=tuple(sorted(instructions.silenced)),
    )
    await host.emit(summary)
    return True


def boundary(events: Sequence[Event], start: int, approved: frozenset[str], room: float) -> int:
    """The first event to keep. A user's message, or a reply, is never split from its results."""
    found = end = len(events)
    for index in reversed(range(start, len(events))):
        kind, before = type(events[index]), type(events[index - 1])
        starts_with_a_call = kind is ToolCall and before not in (AssistantMessage, ToolCall)
        if kind in (UserMessage, AssistantMessage) or starts_with_a_call:
            step = plain_messages(events[index:end], approved)
            room -= sum(map(message_tokens, step))
            if room < 0 and found < len(events):
                break
            found, end = index if step else found, index
    return found


def still_needed(
    events: Sequence[Event], covers: int, approved: frozenset[str], room: int, mid_turn: bool
) -> tuple[int, ...]:
    """The request in hand with its steering, and the loaded skills, newest first while they fit."""
    kept, names, wants_request = [], set(), mid_turn
    for index in reversed(range(len(events))):
        event = events[index]
        if not isinstance(event, UserMessage | ToolResult):
            continue
        is_request = wants_request and isinstance(event, UserMessage) and not event.command
        wants_request &= not is_request or (type(event) is UserMessage and event.steers)
        if (is_request or (event.skill and event.skill not in names)) and index < covers:
            cost = tokens(text_of(event, approved))
            if cost <= room:
                kept.append(index)
                room -= cost
        names.add(event.skill)
    return tuple(reversed(kept))


async def summary_of(
    messages: list[Message], host: Host, model: Model, context: int, sent: Instructions
) -> str:
    transcript = fitted([spoken(message) for message in messages], int(context * TRANSCRIPT))
    request = Request(SYSTEM, (Message("user", f"{transcript}\n\n{TASK}"),))
    pieces, room = [], LONGEST_REPLY
    async with aclosing(model.stream(request)) as parts:
        async for part in parts:
            if isinstance(part, Retrying):
                await wait_to_retry(host, part, sent)
            elif isinstance(part, Text | Reasoning) and (room := room - len(part.text)) < 0:
                raise ModelError(f"The summary passed {LONGEST_REPLY:,} characters.")
            elif isinstance(part, Text):
                pieces.append(part.text)
            elif isinstance(part, Finished) and part.refusal:
                raise ModelError(f"The model declined: {part.refusal}")
    if not (text := "".join(pieces).strip()):
        raise ModelError("The model sent an empty summary.")
    return cut(text, int(context * SUMMARY) * BYTES_PER_TOKEN)


def spoken(message: Message) -> str:
    calls = [
        f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})" for call in message.calls
    ]
    return "\n".join([f"{message.role.upper()}: {message.text}", *calls])


def fitted(texts: list[str], room: int) -> str:
    """Shortens the longest texts first, so that every message keeps its start."""
    size, longest = room * BYTES_PER_TOKEN, 0
    lengths = sorted(len(text.encode(errors="replace")) + 2 for text in texts)
    for index, length in enumerate(lengths):
        longest = min(length, size // (len(lengths) - index))
        size -= longest
    return "\n\n".join(cut(text, max(longest - 2, 0)) for text in texts)
