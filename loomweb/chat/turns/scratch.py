"""A chat's home and /tmp go with it, and a person's package caches with their membership."""

import asyncio
import logging
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import Error

from loomweb.chat.models import Chat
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


def leftovers() -> set[Path]:
    # The disk is read first, so that a folder made meanwhile is not taken for a leftover.
    found = {*Path(settings.DATA).glob("scratch/*"), *Path(settings.DATA).glob("package-caches/*")}
    if found:
        found -= set(map(scratch_of, Chat.objects.values_list("id", flat=True)))
        for ids in Membership.objects.values_list("project", "user"):
            found -= {caches_of(*ids), mcp_caches_of(*ids)}
    return found


async def keep_clearing() -> None:
    """For what a crash left, and what a command wrote while its chat was being deleted."""
    while True:
        try:
            for folder in await in_database(leftovers):
                await asyncio.to_thread(remove_scratch, folder)
        except (Error, OSError):
            logger.exception("the folders of deleted chats could not be removed")
        await asyncio.sleep(CLEARING_SECONDS)
