"""Attachments and pictures in a request. Both depend on the chat's folder and on the model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loomweb.agent.attachments.reading import EXCERPT
from loomweb.agent.attachments.store import Store
from loomweb.agent.events import Attached, Event, UserMessage
from loomweb.providers.protocol import PICTURE_TOKENS, Message, Picture, Request

# Hosted APIs refuse more pictures, or a larger request.
MOST_PICTURES, MOST_BYTES = 20, 12 * 1024 * 1024
PICTURES_SHARE = 0.5  # of the context
UNSEEN = "[A picture is left out, since you cannot see pictures. Say so, and do not guess at it.]"
LEFT_OUT = "[A picture is left out. If you need it, open its file with read_file.]"


def with_attachments(events: Sequence[Event], files: Path | None, context: int) -> Sequence[Event]:
    """Each message's text gains its attachments, which get at most a quarter of the context."""
    if not any(type(event) is UserMessage and event.attachments for event in events):
        return events
    return [
        spelled_out(event, files or Path(), context)
        if type(event) is UserMessage and event.attachments
        else event
        for event in events
    ]


def spelled_out(message: UserMessage, files: Path, characters: int) -> UserMessage:
    blocks = {}
    # The shortest first, so that what they leave over goes to the longer ones.
    for done, about in enumerate(sorted(message.attachments, key=lambda each: each.length)):
        room = min(about.length, EXCERPT, characters // (len(message.attachments) - done))
        characters -= room
        blocks[about.id] = block_for(about, files / about.id, room)
    listed = "\n\n".join(blocks[about.id] for about in message.attachments)
    both = {name: f"{getattr(message, name)}\n\n{listed}".strip() for name in ("text", "expanded")}
    return message.model_copy(update=both)


def block_for(about: Attached, folder: Path, room: int) -> str:
    text = about.text
    if room < about.length:
        gap = f"[… {about.length - room:,} characters are left out: read or search"
        start, end = text[: room // 2], text[len(text) - (room - room // 2) :]
        text = f"{start}\n{gap} {folder / about.text_file} …]\n{end}"
    remark = f' about="{about.remark}"' if about.remark else ""
    tag = f'<attachment kind="{about.kind}" path="{folder / about.name}"{remark}'
    return f"{tag}>\n{text}\n</attachment>" if text else f"{tag}/>"


def with_pictures(request: Request, store: Store, context: int, sees: bool) -> Request:
    """Reads the latest from disk. The model is told of each that it does not get."""
    count = min(MOST_PICTURES, max(1, int(context * PICTURES_SHARE) // PICTURE_TOKENS))
    room, messages = MOST_BYTES, list[Message]()
    for message in reversed(request.messages):
        kept: list[Picture] = []
        for picture in reversed(message.pictures if sees else ()):
            if count > 0 and room > 0:
                with suppress(FileNotFoundError):  # a chat can be imported without its files
                    kept.insert(0, Picture(picture.name, store.picture(picture.name).read_bytes()))
                    count, room = count - 1, room - len(kept[0].content)
        if message.pictures:
            notes = [LEFT_OUT if sees else UNSEEN] * (len(message.pictures) - len(kept))
            message = replace(message, text="\n".join([message.text, *notes]), pictures=tuple(kept))
        messages.append(message)
    return replace(request, messages=tuple(reversed(messages)))
