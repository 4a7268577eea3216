"""A chat as JSON lines under $LOOM_HOME/sessions: a header, then the log's events."""

import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from uuid import UUID

from django.conf import settings

from loomweb.base.errors import BadInput
from loomweb.base.text import decode, lines_of, storable
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Failure
from loomweb.chat.eventlog import log
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat

VERSION = 1
TAIL_BYTES = 512  # more than a `turn_end` takes
# JSON allows them as they are, but many readers take them for line ends.
SEPARATORS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


def file_of(chat_id: UUID) -> Path | None:
    return Path(settings.LOOM_HOME, "sessions", f"{chat_id}.jsonl") if settings.LOOM_HOME else None


def lines(chat: Chat, after: int = 0) -> Iterator[str]:
    if not after:
        header = {
            "type": "chat",
            "version": VERSION,
            "id": str(chat.id),
            "project": chat.project.path,
            "author": chat.author.username,
            "title": chat.title,
            "created": chat.created.isoformat(timespec="seconds"),
        }
        yield json.dumps(header) + "\n"
    for logged in log.all_after(chat.id, after):
        if logged.seq <= chat.last_seq:
            yield logged.frame.translate(SEPARATORS) + "\n"


def bring_up_to_date(chat: Chat) -> None:
    """The database is the record, so a file that is missing or torn is written anew."""
    if (path := file_of(chat.id)) is None:
        return
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not (after := last_seq_in(file)):
                file.truncate(0)
            file.write("".join(lines(chat, after)).encode())
    except OSError as error:
        text = f"The chat is saved, but {path} could not be written: {error.strerror}."
        bus.publish_on_commit(chat_topic(chat.id), Failure(text))


def last_seq_in(file: BinaryIO) -> int:
    file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
    try:
        *_, last, rest = file.read().split(b"\n")
        return 0 if rest else int(json.loads(last)["seq"])
    except (ValueError, KeyError, TypeError):
        return 0


def remove(chat_id: UUID) -> None:
    if path := file_of(chat_id):
        path.unlink(missing_ok=True)


def read(content: bytes) -> tuple[dict[str, Any], list[Logged]]:
    """The header and the events. Damage is refused, never skipped."""
    number, events = 1, list[Logged]()
    try:
        first, *rest = lines_of(decode(content).rstrip())
        header = json.loads(first)
        if header["version"] > VERSION:
            raise BadInput(f"the file has format {header['version']}: upgrade Loomweb to read it")
        header = {key: storable(header[key]) for key in ("project", "title")}
        for number, line in enumerate(rest, 2):
            fields = json.loads(line)
            events.append(Logged(fields["seq"], fields["type"], storable(line)))
            events[-1].event()
            if fields["seq"] != number - 1:
                raise BadInput(f"event {number - 1} is missing from the file")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadInput(f"line {number} is not part of a Loomweb chat") from error
    return header, events
