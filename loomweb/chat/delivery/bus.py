"""Carries news to the sockets and turns that listen for it.

Channels' in-memory layer drops messages and slows with each open socket, so listeners in this
process are called directly. A cluster adds a link to the other processes.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

from django.db import transaction

from loomweb.chat.delivery.news import News

Listener = Callable[[News], None]


def chat_topic(chat_id: object) -> str:
    return f"chat.{chat_id}"


def project_topic(project_id: int) -> str:
    return f"project.{project_id}"


def user_topic(user_id: int) -> str:
    return f"user.{user_id}"


class ClusterLink(Protocol):
    def forward(self, topic: str, news: News) -> None: ...

    async def join(self, topic: str) -> None: ...

    def leave(self, topic: str) -> None: ...


class Bus:
    def __init__(self) -> None:
        self.listeners: dict[str, list[Listener]] = {}
        self.loop: asyncio.AbstractEventLoop | None = None
        self.link: ClusterLink | None = None

    def deliver(self, topic: str, news: News) -> None:
        for listener in self.listeners.get(topic, ()):
            listener(news)

    def publish(self, topic: str, news: News) -> None:
        self.deliver(topic, news)
        if self.link:
            self.link.forward(topic, news)

    def publish_on_commit(self, topic: str, news: News) -> None:
        """For any thread. A command has no loop, and sockets find its changes on their own."""
        if loop := self.loop:
            transaction.on_commit(lambda: loop.call_soon_threadsafe(self.publish, topic, news))

    @asynccontextmanager
    async def listening(self, listener: Listener, *topics: str) -> AsyncIterator[None]:
        for topic in topics:
            self.listeners.setdefault(topic, []).append(listener)
        try:
            if self.link:
                for topic in topics:
                    await self.link.join(topic)
            yield
        finally:
            for topic in topics:
                self.listeners[topic].remove(listener)
                if not self.listeners[topic]:
                    del self.listeners[topic]
                    if self.link:
                        self.link.leave(topic)


bus = Bus()
