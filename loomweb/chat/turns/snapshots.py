"""A chat's snapshots go with it, and a project's stay within their budget."""

import asyncio
import logging
import re
from collections.abc import Callable, Iterable

from django.conf import settings
from django.db import Error
from django.db.models import Q

from loomweb.agent.events import Event
from loomweb.changes import pruning
from loomweb.chat.logged import Logged
from loomweb.chat.models import Chat, Entry, TurnState
from loomweb.chat.turns.setup import snapshots_of
from loomweb.sandbox.workspace import ToolError
from loomweb.server.database import in_database

Records = dict[str, list[str]]  # their names, by the id of the chat whose log has them

TURN_EVENTS = ("changes", "undone", "redone")
RECORD = re.compile(r'"(?:edits|saved)": ?"([0-9a-f]{40})"')

logger = logging.getLogger(__name__)


def turn_events(chat: Chat) -> list[Event]:
    """What undo works from. A /clear hides none of it."""
    entries = Entry.objects.filter(chat=chat.id, type__in=TURN_EVENTS).order_by("seq")
    return [Logged(*row).event() for row in entries.values_list("seq", "type", "frame")]


def hand_on(source: Chat, fork: Chat, events: Iterable[Logged]) -> None:
    """A fork that has any of the changes began where its source did."""
    if any(RECORD.search(logged.frame) for logged in events):
        pruning.copy_start(snapshots_of(source.project_id), str(source.id), str(fork.id))


def records_by_chat(project_id: int) -> Records:
    chats = Chat.objects.filter(project=project_id).values_list("id", flat=True)
    records: Records = {str(chat): [] for chat in chats}
    in_an_open_turn = Q(type="tool_result") & ~Q(chat__state=TurnState.IDLE)
    entries = Entry.objects.filter(Q(type__in=TURN_EVENTS) | in_an_open_turn, chat__in=chats)
    for chat, frame in entries.values_list("chat", "frame").iterator():
        records.setdefault(str(chat), []).extend(RECORD.findall(frame))
    return records


def free_unused(project_id: int) -> None:
    prune(project_id, lambda: records_by_chat(project_id), only_past=0)


async def keep_within_budget(project_id: int) -> None:
    loop = asyncio.get_running_loop()

    def records() -> Records:
        # Pruning may wait for a lock, so it must not occupy one of the database's threads.
        asking = in_database(records_by_chat, project_id)
        return asyncio.run_coroutine_threadsafe(asking, loop).result()

    await asyncio.to_thread(prune, project_id, records, settings.SNAPSHOTS_MIB << 20)


def prune(project_id: int, records: Callable[[], Records], only_past: int) -> None:
    repository = snapshots_of(project_id)
    try:
        if pruning.bytes_used(repository) >= only_past:
            pruning.prune(repository, records, settings.SNAPSHOTS_MIB << 20)
    except (ToolError, OSError, Error):
        logger.exception("a project's snapshots could not be pruned")
