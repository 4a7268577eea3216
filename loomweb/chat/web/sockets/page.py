"""The chat page's socket: the same feed, with events as HTML, and the chat's state beside them."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from loomweb.agent.host import Stream
from loomweb.base.errors import Refusal
from loomweb.chat.access import chat_for
from loomweb.chat.delivery.news import Changed, News, What, Working
from loomweb.chat.logged import Logged
from loomweb.chat.web.overview import ChatDetail, detail_of
from loomweb.chat.web.presenting import presented
from loomweb.chat.web.sockets.chat import ChatSocket
from loomweb.chat.web.sockets.lookout import lookouts
from loomweb.rendering.growing import GrowingReply
from loomweb.server.database import in_database

# More than this is rendered in a thread, so that other chats do not wait for it.
QUICK_CHARACTERS = 4000
# Changes of state come in bursts, and just when a turn has more urgent work.
GATHERING_SECONDS = 0.05


class PageSocket(ChatSocket):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reply = GrowingReply()
        self.is_due = False
        self.state: ChatDetail | None = None  # as it was last sent
        self.loaded = self.told_loaded = ""  # the lookout's last frame, and the last one sent
        self.has_loaded = asyncio.Event()

    async def send_events(self, batch: Sequence[Logged]) -> None:
        self.reply = GrowingReply()
        is_quick = sum(len(logged.frame) for logged in batch) < QUICK_CHARACTERS
        present = partial(presented, batch, self.chat.id)
        events = present() if is_quick else await asyncio.to_thread(present)
        await self.send_frame("events", events=events)

    async def send_delta(self, stream: Stream, text: str) -> None:
        if stream == "screen":
            await self.send_frame("output_delta", text=text, whole=True)
        if stream == "output" and "screen" in self.feed.streamed:
            return
        if stream != "text":
            await super().send_delta(stream, text)
            return
        is_quick = self.reply.at_most_rendered_by(text) < QUICK_CHARACTERS
        redraw = self.reply.add(text) if is_quick else await asyncio.to_thread(self.reply.add, text)
        await self.send_frame("delta", text=text, **(vars(redraw) if redraw else {}))

    async def send_rest(self, text: str) -> None:
        """The page replaces the growing reply with the event."""

    def hear(self, news: News) -> None:
        is_company = isinstance(news, Working) and news.user_id != self.chat.author_id
        is_changed = isinstance(news, Changed) and news.what == "chat"
        if (is_changed or is_company) and not self.is_due:
            self.is_due = True
            asyncio.get_running_loop().call_later(GATHERING_SECONDS, self.refresh)
        super().hear(news)

    def refresh(self) -> None:
        self.is_due = False
        self.feed.put(Changed("chat"))

    async def run_feed(self) -> None:
        with lookouts.serving(self) as self.lookout:
            await super().run_feed()

    def show(self, loaded: str) -> None:
        is_news = self.has_loaded.is_set() and loaded != self.loaded
        self.loaded = loaded
        self.has_loaded.set()
        if is_news:
            self.tick()

    def lose_sight(self, error: Exception) -> None:
        if isinstance(error, Refusal):  # the page's own check then closes it with the reason
            self.has_loaded.set()
            self.tick()
        else:
            self.fell_behind()

    async def caught_up(self) -> None:
        await self.has_loaded.wait()
        await self.changed("chat")

    async def changed(self, what: What) -> None:
        loaded, was = self.loaded, self.state
        self.state = await in_database(self.describe, what)
        if self.state != was:
            await self.send_frame("state", **self.state.model_dump(mode="json"))
        if loaded != self.told_loaded:
            self.told_loaded = loaded
            await self.send(loaded)
        self.lookout.keep_up_with(self)

    def describe(self, what: What) -> ChatDetail:
        if what not in ("access", "trust"):  # after those, the feed has just loaded the chat
            self.chat = chat_for(self.user, self.chat.id)
        return detail_of(self.chat, self.is_author)
