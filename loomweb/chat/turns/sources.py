"""Watches a chat's instruction sources for as long as a command can write them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from django.db import Error

from loomweb.agent.changes import paths_edited
from loomweb.agent.events import Event
from loomweb.base.errors import NotFound
from loomweb.chat.models import Chat
from loomweb.sandbox.workspace import ToolError, Workspace
from loomweb.server.database import in_database
from loomweb.trust import checkouts, mirror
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


async def find_new_notes(chat: Chat, turn: Sequence[Event], workspace: Workspace) -> None:
    """Only a turn that has made a nested notes file pays for a walk of the tree."""
    instructions = workspace.instructions
    if not instructions.source_names:
        return
    with suppress(ToolError, OSError, NotFound):
        edited = await asyncio.to_thread(paths_edited, turn, workspace.reach)
        unknown = {workspace.reach.top / path for path in edited}.difference(instructions.sources)
        if not any(path.name.lower() in instructions.source_names for path in unknown):
            return
        if chat.checkout:
            await in_database(checkouts.look_at, str(chat.id), True)
        else:
            await in_database(mirror.assess_anew, chat.project_id)
