"""Runs turns in this process, and picks up those that others left."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import Context
from uuid import UUID

from django.db import Error

from loomweb.base.errors import NotFound
from loomweb.chat.delivery.bus import bus, chat_topic
from loomweb.chat.delivery.news import Failure
from loomweb.chat.turns import course, presence, snapshots, transitions
from loomweb.chat.turns.jobs import records
from loomweb.chat.turns.jobs.keeping import keeper
from loomweb.chat.turns.mcp import keeping as mcp
from loomweb.chat.turns.scratch import keep_clearing
from loomweb.chat.turns.states import unattended_chats
from loomweb.chat.turns.transitions import TurnLost
from loomweb.chat.turns.turn import Turn
from loomweb.server.database import in_database, not_saved
from loomweb.trust.watching import close_abandoned

SWEEP_SECONDS = 5
CLOSING_SECONDS = 6
TOOL_THREADS = 1000  # made as needed; with the usual handful, slow tools would hold up all others

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self) -> None:
        self.tokens: set[str] = set()
        self.turns: set[Turn] = set()
        self.tasks: set[asyncio.Task[None]] = set()
        self.closing = False
        self.loop: asyncio.AbstractEventLoop | None = None  # while this process serves

    def start_from_any_thread(self, chat_id: UUID) -> None:
        if loop := self.loop:
            # With no context of the request's, which would tie the turn to that request's thread.
            loop.call_soon_threadsafe(self.start, chat_id, context=Context())

    def start(self, chat_id: UUID) -> asyncio.Task[None]:
        task = asyncio.create_task(self.drain(chat_id, presence.new_token()))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    async def drain(self, chat_id: UUID, token: str) -> None:
        """Runs the chat's turns until its queue is empty. If it has a runner, that one will."""
        self.tokens.add(token)
        unpruned: int | None = None  # the project, which must not hold up a queued message
        try:
            while not self.closing and (
                opening := await in_database(transitions.begin, chat_id, token)
            ):
                self.turns.add(turn := Turn(opening))
                if self.closing:
                    turn.watch.end_early("interrupted")
                try:
                    await course.run(turn)
                finally:
                    self.turns.discard(turn)
                if course.leaves_pruning(turn):
                    unpruned = turn.chat.project_id
            if unpruned is not None:
                await snapshots.keep_within_budget(unpruned)
        except (TurnLost, NotFound):
            pass
        except (Error, OSError) as error:  # a later sweep closes the turn
            bus.publish(chat_topic(chat_id), Failure(not_saved(error)))
        except Exception:
            logger.exception("a chat's runner failed")
            bus.publish(
                chat_topic(chat_id), Failure("Loomweb failed. The server's log has the details.")
            )
        finally:
            self.tokens.discard(token)

    def is_dead(self, token: str) -> bool:
        return token not in self.tokens if presence.is_ours(token) else not presence.lives(token)

    async def close(self) -> None:
        self.closing = True
        for turn in self.turns:
            turn.watch.end_early("interrupted")
        if self.tasks:
            await asyncio.wait(self.tasks, timeout=CLOSING_SECONDS)
        await asyncio.gather(keeper.close(), mcp.close_all("Loomweb stopped"))


runner = Runner()


@asynccontextmanager
async def in_one_process() -> AsyncIterator[None]:
    """Runs turns inside the web process. `cluster.py` does the same job with workers."""

    async def sweep() -> None:
        for chat_id in await in_database(unattended_chats, runner.is_dead):
            runner.start(chat_id)

    bus.loop = runner.loop = asyncio.get_running_loop()
    runner.closing = False
    try:
        async with sweeping(sweep):
            yield
    finally:
        runner.loop = None
        await runner.close()


@asynccontextmanager
async def sweeping(sweep: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    async def repeat() -> None:
        while True:
            with suppress(Error, OSError):  # the database is away or full; the turns report that
                await sweep()
                await in_database(close_abandoned)
                await in_database(records.close_abandoned, keeper.is_dead)
            await asyncio.sleep(SWEEP_SECONDS)

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(TOOL_THREADS))
    task, clearing = asyncio.create_task(repeat()), asyncio.create_task(keep_clearing())
    try:
        yield
    finally:
        task.cancel()
        clearing.cancel()
