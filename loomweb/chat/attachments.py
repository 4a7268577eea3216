"""What a person can do with a chat's attachments."""

import re
import secrets
from pathlib import Path
from uuid import UUID

from django.contrib.auth.models import User

from loomweb.agent.attachments.reading import file_name, read_upload
from loomweb.agent.events import PICTURE_NAME, Attached
from loomweb.base.errors import Conflict, NotFound, TooLarge
from loomweb.chat import limits, queries
from loomweb.chat.access import chat_for
from loomweb.chat.turns.attached import store_of


def attach(user: User, chat_id: UUID | str, name: str, content: bytes) -> Attached:
    store = store_of(chat_for(user, chat_id, write=True).id)
    if len(content) > limits.ATTACHMENT_BYTES:
        raise TooLarge(f"{file_name(name)} is over {limits.ATTACHMENT_BYTES >> 20} MiB.")
    if store.size() + len(content) > limits.ATTACHED_BYTES:
        raise TooLarge(
            f"A chat may hold {limits.ATTACHED_BYTES >> 20} MiB of attachments. Start a new one."
        )
    upload = read_upload(secrets.token_hex(6), name, content)
    try:
        store.add(upload)
    except OSError as error:
        store.withdraw(upload.about.id)
        raise Conflict(f"{upload.about.name} was not saved: {error.strerror}.") from error
    return upload.about


def withdraw(user: User, chat_id: UUID | str, id: str) -> None:
    chat = chat_for(user, chat_id, write=True)
    store = store_of(chat.id)
    if store.is_sent(id) or any(id in queued.attachments for queued in queries.queue_of(chat.id)):
        raise Conflict("That attachment has been sent.")
    if store.about(id):
        store.withdraw(id)


def file_of(user: User, chat_id: UUID | str, id: str) -> Path:
    """Until it is sent, only the chat's author has it."""
    chat = chat_for(user, chat_id)
    store = store_of(chat.id)
    about = store.about(id)
    if not (about and store.file(about).is_file() and (store.is_sent(id) or user == chat.author)):
        raise NotFound("This chat has no such attachment.")
    return store.file(about)


def picture_of(user: User, chat_id: UUID | str, name: str) -> Path:
    chat = chat_for(user, chat_id)
    store = store_of(chat.id)
    if not re.fullmatch(PICTURE_NAME, name):
        raise NotFound("This chat has no such picture.")
    id = name.partition(".")[0]
    is_unsent = store.about(id) and not store.is_sent(id)
    if not store.picture(name).is_file() or (is_unsent and user != chat.author):
        raise NotFound("This chat has no such picture.")
    return store.picture(name)
