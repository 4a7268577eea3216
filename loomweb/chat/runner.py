"""Runs turns in this process, and picks up those that others left."""

import asyncio
import logging
from collections.abc import Callable
from uuid import UUID

from django.db import Error
from django.db.models import Q

from loomweb.chat import presence, transitions
from loomweb.chat.bus import bus, chat_topic
from loomweb.chat.database import in_database, not_saved
from loomweb.chat.models import Chat, QueuedMessage, State
from loomweb.chat.news import Trouble
from loomweb.chat.transitions import TurnLost
from loomweb.chat.turn import Turn
from loomweb.errors import NotFound

SWEEP_SECONDS = 5
CLOSING_SECONDS = 6

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self) -> None:
        self.tokens: set[str] = set()
        self.turns: set[Turn] = set()
        self.tasks: set[asyncio.Task[None]] = set()
        self.closing = False

    def start(self, chat_id: UUID, token: str = "") -> asyncio.Task[None]:
        task = asyncio.create_task(self.drain(chat_id, token or presence.new_token()))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    async def drain(self, chat_id: UUID, token: str) -> None:
        """Runs the chat's turns until its queue is empty. If it has a runner, that one will."""
        self.tokens.add(token)
        try:
            while not self.closing and (
                opening := await in_database(transitions.begin, chat_id, token)
            ):
                self.turns.add(turn := Turn(opening))
                if self.closing:
                    turn.end_early("interrupted")
                try:
                    await turn.run()
                finally:
                    self.turns.discard(turn)
        except (TurnLost, NotFound):
            pass
        except (Error, OSError) as error:  # a later sweep closes the turn
            bus.publish(chat_topic(chat_id), Trouble(not_saved(error)))
        except Exception:
            logger.exception("a chat's runner failed")
            bus.publish(
                chat_topic(chat_id), Trouble("Loomweb failed. The server's log has the details.")
            )
        finally:
            self.tokens.discard(token)

    def is_dead(self, token: str) -> bool:
        return token not in self.tokens if presence.is_ours(token) else not presence.lives(token)

    async def close(self) -> None:
        self.closing = True
        for turn in self.turns:
            turn.end_early("interrupted")
        if self.tasks:
            await asyncio.wait(self.tasks, timeout=CLOSING_SECONDS)


def unattended_chats(is_dead: Callable[[str], bool]) -> list[UUID]:
    """Frees the chats of dead runners, and gives every chat that needs one."""
    is_open = Q(state__in=[State.RUNNING, State.WAITING])
    for token in set(
        Chat.objects.filter(is_open).exclude(runner="").values_list("runner", flat=True)
    ):
        if is_dead(token):
            Chat.objects.filter(is_open, runner=token).update(runner="")
    has_work = is_open | Q(id__in=QueuedMessage.objects.values("chat"))
    chats = Chat.objects.filter(has_work, runner="", project__removed=False)
    return list(chats.values_list("id", flat=True))
