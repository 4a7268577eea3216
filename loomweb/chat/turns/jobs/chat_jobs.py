"""A chat's jobs as one turn's tools use them; sandbox/jobs.py has the protocol."""

import asyncio
from collections.abc import Awaitable, Callable

from loomweb.audit.models import Record
from loomweb.chat.models import Job
from loomweb.chat.turns import presence
from loomweb.chat.turns.jobs import records
from loomweb.chat.turns.jobs.keeping import ENDING_SECONDS, keeper
from loomweb.chat.turns.transitions import Opening
from loomweb.sandbox.jobs import Running, Work
from loomweb.sandbox.reach import Reach
from loomweb.server.database import in_database

PATIENCE_SECONDS = 2  # for new output, so that a model that polls wastes fewer steps
POLL_SECONDS = 0.1


class ChatJobs:
    def __init__(
        self, opening: Opening, commit: Callable[..., Awaitable[None]], call: Callable[[], Record]
    ) -> None:
        """`call` gives the audit's record of the call that is running."""
        self.chat, self.runner, self.commit, self.call = opening.chat, opening.runner, commit, call
        self.has_had_one = self.chat.last_job > 0

    async def start(self, command: str, work: Work, reach: Reach) -> int:
        # Held before its row exists, or a sweep could take the job for abandoned.
        keeper.held[token := presence.new_token()] = Running()
        try:
            job = await in_database(
                records.create, self.chat.id, self.runner, command, token, self.call()
            )
        except BaseException:
            del keeper.held[token]
            raise
        keeper.start(job, self.chat, work, reach)
        self.has_had_one = True
        return job.number

    async def read(self, number: int, room: int) -> str:
        job = await self.once(number, lambda job: bool(records.unread(job).text), PATIENCE_SECONDS)
        return await report_on(job, room)

    async def stop(self, number: int, room: int) -> str:
        await in_database(records.wish_to_stop, self.chat.id, "the model stopped it", number)
        return await report_on(await self.once(number, lambda job: False, ENDING_SECONDS), room)

    async def once(self, number: int, is_ready: Callable[[Job], bool], seconds: float) -> Job:
        """The job once it is ready or has ended, or as it is when the time is up."""
        await in_database(records.close_abandoned, keeper.is_dead, self.chat.id)
        for _ in range(round(seconds / POLL_SECONDS)):
            job = await in_database(records.numbered, self.chat.id, number)
            if not job.running or is_ready(job):
                break
            await asyncio.sleep(POLL_SECONDS)
        return job

    async def tell_of_ends(self) -> None:
        def has_news() -> bool:
            records.close_abandoned(keeper.is_dead, self.chat.id)
            return records.untold(self.chat.id).exists()

        if self.has_had_one and await in_database(has_news):
            await self.commit(records.tell_of_ends)


async def report_on(job: Job, room: int) -> str:
    await in_database(records.mark_read, job)
    new = records.unread(job)
    cut = new.missed + max(len(new.text) - room, 0)
    lines = [
        f"job {job.number} {records.standing(job)}",
        f"[… {cut:,} characters cut …]" if cut else "",
        new.text[-room:].strip("\n") or "[no new output]",
        job.notes,
    ]
    return "\n".join(filter(None, lines))
