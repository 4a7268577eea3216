"""Watches a chat's instruction sources for as long as a command can write them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.db import Error

from loomweb.chat.models import Chat
from loomweb.server.database import in_database
from loomweb.trust.watching import CheckoutWatch, SourceWatch

LOOK_SECONDS = 1

logger = logging.getLogger(__name__)


@asynccontextmanager
async def sources_watched(chat: Chat) -> AsyncIterator[None]:
    """It needs no turn, so a process that outlives its call can stay inside it."""
    watch: SourceWatch | CheckoutWatch
    if chat.checkout:
        watch = CheckoutWatch(str(chat.id))
    else:
        watch = await in_database(SourceWatch, chat.project_id)
    looking = asyncio.create_task(keep_looking(watch))
    try:
        yield
    finally:
        looking.cancel()
        try:
            await asyncio.shield(in_database(watch.end))
        except (Error, OSError):  # the command's result must still reach the log
            logger.exception("the sources could not be looked at after a command")


async def keep_looking(watch: SourceWatch | CheckoutWatch) -> None:
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        with suppress(Error, OSError):
            await in_database(watch.look)
