"""Runs turns inside the web process. `cluster.py` does the same job with workers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from uuid import UUID

from django.db import Error

from loomweb.chat.bus import bus
from loomweb.chat.database import in_database
from loomweb.chat.runner import SWEEP_SECONDS, Runner, unattended_chats
from loomweb.chat.signals import message_queued


@asynccontextmanager
async def in_one_process() -> AsyncIterator[None]:
    bus.loop = loop = asyncio.get_running_loop()
    runner = Runner()

    def start(chat_id: UUID, **kwargs: object) -> None:
        # With no context of the request's, which would tie the turn to that request's thread.
        loop.call_soon_threadsafe(runner.start, chat_id, context=Context())

    async def sweep() -> None:
        for chat_id in await in_database(unattended_chats, runner.is_dead):
            runner.start(chat_id)

    message_queued.connect(start)
    try:
        async with sweeping(sweep):
            yield
    finally:
        message_queued.disconnect(start)
        await runner.close()


@asynccontextmanager
async def sweeping(sweep: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    async def repeat() -> None:
        while True:
            with suppress(Error, OSError):  # the database is away or full; the turns report that
                await sweep()
            await asyncio.sleep(SWEEP_SECONDS)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
