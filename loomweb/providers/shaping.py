"""What the protocols share in putting a history the way that servers take it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from loomweb.providers.protocol import Call, Message, Picture, Request

Fields = Mapping[str, Any]

# Many templates refuse a user's message unless a reply in words stands before it.
NOTED = Message("assistant", "Noted.")
STOPPED = Message("assistant", "I stopped here.")
LOOKING = Message("assistant", "Show me.")
SHOWN = "[The pictures from your last tool calls. Go on with the task.]"


def alternating(messages: Sequence[Message]) -> list[Message]:
    """Of several user's messages in a row, the last stays apart: it is the one to answer."""
    shaped: list[Message] = []
    for message in with_pictures_apart(messages):
        follows = shaped[-1].role if shaped and message.role == "user" else None
        if follows == "user":
            if len(shaped) > 2 and shaped[-2] is NOTED:
                first, second = shaped[-3], shaped[-1]
                text, pictures = f"{first.text}\n\n{second.text}", first.pictures + second.pictures
                shaped[-3:] = [Message("user", text, pictures=pictures)]
            shaped.append(NOTED)
        elif follows == "tool":
            shaped.append(STOPPED)
        shaped.append(message)
    return shaped


def with_pictures_apart(messages: Sequence[Message]) -> Iterator[Message]:
    """Most servers take pictures only from a user, so a tool's follow the last of the results."""
    held: tuple[Picture, ...] = ()
    for index, message in enumerate(messages, 1):
        if message.role == "tool" and message.pictures:
            held += message.pictures
            message = replace(message, pictures=())
        yield message
        if held and (index == len(messages) or messages[index].role != "tool"):
            yield from (LOOKING, Message("user", SHOWN, pictures=held))
            held = ()


def without_carried(request: Request) -> Request:
    bare = (replace(message, signed_reasoning=()) for message in request.messages)
    return replace(request, messages=tuple(bare))


def text_slot(length: int, fields: Fields) -> Fields:
    """Among the things that go back, it marks the place of a stretch of the reply's text."""
    return {"slot": "text", "length": length, "fields": fields}


def call_slot(fields: Fields) -> Fields:
    """Marks where the reply's next call goes among the carried entries."""
    return {"slot": "call", "fields": fields}


def in_order(reply: Message) -> Iterator[tuple[str | Call | None, Fields]]:
    """A reply's pieces as they came, each with its fields. Reasoning is fields alone.

    Text and calls come from the message, where they are as they were shown and run.
    """
    text, calls = reply.text, list(reply.calls)
    for entry in reply.signed_reasoning:
        if "slot" not in entry:
            yield None, entry
        elif entry["slot"] == "text":
            piece, text = text[: entry["length"]], text[entry["length"] :]
            if piece.strip():
                yield piece, entry["fields"]
        elif calls:
            yield calls.pop(0), entry["fields"]
    if text.strip():
        yield text, {}
    for call in calls:
        yield call, {}
