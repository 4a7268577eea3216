"""Keeps the jobs that this process started: saves their output, and ends them when it is time."""

import asyncio
import logging
import time
from contextlib import suppress
from uuid import UUID

from django.db import Error

from loomweb.chat.delivery.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.delivery.news import Changed, News
from loomweb.chat.models import Chat, Job
from loomweb.chat.turns import presence
from loomweb.chat.turns.jobs import records
from loomweb.chat.turns.sources import sources_watched
from loomweb.sandbox.jobs import KEPT_CHARACTERS, Outcome, Running, Work
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.terminal import Tail
from loomweb.sandbox.workspace import ToolError
from loomweb.server.database import in_database

LOOK_SECONDS = 1
ENDING_SECONDS = 5

logger = logging.getLogger(__name__)


class Keeper:
    def __init__(self) -> None:
        self.held: dict[str, Running] = {}  # by the token that is on the job's row
        self.tasks: set[asyncio.Task[None]] = set()

    def is_dead(self, token: str) -> bool:
        return token not in self.held if presence.is_ours(token) else not presence.lives(token)

    def start(self, job: Job, chat: Chat, work: Work, reach: Reach) -> None:
        task = asyncio.create_task(self.keep(job, chat, work, reach))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def keep(self, job: Job, chat: Chat, work: Work, reach: Reach) -> None:
        running, outcome = self.held[job.holder], Outcome()
        try:
            async with sources_watched(chat):
                outcome = await tended(job, chat, running, work, reach)
        except (ToolError, OSError, Error) as error:
            running.stop(f"it could not run ({error})")
        except Exception:
            logger.exception("a job failed")
            running.stop("Loomweb failed, and the server's log has the details")
        with suppress(Error):
            await in_database(records.save_output, job, running.terminal.tail(KEPT_CHARACTERS))
        with suppress(Error):  # a later sweep closes it
            await in_database(records.end, job, outcome, running.why)
        del self.held[job.holder]

    async def close(self, why: str = records.SERVER_STOPPED) -> None:
        for running in self.held.values():
            running.stop(why)
        if self.tasks:
            await asyncio.wait(self.tasks, timeout=ENDING_SECONDS)


keeper = Keeper()


async def tended(job: Job, chat: Chat, running: Running, work: Work, reach: Reach) -> Outcome:
    is_stale = asyncio.Event()

    def hear(news: News) -> None:
        if isinstance(news, Changed) and news.what != "activity":
            is_stale.set()

    async def keep_looking() -> None:
        saved, noted = Tail(), list[str]()
        while True:
            is_stale.clear()
            with suppress(Error):
                if why := await in_database(records.why_to_end, job, reach):
                    running.stop(why)
                if (tail := running.terminal.tail(KEPT_CHARACTERS)) != saved:
                    await in_database(records.save_output, job, tail)
                    saved = tail
                if (notes := running.notes()) != noted:
                    await in_database(records.save_notes, job, notes)
                    noted = notes
            with suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await is_stale.wait()
            if working.done():
                return

    topics = chat_topic(chat.id), project_topic(chat.project_id), user_topic(chat.author_id)
    async with bus.listening(hear, *topics):
        working = asyncio.ensure_future(work(running))
        working.add_done_callback(lambda _: is_stale.set())
        try:
            await keep_looking()
        finally:
            running.stopped.set()  # nothing runs on unwatched
            await asyncio.wait([working])
    return working.result()


def end_jobs_of(chat_id: UUID, why: str) -> None:
    """Waits a moment, so that no job still writes in folders that are about to be removed."""
    records.wish_to_stop(chat_id, why)
    give_up = time.monotonic() + ENDING_SECONDS
    while records.running().filter(chat=chat_id).exists() and time.monotonic() < give_up:
        records.close_abandoned(keeper.is_dead, chat_id)
        time.sleep(0.05)
