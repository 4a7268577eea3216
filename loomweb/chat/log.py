"""A chat's append-only log. An event is committed before anyone hears of it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from loomweb.agent.events import Event
from loomweb.chat.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.models import Chat, Entry
from loomweb.chat.news import Appended, Changed
from loomweb.errors import NotFound
from loomweb.instructions.text import storable

PAGE = 500
EVENT_TYPES = {kind.model_fields["type"].default: kind for kind in Event.__subclasses__()}


class Logged(NamedTuple):
    seq: int
    type: str
    frame: str

    def event(self) -> Event:
        return EVENT_TYPES[self.type].model_validate(json.loads(self.frame))

    def for_reader(self) -> "Logged":
        """As someone other than the author sees it."""
        if self.type != "notice" or (fields := json.loads(self.frame))["kind"] != "private":
            return self
        return self._replace(frame=json.dumps(fields | {"text": "(shown to the author only)"}))


@contextmanager
def changing(chat_id: UUID) -> Iterator[Chat]:
    """Locks the chat, and saves it in the same transaction as the events appended meanwhile."""
    with transaction.atomic():
        chat = Chat.objects.select_for_update().filter(id=chat_id).first()
        if chat is None:
            raise NotFound("This chat has been deleted.")
        before = dict(vars(chat))
        yield chat
        fields = [field.attname for field in Chat._meta.concrete_fields]
        changed = {name for name in fields if getattr(chat, name) != before[name]}
        chat.save(update_fields=changed)
        if changed - {"last_seq", "updated", "draft"}:
            bus.publish_on_commit(chat_topic(chat.id), Changed("chat"))
        if changed & {"state", "asking", "title", "shared"}:
            bus.publish_on_commit(user_topic(chat.author_id), Changed("activity"))
            bus.publish_on_commit(project_topic(chat.project_id), Changed("activity"))


def frame_of(fields: dict[str, object]) -> str:
    """Its strings are as `storable` makes them, and so the same as the deltas that were sent."""
    frame = storable(json.dumps(fields, ensure_ascii=False))
    if "\\u0000" not in frame:
        return frame
    return "\\\\".join(part.replace("\\u0000", "\ufffd") for part in frame.split("\\\\"))


def append(chat: Chat, events: Sequence[Event], key: str = "") -> None:
    """Call it inside `changing`."""
    chat.updated = timezone.now()
    chat.draft = ""
    at = chat.updated.isoformat(timespec="seconds")
    entries = []
    for event in events:
        chat.last_seq += 1
        fields = {"seq": chat.last_seq, **event.model_dump(), "at": at}
        frame = frame_of(fields)
        entries.append(Entry(chat=chat, seq=chat.last_seq, type=event.type, frame=frame, key=key))
        bus.publish_on_commit(chat_topic(chat.id), Appended(chat.last_seq, event.type, frame))
    Entry.objects.bulk_create(entries)


def after(chat_id: UUID, seq: int) -> list[Logged]:
    """The next page of events, oldest first."""
    return read(Entry.objects.filter(chat_id=chat_id, seq__gt=seq).order_by("seq")[:PAGE])


def all_after(chat_id: UUID, seq: int = 0) -> Iterator[Logged]:
    while page := after(chat_id, seq):
        yield from page
        if len(page) < PAGE:
            return
        seq = page[-1].seq


def before(chat_id: UUID, seq: int, count: int) -> list[Logged]:
    """Oldest first."""
    return read(Entry.objects.filter(chat_id=chat_id, seq__lt=seq).order_by("-seq")[:count])[::-1]


def latest(chat_id: UUID, type: str) -> Logged | None:
    found = read(Entry.objects.filter(chat_id=chat_id, type=type).order_by("-seq")[:1])
    return found[0] if found else None


def read(entries: QuerySet[Entry]) -> list[Logged]:
    return [Logged(*row) for row in entries.values_list("seq", "type", "frame")]
