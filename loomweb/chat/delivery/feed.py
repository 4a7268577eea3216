"""Turns the bus's news, which may come late, twice or not at all, into one exact sequence."""

import asyncio
import json
from collections.abc import Sequence
from typing import Protocol
from uuid import UUID

from loomweb.agent.host import Stream
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Appended, CatchUp, Changed, Delta, Failure, News, Recap, What
from loomweb.chat.logged import Logged

# How far one reader may fall behind.
BACKLOG = 1000
BACKLOG_CHARACTERS = 2_000_000


class Reader(Protocol):
    async def events_after(self, seq: int) -> list[Logged]:
        """The log's next page; empty at its end."""

    async def send_events(self, batch: Sequence[Logged]) -> None: ...

    async def send_delta(self, stream: Stream, text: str) -> None: ...

    async def send_rest(self, text: str) -> None:
        """The end of a reply, just before its event."""

    async def send_frame(self, type: str, **fields: object) -> None: ...

    async def caught_up(self) -> None: ...

    async def changed(self, what: What) -> None: ...

    async def check_access(self) -> int:
        """Raises if the reader may no longer read; gives the chat's last seq."""

    def fell_behind(self) -> None: ...


def size_of(news: News) -> int:
    """What the news adds to a backlog. It is capped, so one large event drops no socket."""
    return min(len(news.frame), BACKLOG_CHARACTERS // 8) if isinstance(news, Appended) else 0


class Feed:
    def __init__(self, reader: Reader, chat_id: UUID, after: int, is_author: bool) -> None:
        self.reader = reader
        self.chat_id = chat_id
        self.is_author = is_author
        self.seq = after
        self.streamed: dict[Stream, int] = {}  # characters sent since that event
        self.news: asyncio.Queue[News] = asyncio.Queue()
        self.characters = 0  # in the queue
        self.changes: set[What] = set()  # those that are in the queue

    def put(self, news: News) -> None:
        if isinstance(news, Changed):
            if news.what in self.changes:
                return
            self.changes.add(news.what)
        if self.news.qsize() < BACKLOG and self.characters < BACKLOG_CHARACTERS:
            self.characters += size_of(news)
            self.news.put_nowait(news)
        else:
            self.reader.fell_behind()

    async def run(self) -> None:
        await self.catch_up()
        self.ask_for_recap()
        await self.reader.caught_up()
        while True:
            self.characters -= size_of(news := await self.news.get())
            match news:
                case Delta() as delta:
                    await self.pass_delta(delta)
                case Appended() as event if event.seq == self.seq + 1:
                    await self.pass_events([Logged(*event)], live=True)
                case Appended(seq) if seq > self.seq:
                    await self.catch_up()
                case CatchUp():
                    await self.catch_up()
                case Changed(what):
                    await self.pass_change(what)
                case Failure(text):
                    await self.reader.send_frame("error", text=text)

    async def catch_up(self) -> None:
        while page := await self.reader.events_after(self.seq):
            await self.pass_events(page, live=False)

    async def pass_events(self, batch: list[Logged], live: bool) -> None:
        streamed = self.streamed.get("text", 0)
        # A reader's deltas add up to the message, even if the last of them were lost.
        was_streaming = batch[0].type == "assistant_message" and (live or streamed)
        if was_streaming and (rest := json.loads(batch[0].frame)["text"][streamed:]):
            await self.reader.send_rest(rest)
        self.seq, self.streamed = batch[-1].seq, {}
        await self.reader.send_events(batch if self.is_author else [e.for_reader() for e in batch])

    async def pass_delta(self, delta: Delta) -> None:
        if delta.after > self.seq:
            await self.catch_up()
        if delta.after != self.seq:
            return
        streamed = self.streamed.get(delta.stream, 0)
        if delta.offset > streamed and delta.stream not in ("output", "screen"):
            self.ask_for_recap()
        elif text := delta.text[max(streamed - delta.offset, 0) :]:
            self.streamed[delta.stream] = delta.offset + len(delta.text)
            await self.reader.send_delta(delta.stream, text)

    async def pass_change(self, what: What) -> None:
        self.changes.discard(what)
        if what in ("access", "trust") and await self.reader.check_access() > self.seq:
            # The catch-up waits its turn, since the queue most often holds the missing events.
            self.put(CatchUp())
        await self.reader.changed(what)

    def ask_for_recap(self) -> None:
        bus.publish(chat_topic(self.chat_id), Recap())
