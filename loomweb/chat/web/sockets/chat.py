"""The chat socket of the public contract."""

from collections.abc import Sequence

from django.db import Error

from loomweb.agent.host import Stream
from loomweb.base.errors import Refusal
from loomweb.chat import actions
from loomweb.chat.access import chat_for
from loomweb.chat.delivery.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.delivery.feed import Feed
from loomweb.chat.delivery.news import Changed, News, What, Working
from loomweb.chat.eventlog import log
from loomweb.chat.logged import Logged
from loomweb.chat.web.overview import queued_from
from loomweb.chat.web.sockets.base import Socket
from loomweb.chat.web.sockets.frames import Frame, Permission, Ping, Send, Stop, parse_frame
from loomweb.chat.web.sockets.marks import Subject
from loomweb.chat.web.sockets.rounds import rounds
from loomweb.server.database import in_database, not_saved

DELTAS = {"text": "delta", "reasoning": "reasoning_delta", "output": "output_delta"}


class ChatSocket(Socket):
    feed: Feed

    def admit(self) -> None:
        super().admit()
        self.chat = chat_for(self.user, self.scope["url_route"]["kwargs"]["chat_id"])
        self.is_author = self.chat.author_id == self.user.pk

    async def connect(self) -> None:
        after = self.parameter("after", "0")
        if not (after.isdecimal() and len(after) < 10):
            await self.close()
            return
        self.after = int(after)
        await super().connect()

    async def serve(self) -> None:
        chat = self.chat
        self.feed = Feed(self, chat.id, self.after, self.is_author)
        topics = chat_topic(chat.id), project_topic(chat.project_id), user_topic(self.user.pk)
        async with bus.listening(self.hear, *topics):
            await self.run_feed()

    async def run_feed(self) -> None:
        await self.feed.run()

    def subject(self) -> Subject:
        return super().subject()._replace(chat_id=self.chat.id)

    def hear(self, news: News) -> None:
        if isinstance(news, Working):
            if news.user_id != self.chat.author_id:
                rounds.doubt(self)
        elif not isinstance(news, Changed):
            self.feed.put(news)
        elif news.what != "activity":
            rounds.doubt(self)
            if news.what in ("access", "trust"):
                self.feed.put(news)

    def tick(self) -> None:
        self.feed.put(Changed("access"))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        key = ""
        try:
            frame = parse_frame(text_data)
            key = frame.key if isinstance(frame, Send) else ""
            await self.act(frame)
        except (Refusal, Error) as error:
            text = not_saved(error) if isinstance(error, Error) else str(error)
            await self.send_frame("error", text=text, **({"key": key} if key else {}))

    async def act(self, frame: Frame) -> None:
        user, chat_id = self.user, self.chat.id
        match frame:
            case Send():
                message = frame.text, frame.key, frame.attachments, frame.type == "steer"
                await in_database(actions.send, user, chat_id, *message)
                if frame.key:
                    await self.send_frame("accepted", key=frame.key)
            case Permission():
                await in_database(
                    actions.answer, user, chat_id, frame.call, frame.answer, frame.note or ""
                )
            case Stop():
                if taken := await in_database(actions.stop, user, chat_id, frame.unqueue):
                    messages = [queued_from(message).model_dump() for message in taken]
                    await self.send_frame("unqueued", messages=messages)
            case Ping():
                await self.send_frame("pong")

    # What the feed needs.

    async def events_after(self, seq: int) -> list[Logged]:
        return await in_database(log.after, self.chat.id, seq)

    async def send_events(self, batch: Sequence[Logged]) -> None:
        for logged in batch:
            await self.send(logged.frame)

    async def send_delta(self, stream: Stream, text: str) -> None:
        if stream in DELTAS:
            await self.send_frame(DELTAS[stream], text=text)

    async def send_rest(self, text: str) -> None:
        await self.send_delta("text", text)

    async def caught_up(self) -> None:
        """Only the page is told more than the events."""

    async def changed(self, what: What) -> None:
        """Only the page is told more than the events."""

    async def check_access(self) -> int:
        await in_database(self.admit)
        return self.chat.last_seq

    def fell_behind(self) -> None:
        if self.serving and not self.serving.cancelling():
            self.serving.cancel()
