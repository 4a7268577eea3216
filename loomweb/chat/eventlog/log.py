"""A chat's append-only log. An event is committed before anyone hears of it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from uuid import UUID

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from loomweb.agent.events import Event, Usage
from loomweb.base.errors import NotFound
from loomweb.base.text import storable
from loomweb.chat import queries
from loomweb.chat.delivery.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.delivery.news import Appended, Changed, Working
from loomweb.chat.eventlog.bounds import within
from loomweb.chat.limits import LOGGED_CHARACTERS
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat, Entry, TurnState
from loomweb.chat.terms import terms_in
from loomweb.server import prepared
from loomweb.server.database import writing_transaction

PAGE = 500


@contextmanager
def lock_chat(chat_id: UUID) -> Iterator[Chat]:
    """Locks the chat, and saves it in the same transaction as the events appended meanwhile."""
    with writing_transaction():
        chat = next(iter(queries.locked_chat(chat_id)), None)
        if chat is None:
            raise NotFound("This chat has been deleted.")
        # Lists are copied too, so that one which is changed in place is saved.
        before = {k: deepcopy(v) if type(v) in (list, dict) else v for k, v in vars(chat).items()}
        yield chat
        fields = [field.attname for field in Chat._meta.concrete_fields]
        changed = {name for name in fields if getattr(chat, name) != before[name]}
        prepared.update(chat, changed)
        if changed - {"last_seq", "updated", "draft"}:
            bus.publish_on_commit(chat_topic(chat.id), Changed("chat"))
        if changed & {"state", "asking", "title", "shared"}:
            bus.publish_on_commit(user_topic(chat.author_id), Changed("activity"))
        if "state" in changed and TurnState.IDLE in (chat.state, before["state"]):
            bus.publish_on_commit(project_topic(chat.project_id), Working(chat.author_id))


def frame_of(fields: dict[str, object]) -> str:
    """JSON whose strings have passed `storable`, as the deltas did, so that the two agree."""
    frame = storable(json.dumps(fields, ensure_ascii=False))
    if "\\u0000" not in frame:
        return frame
    return "\\\\".join(part.replace("\\u0000", "\ufffd") for part in frame.split("\\\\"))


def carried_by(event: Event) -> str:
    """In ASCII, so that it goes back exactly as it came."""
    return json.dumps(vars(event.carried)) if type(event) is Usage and event.carried else ""


def entry_of(chat_id: UUID, logged: Logged, key: str = "") -> Entry:
    terms = terms_in(logged.type, logged.frame)
    return Entry(chat_id=chat_id, key=key, terms=terms, **logged._asdict())


def append(chat: Chat, events: Sequence[Event], key: str = "") -> None:
    """Call it inside `lock_chat`."""
    chat.updated = timezone.now()
    chat.draft = ""
    at = chat.updated.isoformat(timespec="seconds")
    entries = []
    for event in events:
        chat.last_seq += 1
        fields = {"seq": chat.last_seq, **event.model_dump(), "at": at}
        if len(frame := frame_of(fields)) > LOGGED_CHARACTERS:
            frame = frame_of(within(fields, LOGGED_CHARACTERS))
        logged = Logged(chat.last_seq, event.type, frame, carried_by(event))
        entries.append(entry_of(chat.id, logged, key))
        bus.publish_on_commit(chat_topic(chat.id), Appended(chat.last_seq, event.type, frame))
    prepared.insert(entries)


def after(chat_id: UUID, seq: int) -> list[Logged]:
    """The next page of events, oldest first."""
    return between(chat_id, seq, seq + PAGE)


def before(chat_id: UUID, seq: int, count: int) -> list[Logged]:
    """Oldest first."""
    return between(chat_id, seq - count - 1, seq - 1)


def between(chat_id: UUID, after: int, last: int) -> list[Logged]:
    return [Logged(*row) for row in queries.entries_between(chat_id, after, last)]


def all_after(chat_id: UUID, seq: int = 0) -> Iterator[Logged]:
    while page := after(chat_id, seq):
        yield from page
        if len(page) < PAGE:
            return
        seq = page[-1].seq


def open_turn(chat_id: UUID, through: int) -> list[Logged]:
    """The events since the last turn's end, as the log stood at `through`."""
    ends = Entry.objects.filter(chat_id=chat_id, type="turn_end", seq__lte=through)
    return between(
        chat_id, ends.order_by("-seq").values_list("seq", flat=True).first() or 0, through
    )


def naming_files(chat_id: UUID, through: int) -> list[Logged]:
    """At least the events that have attachments, a picture or a record of changes."""
    naming = Q()
    for field, empty in (("attachments", "[]"), ("picture", '""'), ("edits", '""')):
        naming |= Q(frame__contains=f'"{field}":') & ~Q(frame__contains=f'"{field}": {empty}')
    entries = Entry.objects.filter(naming, chat_id=chat_id, seq__lte=through)
    return [Logged(*row) for row in entries.values_list("seq", "type", "frame")]


def copy(source: UUID, through: int, target: UUID, after: int = 0) -> None:
    """Inside the database, since other writers wait meanwhile."""
    table, columns = Entry._meta.db_table, "seq, type, frame, carried, terms"
    sql = f"""INSERT INTO {table} (chat_id, "key", {columns})
        SELECT %s, '', {columns} FROM {table} WHERE chat_id = %s AND seq > %s AND seq <= %s"""
    target_key, source_key = (
        Chat._meta.pk.get_db_prep_value(id, connection) for id in (target, source)
    )
    with connection.cursor() as cursor:
        cursor.execute(sql, [target_key, source_key, after, through])


def latest(chat_id: UUID, type: str) -> Logged | None:
    entries = Entry.objects.filter(chat_id=chat_id, type=type).order_by("-seq")
    return next((Logged(*row) for row in entries.values_list("seq", "type", "frame")[:1]), None)
