"""Fills or removes a whole log in short transactions, since SQLite has one writer at a time.

The chat is hidden meanwhile, so nobody meets half a log, even after a crash.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from django.db import Error
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from loomweb.base.errors import Conflict
from loomweb.chat.eventlog import log
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat, Entry
from loomweb.server import prepared
from loomweb.server.database import batches, giving_way, writing_transaction

LONGEST_FILLING = timedelta(hours=1)

logger = logging.getLogger(__name__)


def lengths_in(entries: QuerySet[Entry]) -> list[tuple[int, int]]:
    return list(entries.order_by("seq").values_list("seq", Length("frame") + Length("carried")))


@contextmanager
def hidden_until_revealed(chat: Chat) -> Iterator[None]:
    """Saves a new chat, and removes it again unless the block has called `reveal`."""
    chat.purge_after = timezone.now() + LONGEST_FILLING
    with writing_transaction():
        chat.save(force_insert=True)
    try:
        yield
    finally:
        purge(chat.id)


def copy(source: UUID, through: int, target: UUID) -> None:
    for after, last in batches(lengths_in(Entry.objects.filter(chat=source, seq__lte=through))):
        with giving_way():
            log.copy(source, last, target, after)


def insert(chat_id: UUID, events: Sequence[Logged]) -> None:
    for after, last in batches(enumerate((len(e.frame) + len(e.carried) for e in events), 1)):
        entries = [log.entry_of(chat_id, logged) for logged in events[after:last]]
        with giving_way():
            prepared.insert(entries)


def reveal(chat: Chat) -> None:
    """Call it in a transaction. It also saves what has changed in the chat."""
    on_time = Chat.with_hidden.filter(id=chat.id, purge_after__gt=timezone.now())
    if not on_time.update(purge_after=None):
        raise Conflict("Copying the chat took over an hour, and was given up. Try again.")
    chat.purge_after = None
    chat.save(force_update=True)


def hide(chat_id: UUID) -> None:
    """For good, and it lets go of its checkout. `purge` comes next."""
    Chat.objects.filter(id=chat_id).update(purge_after=timezone.now(), checkout=None)


def purge(chat_id: UUID) -> None:
    """Removes the chat if it is hidden. What a failure leaves is `purge_abandoned`'s to remove."""
    hidden = Chat.with_hidden.filter(id=chat_id, purge_after__isnull=False)
    entries = Entry.objects.filter(chat=chat_id)
    try:
        if not hidden.exists():
            return
        # From the end, so that a socket or a turn that still reads the log skips no event.
        for after, last in reversed(list(batches(lengths_in(entries)))):
            with giving_way():
                entries.filter(seq__gt=after, seq__lte=last).delete()
        with writing_transaction():
            hidden.delete()
    except Error:
        logger.exception("a hidden chat could not be removed yet")


def purge_abandoned() -> None:
    overdue = Chat.with_hidden.filter(purge_after__lte=timezone.now())
    for chat_id in list(overdue.values_list("id", flat=True)):
        purge(chat_id)
