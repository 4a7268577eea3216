"""Ends a job as soon as a mount no longer protects a path, since a job may live for hours."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Protocol

from loomweb.sandbox.guard import Guard

LOOK_SECONDS = 1
BREACHED = "a path that the sandbox protects, such as git's configuration, was made or replaced"


class Stoppable(Protocol):
    def stop(self, why: str) -> None: ...


@asynccontextmanager
async def stopped_on_a_breach(job: Stoppable | None, guard: Guard | None) -> AsyncIterator[None]:
    async def keep_looking(job: Stoppable, guard: Guard) -> None:
        while await asyncio.to_thread(is_whole, guard):
            await asyncio.sleep(LOOK_SECONDS)
        job.stop(BREACHED)

    looking = asyncio.create_task(keep_looking(job, guard)) if job and guard else None
    try:
        yield
    finally:
        if looking:
            looking.cancel()


def is_whole(guard: Guard) -> bool:
    with suppress(OSError):
        return guard.entries() == guard.before and guard.identities() == guard.mounted
    return False
