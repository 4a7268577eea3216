"""Keeps the MCP servers that this process started: saves their state, and ends them in time."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from typing import Any
from uuid import UUID

from django.db import Error

from loomweb.agent.mcp import running
from loomweb.base.errors import NotFound
from loomweb.chat import limits, queries
from loomweb.chat.delivery.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.delivery.news import Changed, News
from loomweb.chat.models import Chat, TurnState
from loomweb.chat.turns.mcp import runs
from loomweb.chat.turns.mcp.runs import ENDING_SECONDS, Run
from loomweb.chat.turns.setup import instructions_for
from loomweb.chat.turns.sources import sources_watched
from loomweb.server.database import in_database

LOOK_SECONDS = 1
UNWATCHED = "Loomweb could not watch it, and Loomweb's log has the details"
CROWDED_OUT = f"a person's servers run in {limits.MCP_CHATS_OF_A_PERSON} chats at once"

logger = logging.getLogger(__name__)


class Keeper:
    """For one chat, so that all its servers share one look at the disk."""

    def __init__(self, chat: Chat) -> None:
        self.chat = chat  # as it was last seen
        self.held: dict[Run, asyncio.Task[None]] = {}
        self.is_stale, self.looking = asyncio.Event(), asyncio.Lock()
        self.watch, self.watching, self.writers = AsyncExitStack(), asyncio.Lock(), 0

    def start(self, run: Run) -> asyncio.Future[str]:
        """The future gives what ended the server last, once its start is audited."""
        begun = asyncio.ensure_future(in_database(runs.begin, self.chat, run))
        self.held[run] = in_background(self.keep(run, begun))
        return begun

    async def keep(self, run: Run, begun: asyncio.Future[str]) -> None:
        connection = run.connection
        try:
            await begun
            run.has_begun = True
            await self.look()
            async with nullcontext() if connection.server.url else self.sources_watched():
                await running.run(connection)
        except Exception:
            logger.exception("an MCP server could not be kept")
            connection.stop(UNWATCHED, failed=True)
        try:
            run.has_ended = True
            async with self.looking:
                with suppress(Error, NotFound):
                    await in_database(runs.audit_end, run, self.chat)
                    await in_database(runs.save, run, self.chat)
        finally:
            del self.held[run]
            if not self.held:
                del keepers[self.chat.id]
                self.is_stale.set()

    @asynccontextmanager
    async def sources_watched(self) -> AsyncIterator[None]:
        async with self.watching:
            if not self.writers:
                await self.watch.enter_async_context(sources_watched(self.chat))
            self.writers += 1
        try:
            yield
        finally:
            async with self.watching:
                self.writers -= 1
                if not self.writers:
                    await self.watch.aclose()

    async def keep_looking(self) -> None:
        def hear(news: News) -> None:
            if isinstance(news, Changed) and news.what != "activity":
                self.is_stale.set()

        chat = self.chat
        topics = chat_topic(chat.id), project_topic(chat.project_id), user_topic(chat.author_id)
        try:
            async with bus.listening(hear, *topics):
                while self.held:
                    self.is_stale.clear()
                    with suppress(Error):
                        await self.look()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LOOK_SECONDS):
                            await self.is_stale.wait()
        except Exception:
            logger.exception("a chat's MCP servers could not be looked at")
        finally:
            self.stop_all(UNWATCHED)  # nothing runs on unwatched

    async def look(self) -> None:
        async with self.looking:
            alive = [run for run in self.held if run.has_begun and not run.connection.why]
            try:
                ends = await in_database(self.ends_among, alive) if alive else {}
            except NotFound:
                ends = dict.fromkeys(alive, "its chat or project is gone")
            for run, why in ends.items():
                run.connection.stop(why)

    def ends_among(self, alive: list[Run]) -> dict[Run, str]:
        if (chat := queries.whole_chat(self.chat.id)) is None:
            raise NotFound
        self.chat, instructions, ends = chat, instructions_for(chat), {}
        for run in alive:
            if why := runs.why_to_end(run, chat, instructions):
                ends[run] = why
                continue
            digest = said.digest if (said := run.connection.said) else ""
            run.approved = digest if run.is_own or digest in instructions.approved else ""
            runs.save(run, chat)
        return ends

    def stop_all(self, why: str) -> None:
        for run in self.held:
            run.connection.stop(why)


keepers: dict[UUID, Keeper] = {}  # by chat, while it has a server
tasks: set[asyncio.Task[None]] = set()


def in_background(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(tasks.discard)
    return task


def start(chat: Chat, run: Run) -> asyncio.Future[str]:
    if chat.id not in keepers:
        make_room_for(chat)
        keepers[chat.id] = Keeper(chat)
        in_background(keepers[chat.id].keep_looking())
    return keepers[chat.id].start(run)


def make_room_for(chat: Chat) -> None:
    """Ends the servers of the person's longest idle chats."""
    own = (keeper for keeper in keepers.values() if keeper.chat.author_id == chat.author_id)
    latest_first = sorted(own, key=lambda keeper: keeper.chat.updated, reverse=True)
    for keeper in latest_first[limits.MCP_CHATS_OF_A_PERSON - 1 :]:
        if keeper.chat.state == TurnState.IDLE:
            keeper.stop_all(CROWDED_OUT)


async def close_all(why: str) -> None:
    for keeper in keepers.values():
        keeper.stop_all(why)
    if tasks:
        await asyncio.wait(tasks, timeout=ENDING_SECONDS)
