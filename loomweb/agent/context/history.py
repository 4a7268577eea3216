"""The model's history, read from the log. Text whose approval has ended is left out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from loomweb.agent.events import (
    AssistantMessage,
    Event,
    Notice,
    Plan,
    Redone,
    ScopedNotes,
    Summary,
    ToolCall,
    ToolResult,
    Undone,
    UserMessage,
)
from loomweb.base.text import BYTES_PER_TOKEN, tokens
from loomweb.providers.protocol import PICTURE_TOKENS, Call, Message, Picture, Request

WITHDRAWN = "[Instructions stood here. Their approval was withdrawn: do not act on them.]"
UNDONE = (
    "[The user took back the file changes of an earlier turn. Read files again before you edit.]"
)
REDONE = "[The user brought back file changes that were undone. Read files again before you edit.]"
FRAMING = 8  # tokens around each message


def standing_summary(events: Sequence[Event], approved: frozenset[str]) -> Summary | None:
    summaries = (event for event in reversed(events) if type(event) is Summary)
    return next((summary for summary in summaries if approved.issuperset(summary.digests)), None)


def messages_from(events: Sequence[Event], approved: frozenset[str]) -> list[Message]:
    if (summary := standing_summary(events, approved)) is None:
        return plain_messages(events, approved)
    text = f"[Summary of the conversation so far]\n{summary.text}"
    opening = [Message("user", text + plan_in(events[: summary.covers]))]
    opening += [message_for(events[index], approved) for index in summary.kept]
    return plain_messages(events[summary.covers :], approved, opening)


def plan_in(events: Sequence[Event]) -> str:
    plan = next((event for event in reversed(events) if type(event) is Plan), Plan(steps=()))
    lines = "".join(f"\n- {each.status}: {each.step}" for each in plan.steps)
    return lines and f"\n\n[Your plan at that point]{lines}"


def plain_messages(
    events: Sequence[Event], approved: frozenset[str], opening: Sequence[Message] = ()
) -> list[Message]:
    messages = list(opening)
    calls: dict[str, Call] = {}
    # By exact type, since `isinstance` on a pydantic class is slow and this runs for every request.
    for event in events:
        if type(event) is UserMessage and not event.command:
            add_typed(messages, message_for(event, approved), event.retry)
        elif type(event) is AssistantMessage and event.text.strip():
            messages.append(Message("assistant", event.text))
        elif type(event) is ToolCall:
            call = calls[event.call] = Call(event.call, event.name, event.arguments)
            is_same_reply = messages and messages[-1].role == "assistant"
            reply = messages.pop() if is_same_reply else Message("assistant", "")
            messages.append(replace(reply, calls=(*reply.calls, call)))
        elif type(event) is ToolResult and event.call in calls:  # an import may lack it
            messages.append(message_for(event, approved, answers=calls[event.call]))
        elif type(event) is ScopedNotes and event.text and messages:
            text = event.text if approved.issuperset(event.digests) else WITHDRAWN
            messages.append(replace(last := messages.pop(), text=f"{last.text}\n\n{text}"))
        elif type(event) is Undone and event.restored != 0:
            messages.append(Message("user", UNDONE))
        elif type(event) is Redone:
            messages.append(Message("user", REDONE))
        elif type(event) is Notice and event.kind == "job":
            messages.append(Message("user", f"[{event.text}]"))
    return messages


def add_typed(messages: list[Message], typed: Message, is_retry: bool) -> None:
    """A message that still waits for its answer is not added twice."""
    if is_retry and messages and messages[-1].role == "assistant":
        messages.pop()  # the reply that broke off
    earlier = (message for message in reversed(messages) if message.role == "user" or not is_retry)
    if next(earlier, None) != typed:
        messages.append(typed)


def message_for(event: Event, approved: frozenset[str], answers: Call | None = None) -> Message:
    """Its pictures are only named; `with_pictures` reads them."""
    pictures: tuple[Picture, ...] = ()
    if type(event) is UserMessage and event.attachments:
        pictures = tuple(Picture(about.picture) for about in event.attachments if about.picture)
    elif type(event) is ToolResult and event.picture and approved.issuperset(event.digests):
        pictures = (Picture(event.picture),)
    role: Literal["tool", "user"] = "tool" if answers else "user"
    return Message(role, text_of(event, approved), answers=answers, pictures=pictures)


def text_of(event: Event, approved: frozenset[str]) -> str:
    assert type(event) is UserMessage or type(event) is ToolResult
    if approved.issuperset(event.digests):
        return event.expanded if type(event) is UserMessage and event.skill else event.text
    own_words = event.text.split(maxsplit=1)[1:] if type(event) is UserMessage else []
    return "\n\n".join([WITHDRAWN, *own_words])


def message_tokens(message: Message) -> int:
    calls = len(str(message.calls)) // BYTES_PER_TOKEN if message.calls else 0
    return FRAMING + tokens(message.text) + calls + PICTURE_TOKENS * len(message.pictures)


def request_tokens(request: Request) -> int:
    return (
        tokens(request.system)
        + tokens(str(request.tools))
        + sum(map(message_tokens, request.messages))
    )
