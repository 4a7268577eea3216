"""Where a chat's attachments are kept, and how they join a message."""

import time
from collections.abc import Sequence
from pathlib import Path
from uuid import UUID

from django.conf import settings

from loomweb.agent.attachments.store import Store, paths_of
from loomweb.agent.events import Attached, Event, Notice, UserMessage
from loomweb.base.errors import BadInput
from loomweb.chat import limits, queries
from loomweb.chat.turns.messages import BUILT_IN, command_in

FOLDER = "attachments"
UNSENT_SECONDS = 7 * 24 * 3600


def store_of(chat_id: UUID) -> Store:
    return Store(Path(settings.DATA, FOLDER, str(chat_id), "files"))


def described(chat_id: UUID, ids: Sequence[str]) -> list[Attached]:
    return [about for id in ids if (about := store_of(chat_id).about(id))]


def checked(chat_id: UUID, text: str, ids: Sequence[str]) -> list[str]:
    """The ids that a message may be queued with."""
    ids = list(dict.fromkeys(ids))
    if len(ids) > limits.ATTACHMENTS:
        raise BadInput(f"A message may have {limits.ATTACHMENTS} attachments.")
    if ids and (command := command_in(text)) and command.name.lower() in BUILT_IN:
        raise BadInput(f"{command.name} takes no attachments.")
    if len(described(chat_id, ids)) < len(ids):
        raise BadInput("An attachment is not in this chat, or no longer. Attach it again.")
    return ids


def with_attachments(
    message: UserMessage, chat_id: UUID, ids: Sequence[str]
) -> tuple[UserMessage, list[Event]]:
    """From here on the tools can read the files."""
    if not ids or message.command:
        return message, []
    attached = tuple(filter(None, map(store_of(chat_id).hand_over, ids)))
    gone = Notice(text="An attachment was gone, and is left out.", kind="warning")
    return message.model_copy(update={"attachments": attached}), [gone] * (len(attached) < len(ids))


def hand_on(chat_id: UUID, fork_id: UUID, paths: set[str], also: Sequence[str]) -> None:
    """A fork gets the files of its own events, and those of the message that it begins with."""
    for about in described(chat_id, also[: limits.ATTACHMENTS]):
        paths = paths | set(paths_of(about))
    store_of(chat_id).share(paths, store_of(fork_id))


def clear_unsent() -> None:
    for upload in Path(settings.DATA).glob(f"{FOLDER}/*/uploads/*"):
        if upload.stat().st_mtime < time.time() - UNSENT_SECONDS:
            chat_id = UUID(upload.parent.parent.name)
            if all(upload.name not in queued.attachments for queued in queries.queue_of(chat_id)):
                store_of(chat_id).withdraw(upload.name)
