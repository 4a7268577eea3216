"""One check for all of a process's sockets, for changes that no news announces."""

import asyncio
import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from django.db import Error

from loomweb.chat.web.sockets.lookout import lookouts
from loomweb.chat.web.sockets.marks import Subject, audited_since, marks_of
from loomweb.server.database import in_database

ROUND_SECONDS = 4
SPREAD_SECONDS = 1  # so that many sockets do not take every database thread at once
FULL_CHECK_ROUNDS = 45  # each socket checks this often, whatever its mark says

logger = logging.getLogger(__name__)


class Visited(Protocol):
    def subject(self) -> Subject: ...

    def tick(self) -> None: ...


class Rounds:
    def __init__(self) -> None:
        self.subjects: dict[Visited, Subject] = {}
        self.marks: dict[Visited, object] = {}
        self.doubted: set[Visited] = set()
        self.audited: int | None = None
        self.task: asyncio.Task[None] | None = None

    @contextmanager
    def visiting(self, socket: Visited) -> Iterator[None]:
        self.subjects[socket] = socket.subject()
        self.task = self.task or asyncio.create_task(self.keep_going())
        try:
            yield
        finally:
            del self.subjects[socket]
            if not self.subjects:
                self.task.cancel()
                self.task, self.marks, self.doubted = None, {}, set()

    def doubt(self, socket: Visited) -> None:
        """For one that has heard of a change. Were it undone unannounced, no mark would differ."""
        self.doubted.add(socket)

    async def keep_going(self) -> None:
        count = 0
        while True:
            await asyncio.sleep(ROUND_SECONDS)
            count += 1
            sockets = list(self.subjects)
            due = {*sockets[count % FULL_CHECK_ROUNDS :: FULL_CHECK_ROUNDS], *self.doubted}
            self.doubted = set()
            is_decided = await self.compare(sockets, due)
            for socket in due:
                delay = random.uniform(0, SPREAD_SECONDS)
                asyncio.get_running_loop().call_later(delay, socket.tick)
            lookouts.visit(is_decided, SPREAD_SECONDS)

    async def compare(self, sockets: list[Visited], due: set[Visited]) -> bool:
        """Adds to `due`. True if anything may have changed, as it may if nothing can be read."""
        before, subjects = self.marks, [self.subjects[socket] for socket in sockets]
        try:
            self.audited, is_decided = await in_database(audited_since, self.audited)
            self.marks = dict(zip(sockets, await in_database(marks_of, subjects), strict=True))
        except Exception as error:
            if not isinstance(error, Error):
                logger.exception("the open sockets could not be checked together")
            self.marks, is_decided = {}, True
        due.update(s for s in sockets if is_decided or before.get(s) != self.marks[s])
        return is_decided


rounds = Rounds()
