"""What every page shows live: the inbox's count and the user's chats."""

import asyncio
from typing import Any

from django.db.models import QuerySet

from loomweb.chat.access import chats_of, shared_with
from loomweb.chat.delivery.bus import bus, user_topic
from loomweb.chat.delivery.news import News
from loomweb.chat.models import Chat
from loomweb.chat.turns.states import shown_state
from loomweb.chat.web.sockets.base import Socket
from loomweb.chat.web.sockets.rounds import rounds
from loomweb.server.database import in_database
from loomweb.server.prepared import prepared
from loomweb.trust.inbox import inbox_count

LISTED = 60
PAUSE_SECONDS = 0.1  # changes come in bursts


def newest(chats: QuerySet[Chat]) -> QuerySet[Chat, tuple[Any, ...]]:
    return chats.values_list("id", "title", "project", "project__name", "state", "asking")[
        : LISTED + 1
    ]


@prepared
def own_chats(user_id: int) -> QuerySet[Chat, tuple[Any, ...]]:
    return newest(chats_of(user_id).exclude(last_seq=0))


@prepared
def shared_chats(user_id: int) -> QuerySet[Chat, tuple[Any, ...]]:
    return newest(shared_with(user_id))


def lines(rows: list[tuple[Any, ...]]) -> list[dict[str, object]]:
    return [
        {
            "id": str(id),
            "title": title,
            "project": project,
            "project_name": name,
            "state": shown_state(state, asking),
        }
        for id, title, project, name, state, asking in rows
    ]


class UpdatesSocket(Socket):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stale = asyncio.Event()

    def tick(self) -> None:
        self.stale.set()

    def hear(self, news: News) -> None:
        rounds.doubt(self)
        self.tick()

    async def serve(self) -> None:
        told = None
        async with bus.listening(self.hear, user_topic(self.user.pk)):
            while True:
                if (now := await in_database(self.describe)) != told:
                    await self.send_frame("updates", **(told := now))
                await self.stale.wait()
                await asyncio.sleep(PAUSE_SECONDS)
                self.stale.clear()

    def describe(self) -> dict[str, Any]:
        self.admit()
        own, shared = own_chats(self.user.pk), shared_chats(self.user.pk)
        return {
            "inbox": inbox_count(self.user),
            "chats": lines(own[:LISTED]),
            "shared": lines(shared[:LISTED]),
            "more": max(len(own), len(shared)) > LISTED,
        }

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        await self.send_frame("pong")
