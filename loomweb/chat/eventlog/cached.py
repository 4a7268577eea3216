"""The part of a log that the agent works from. Logs only grow, so recent ones stay parsed."""

import json
from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock
from uuid import UUID

from loomweb.agent.events import Cleared, Event
from loomweb.chat.eventlog import log
from loomweb.chat.eventlog.bounds import within
from loomweb.chat.limits import LOGGED_CHARACTERS

CACHED_CHARACTERS = 32_000_000
CACHED_CHATS = 256


@dataclass(frozen=True)
class CachedLog:
    seq: int = 0
    events: tuple[Event, ...] = ()  # from the last /clear on
    digests: frozenset[str] = frozenset()  # of the items whose text those events carry
    characters: int = 0


recent: OrderedDict[UUID, CachedLog] = OrderedDict()
lock = Lock()


def cached_log(chat_id: UUID) -> CachedLog:
    with lock:
        known = recent.pop(chat_id, CachedLog())
    cached = extended(known, chat_id)
    with lock:
        recent[chat_id] = cached
        size = sum(cached.characters for cached in recent.values())
        while size > CACHED_CHARACTERS or len(recent) > CACHED_CHATS:
            size -= recent.popitem(last=False)[1].characters
    return cached


def extended(known: CachedLog, chat_id: UUID) -> CachedLog:
    seq, characters = known.seq, known.characters
    events, digests = list(known.events), set(known.digests)
    for logged in log.all_after(chat_id, seq):
        if len(logged.frame) > LOGGED_CHARACTERS:
            fields = within(json.loads(logged.frame), LOGGED_CHARACTERS)
            logged = logged._replace(frame=log.frame_of(fields))
        event = logged.event()
        if isinstance(event, Cleared):
            events, digests, characters = [], set(), 0
        events.append(event)
        digests.update(getattr(event, "digests", ()))
        seq, characters = logged.seq, characters + len(logged.frame)
    return CachedLog(seq, tuple(events), frozenset(digests), characters)
