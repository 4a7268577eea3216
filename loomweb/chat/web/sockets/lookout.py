"""Asks the gate what a directory loads, once for all the pages that are open on it.

This is only for show: each turn asks the gate itself.
"""

import asyncio
import json
import logging
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Protocol

from django.db import Error
from django.db.models import QuerySet

from loomweb.base.errors import Refusal
from loomweb.chat.delivery.bus import bus, project_topic
from loomweb.chat.delivery.news import Changed, News
from loomweb.chat.models import Chat
from loomweb.chat.web.overview import loaded_from
from loomweb.chat.web.sockets.watcher import Interest, Watcher
from loomweb.instructions.approved import Instructions
from loomweb.instructions.disk import SETTLING_NS
from loomweb.server.database import in_database
from loomweb.server.prepared import prepared
from loomweb.trust import gate
from loomweb.trust.models import Approval
from loomweb.trust.store import store_file

SLOW_SECONDS = 30  # for what a watcher cannot hear, such as another machine's edit
MOST_FOLDERS = 10_000  # a directory with more is looked at in every round, and not watched

logger = logging.getLogger(__name__)


class Page(Protocol):
    chat: Chat

    def show(self, loaded: str) -> None: ...

    def lose_sight(self, error: Exception) -> None: ...


@prepared
def chats_with_approvals(project_id: int) -> QuerySet[Approval, str]:
    live = Approval.objects.filter(project=project_id, voided=False).exclude(chat="")
    return live.order_by().values_list("chat", flat=True).distinct()


def look(chats: Sequence[Chat]) -> tuple[list[str], Interest]:
    """The `loaded` frame of each chat. All have the same root."""
    apart = set(chats_with_approvals(chats[0].project_id))
    gated: dict[str, Instructions] = {}

    @cache
    def frame(key: str, switched_off: frozenset[str]) -> str:
        loaded = loaded_from(replace(gated[key], switched_off=switched_off))
        return json.dumps({"type": "loaded", **loaded.model_dump(mode="json")})

    frames = []
    for chat in chats:
        key = str(chat.id) if chat.checkout or str(chat.id) in apart else ""
        if key not in gated:
            gated[key] = gate.load(chat.project_id, key, chat.root if chat.checkout else None)
        frames.append(frame(key, frozenset(chat.switched_off)))
    found = gated[key]
    sources = *found.sources, *found.own_sources, *filter(None, [store_file()])
    return frames, Interest.of(sources, found.listed)


class Lookout:
    """Of a project's own directory, or of one checkout."""

    def __init__(self, project_id: int, watcher: Watcher) -> None:
        self.watcher = watcher
        self.pages: dict[Page, list[str]] = {}  # each with what was switched off at the last look
        self.interest = Interest()
        self.watched = frozenset[str]()  # the watcher's, as the last look began
        self.slow_look_at = 0.0
        self.settling: asyncio.TimerHandle | None = None
        self.stale = asyncio.Event()
        self.task = asyncio.create_task(self.keep_looking(project_id))

    def keep_up_with(self, page: Page) -> None:
        if page.chat.switched_off != self.pages[page]:
            self.stale.set()

    def hear(self, news: News) -> None:
        if news == Changed("trust"):
            self.stale.set()

    def hear_of_files(self, paths: set[str]) -> None:
        """It waits until the gate would keep what it reads, so that an edit is read once."""
        if not self.settling and any(map(self.interest.covers, paths)):
            self.settling = asyncio.get_running_loop().call_later(SETTLING_NS / 1e9, self.settled)

    def settled(self) -> None:
        self.settling = None
        self.stale.set()

    def is_due(self) -> bool:
        is_watched = self.watched is self.watcher.watched and self.interest.folders <= self.watched
        return not self.settling and (not is_watched or time.monotonic() > self.slow_look_at)

    async def keep_looking(self, project_id: int) -> None:
        async with bus.listening(self.hear, project_topic(project_id)):
            while True:
                await self.stale.wait()
                self.stale.clear()
                await self.look_for({page: page.chat for page in self.pages})

    async def look_for(self, chats: dict[Page, Chat]) -> None:
        self.pages.update((page, chat.switched_off) for page, chat in chats.items())
        self.watched = self.watcher.watched
        self.slow_look_at = time.monotonic() + SLOW_SECONDS
        try:
            frames, self.interest = await in_database(look, list(chats.values()))
        except Exception as error:
            if not isinstance(error, Refusal | Error | OSError):
                logger.exception("a project could not be looked at")
            self.slow_look_at = 0
            for page in chats.keys() & self.pages:
                page.lose_sight(error)
        else:
            for page, frame in zip(chats, frames, strict=True):
                page.show(frame)


class Lookouts:
    def __init__(self) -> None:
        self.open: dict[tuple[int, int | None], Lookout] = {}
        self.watcher = Watcher(self.hear_of_files)

    @contextmanager
    def serving(self, page: Page) -> Iterator[Lookout]:
        place = page.chat.project_id, page.chat.checkout_id
        if place not in self.open:
            self.open[place] = Lookout(page.chat.project_id, self.watcher)
        lookout = self.open[place]
        lookout.pages[page] = page.chat.switched_off
        lookout.stale.set()
        try:
            yield lookout
        finally:
            del lookout.pages[page]
            if not lookout.pages:
                self.open.pop(place).task.cancel()
            if not self.open:
                self.watcher.stop()

    def hear_of_files(self, paths: set[str]) -> None:
        for lookout in self.open.values():
            lookout.hear_of_files(paths)

    def visit(self, is_decided: bool, spread: float) -> None:
        """Has those look that may have missed something, within `spread` seconds."""
        for lookout in self.open.values():
            if is_decided or lookout.is_due():
                asyncio.get_running_loop().call_later(random.uniform(0, spread), lookout.stale.set)
        wanted = (lookout.interest.folders for lookout in self.open.values())
        self.watcher.cover(frozenset().union(*(f for f in wanted if len(f) <= MOST_FOLDERS)))


lookouts = Lookouts()
