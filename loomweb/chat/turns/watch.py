"""Looks at a chat while its turn runs, for a stop and for the answer to a request."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, TypeVar

from django.db import Error

from loomweb.agent.events import Reason
from loomweb.chat import queries
from loomweb.chat.access import may_see
from loomweb.chat.models import Chat
from loomweb.chat.turns.states import Phase, phase_of
from loomweb.server.database import in_database

T = TypeVar("T")

POLL_SECONDS = 3  # in case news is lost
FIRST_POLL_SECONDS = 0.05  # for a stop that came before the turn listened


class Watch:
    def __init__(self, chat: Chat, runner: str) -> None:
        self.chat, self.runner = chat, runner
        self.ending: Reason | None = "stopped" if chat.stopping else None
        self.work: asyncio.Task[Reason] | None = None  # what an early end cancels
        self.has_cut_work = False  # an early end cancelled some, or came before it began
        self.is_stale, self.is_answered = asyncio.Event(), asyncio.Event()

    def check_again(self) -> None:
        self.is_stale.set()

    async def keep_checking(self) -> None:
        for seconds in chain([FIRST_POLL_SECONDS], repeat(POLL_SECONDS)):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self.is_stale.wait()
            self.is_stale.clear()
            with suppress(Error):
                is_answered = self.is_answered  # a later request must not take this one's answer
                chat = await in_database(self.still_wanted)
                if chat is None:
                    self.end_early("stopped")
                elif phase_of(chat) == Phase.ANSWERED:
                    is_answered.set()

    def still_wanted(self) -> Chat | None:
        """The chat as it is now, unless its turn should stop."""
        for now in queries.chat_with_id(self.chat.id):
            if now.runner == self.runner and not now.stopping and may_see(self.chat.author, now):
                return now
        return None

    async def until_answered(self) -> None:
        self.is_answered = asyncio.Event()
        self.check_again()
        await self.is_answered.wait()

    def end_early(self, reason: Reason) -> None:
        if self.ending is None:
            self.ending = reason
            if self.work:
                self.work.cancel()

    async def stoppable(self, work: Callable[[], Coroutine[Any, Any, Reason]]) -> Reason:
        if self.ending:
            self.has_cut_work = True
            return self.ending
        self.work = asyncio.create_task(work())
        try:
            return await self.work
        except asyncio.CancelledError:
            if self.ending is None:
                raise
            self.has_cut_work = True
            return self.ending

    async def telling_of_a_stop(self, work: Coroutine[Any, Any, T], stopped: threading.Event) -> T:
        """For work in a thread, which ends itself once `stopped` is set and says how far it got."""
        running = asyncio.create_task(work)

        async def wait() -> Reason:
            await asyncio.wait([running])
            return "done"

        try:
            await self.stoppable(wait)
        finally:
            stopped.set()
        return await running
