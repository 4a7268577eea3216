"""Text that is shown as it grows, before it becomes an event."""

import asyncio
import time
from contextlib import suppress
from uuid import UUID

from django.db import Error, connection, transaction

from loomweb.agent.host import Stream
from loomweb.base.text import storable
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Delta
from loomweb.chat.models import Chat
from loomweb.server.database import in_database, one_writer

FLUSH_SECONDS = 0.05
SAVE_SECONDS = 1.0
SAVED_A_SECOND = 50_000  # characters; each save writes the whole reply, so a long one waits longer
OUTPUT_TAIL = 8192  # characters; a command can print faster than anyone reads


class LiveText:
    """All that has streamed since the event numbered `after`."""

    def __init__(self, chat_id: UUID, after: int) -> None:
        self.chat_id = chat_id
        self.topic = chat_topic(chat_id)
        self.after = after
        self.pending: dict[Stream, list[str]] = {}
        self.shown: dict[Stream, list[str]] = {}
        self.lengths: dict[Stream, int] = {}
        self.next_save = 0.0
        self.timer: asyncio.TimerHandle | None = None

    def add(self, stream: Stream, text: str) -> None:
        pieces = self.pending.setdefault(stream, [])
        pieces.append(text)
        if stream == "output":
            pieces[:] = ["".join(pieces)[-OUTPUT_TAIL:]]
        elif stream == "screen":
            pieces[:] = [text or " "]  # an empty piece would not be sent
        if self.timer is None:
            # The first word goes out at once.
            delay = FLUSH_SECONDS if self.shown else 0
            self.timer = asyncio.get_running_loop().call_later(delay, self.flush)

    def supersede(self) -> None:
        """Drops the unsent text: an event is about to hold it, and feeds take it from there."""
        if self.timer:
            self.timer.cancel()
        self.timer = None
        self.pending.clear()

    def flush(self) -> None:
        self.timer = None
        for stream, pieces in self.pending.items():
            text, offset = storable("".join(pieces)), self.lengths.get(stream, 0)
            self.lengths[stream] = offset + len(text)
            shown = self.shown.setdefault(stream, [])
            shown.append(text)
            if stream == "output":
                shown[:] = ["".join(shown)[-OUTPUT_TAIL:]]
            elif stream == "screen":
                shown[:] = [text]
            elif stream == "text":
                drafts.save_soon(self)
            bus.publish(self.topic, Delta(self.after, stream, offset, text))
        self.pending.clear()

    def recap(self) -> None:
        for stream, length in self.lengths.items():
            text = self.so_far(stream)
            bus.publish(self.topic, Delta(self.after, stream, length - len(text), text))

    def so_far(self, stream: Stream) -> str:
        return "".join(self.shown.get(stream, ()))


class Drafts:
    """Saves every growing reply in one transaction, since each commit waits for the disk."""

    def __init__(self) -> None:
        self.unsaved: set[LiveText] = set()
        self.saving: asyncio.Task[None] | None = None

    def save_soon(self, live: LiveText) -> None:
        self.unsaved.add(live)
        if self.saving is None or self.saving.done():
            self.saving = asyncio.create_task(self.keep_saving())

    async def keep_saving(self) -> None:
        while self.unsaved:
            await asyncio.sleep(SAVE_SECONDS)
            now = time.monotonic()
            due = {live for live in self.unsaved if live.next_save <= now}
            self.unsaved -= due
            for live in due:
                live.next_save = now + live.lengths["text"] / SAVED_A_SECOND
            batch = [(live.chat_id, live.after, live.so_far("text")) for live in due]
            if batch:
                with suppress(Error):  # the turn reports it, if it lasts until the next event
                    await in_database(save_drafts, batch)


def save_drafts(batch: list[tuple[UUID, int, str]]) -> None:
    # A draft whose reply has become an event meanwhile is not saved.
    sql = f"UPDATE {Chat._meta.db_table} SET draft = %s WHERE id = %s AND last_seq = %s"
    with one_writer(), transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            sql, [(text, chat_id.hex, after) for chat_id, after, text in sorted(batch)]
        )


drafts = Drafts()
