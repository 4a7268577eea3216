"""What every page shows live: the inbox's count and the user's chats."""

import asyncio
from typing import Any

from loomweb.chat.access import chats_of, shared_with
from loomweb.chat.bus import bus, user_topic
from loomweb.chat.database import in_database
from loomweb.chat.overview import line_of
from loomweb.chat.sockets.base import Socket
from loomweb.trust.inbox import inbox_of

LISTED = 60
PAUSE_SECONDS = 0.1  # changes come in bursts


class UpdatesSocket(Socket):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stale = asyncio.Event()

    def tick(self) -> None:
        self.stale.set()

    async def serve(self) -> None:
        told = None
        async with bus.listening(lambda news: self.tick(), user_topic(self.user.pk)):
            while True:
                if (now := await in_database(self.describe)) != told:
                    await self.send_frame("updates", **(told := now))
                await self.stale.wait()
                await asyncio.sleep(PAUSE_SECONDS)
                self.stale.clear()

    def describe(self) -> dict[str, Any]:
        self.admit()
        lists = {"chats": chats_of(self.user).exclude(last_seq=0), "shared": shared_with(self.user)}
        return {"inbox": len(inbox_of(self.user))} | {
            name: [line_of(chat).model_dump(mode="json") for chat in chats.defer("draft")[:LISTED]]
            for name, chats in lists.items()
        }

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        await self.send_frame("pong")
