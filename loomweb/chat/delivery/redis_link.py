"""Carries the bus's news between processes. What is lost here is found again in the log."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import get_args

from channels_redis.pubsub import RedisPubSubChannelLayer
from django.conf import settings
from redis.exceptions import RedisError

from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Delta, News

KINDS = {kind.__name__: kind for kind in get_args(News)}
LIVE = ".live"
BACKLOG = 10_000
REJOIN_SECONDS = 2


class RedisLink:
    """Live text has a group of its own, so that a worker is not sent each of its tokens back."""

    def __init__(self, hears_live_text: bool = True) -> None:
        host = {"address": settings.REDIS_URL, "socket_connect_timeout": 2}
        # channels_redis's core layer raises after five idle seconds, so this uses pub/sub.
        self.layer = RedisPubSubChannelLayer([host], prefix="loomweb")
        self.channel = ""
        self.hears_live_text = hears_live_text
        self.outbox: asyncio.Queue[tuple[str, News | None]] = asyncio.Queue()
        self.unjoined: set[str] = set()

    def forward(self, topic: str, news: News) -> None:
        if self.outbox.qsize() < BACKLOG:
            self.outbox.put_nowait((topic, news))

    def groups_of(self, topic: str) -> list[str]:
        is_live = self.hears_live_text and topic.startswith(chat_topic(""))
        return [topic, topic + LIVE] if is_live else [topic]

    async def join(self, topic: str) -> None:
        try:
            for group in self.groups_of(topic):
                await self.layer.group_add(group, self.channel)
            self.unjoined.discard(topic)
        except (RedisError, OSError):
            self.unjoined.add(topic)

    def leave(self, topic: str) -> None:
        self.unjoined.discard(topic)
        self.outbox.put_nowait((topic, None))

    async def keep_sending(self) -> None:
        while True:
            topic, news = await self.outbox.get()
            with suppress(RedisError, OSError):
                if news is not None:
                    message = {"from": self.channel, "topic": topic, "kind": type(news).__name__}
                    group = topic + LIVE if isinstance(news, Delta) else topic
                    await self.layer.group_send(group, message | {"fields": list(news)})
                    continue
                for group in self.groups_of(topic):
                    if topic not in bus.listeners:  # one may have come since the last group
                        await self.layer.group_discard(group, self.channel)

    async def keep_receiving(self) -> None:
        while True:
            message = await self.layer.receive(self.channel)
            if message["from"] != self.channel and message["kind"] in KINDS:
                bus.deliver(message["topic"], KINDS[message["kind"]](*message["fields"]))

    async def keep_joining(self) -> None:
        while True:
            await asyncio.sleep(REJOIN_SECONDS)
            for topic in list(self.unjoined):
                await self.join(topic)


@asynccontextmanager
async def linked(hears_live_text: bool = True) -> AsyncIterator[None]:
    # channels_redis logs a traceback every second while Redis is away.
    logging.getLogger("channels_redis.pubsub").setLevel(logging.CRITICAL)
    link = RedisLink(hears_live_text)
    link.channel = await link.layer.new_channel()
    bus.loop, bus.link = asyncio.get_running_loop(), link
    work = link.keep_sending(), link.keep_receiving(), link.keep_joining()
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield
    finally:
        bus.link = None
        await asyncio.sleep(0.1)  # for the last news
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        with suppress(RedisError, OSError):
            await link.layer.flush()
