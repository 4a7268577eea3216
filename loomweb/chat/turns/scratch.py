"""A chat's home, /tmp and attachments go with it, and package caches with a membership."""

import asyncio
import logging
import time
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import Error

from loomweb.chat.eventlog import bulk
from loomweb.chat.models import Chat
from loomweb.chat.turns import attached
from loomweb.sandbox.removing import remove_scratch
from loomweb.server.database import in_database
from loomweb.trust.models import Membership

CLEARING_SECONDS = 600

logger = logging.getLogger(__name__)


def scratch_of(chat_id: UUID) -> Path:
    return Path(settings.DATA, "scratch", str(chat_id))


def caches_of(project_id: int, user_id: int) -> Path:
    return Path(settings.DATA, "package-caches", f"{project_id}-{user_id}")


def mcp_caches_of(project_id: int, user_id: int) -> Path:
    """Beside the commands' own, which could otherwise plant code in a server that has a secret."""
    return caches_of(project_id, user_id).with_suffix(".mcp")


def is_new(folder: Path) -> bool:
    return folder.stat().st_mtime > time.time() - CLEARING_SECONDS


def leftovers() -> set[Path]:
    # The disk is read first, so that a folder made meanwhile is not taken for a leftover.
    places = ("scratch", "package-caches", attached.FOLDER)
    found = {folder for place in places for folder in Path(settings.DATA, place).glob("*")}
    # A fork's attachments are there a moment before the fork is.
    found -= {f for f in found if f.parent.name == attached.FOLDER and is_new(f)}
    if found:
        for chat_id in Chat.objects.values_list("id", flat=True):
            found -= {scratch_of(chat_id), attached.store_of(chat_id).folder}
        for ids in Membership.objects.values_list("project", "user"):
            found -= {caches_of(*ids), mcp_caches_of(*ids)}
    return found


async def keep_clearing() -> None:
    """For what a crash left, and what a command wrote while its chat was being deleted."""
    while True:
        try:
            for folder in await in_database(leftovers):
                await asyncio.to_thread(remove_scratch, folder)
            await in_database(attached.clear_unsent)
            await in_database(bulk.purge_abandoned)
        except (Error, OSError):
            logger.exception("what deleted chats left could not be removed")
        await asyncio.sleep(CLEARING_SECONDS)
