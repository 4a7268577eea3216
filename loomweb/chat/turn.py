"""The course of one turn: watching for a stop or an answer, and ending it whatever happens."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from django.db import Error

from loomweb.agent.changes import changes_in
from loomweb.agent.events import (
    AssistantMessage,
    Event,
    Notice,
    Reason,
)
from loomweb.agent.loop import run_turn
from loomweb.agent.progress import closing_results, this_turn
from loomweb.chat import commands, model_choice, transitions
from loomweb.chat.bus import bus, chat_topic, project_topic, user_topic
from loomweb.chat.database import in_database, not_saved
from loomweb.chat.host import ChatHost
from loomweb.chat.models import State
from loomweb.chat.news import Changed, News, Recap
from loomweb.chat.setup import still_wanted
from loomweb.chat.transitions import Opening, TurnLost
from loomweb.errors import Refusal
from loomweb.providers.protocol import Model, ModelError

POLL_SECONDS = 3  # in case news is lost
FIRST_POLL_SECONDS = 0.05  # for a stop that came before the turn listened
INTERRUPTED = "The server stopped during this turn. Send a message to go on."

logger = logging.getLogger(__name__)


class Turn(ChatHost):
    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        self.may_have_run = False  # a tool whose result is not in the log
        self.work: asyncio.Task[Reason] | None = None
        self.ending: Reason | None = "stopped" if self.chat.stopping else None

    async def model(self) -> Model:
        return await model_choice.resolved(self.opening.model)

    def hear(self, news: News) -> None:
        if isinstance(news, Recap):
            self.live.recap()
        elif isinstance(news, Changed) and news.what != "activity":
            self.look_again.set()

    async def watch(self) -> None:
        for seconds in chain([FIRST_POLL_SECONDS], repeat(POLL_SECONDS)):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self.look_again.wait()
            self.look_again.clear()
            with suppress(Error):
                answered = self.answered  # a later request must not take this one's answer
                chat = await in_database(still_wanted, self.chat, self.opening.runner)
                if chat is None:
                    self.end_early("stopped")
                elif chat.state == State.WAITING and not chat.asking:
                    answered.set()

    def end_early(self, reason: Reason) -> None:
        if self.ending is None:
            self.ending = reason
            if self.work:
                self.work.cancel()

    async def stoppable(self, work: Callable[[], Coroutine[Any, Any, Reason]]) -> Reason:
        if self.ending:
            return self.ending
        self.work = asyncio.create_task(work())
        try:
            return await self.work
        except asyncio.CancelledError:
            if self.ending is None:
                raise
            return self.ending

    async def with_the_agent(self) -> Reason:
        if self.opening.message is None:
            await self.wait_for_the_answer()
        model = await self.model()
        if not (await model.abilities()).tools:
            text = (
                f"{model.name} cannot use tools, so it can only talk. Choose another with /model."
            )
            if (notice := Notice(text=text, kind="warning")) not in self.events:
                await self.emit(notice)
        return await run_turn(self, model)

    async def outcome(self) -> tuple[Reason, list[Event]]:
        """Why the turn ends, and what is still to be said."""
        message = self.opening.message
        if message is None and self.chat.state != State.WAITING:
            self.may_have_run = True
            draft = [AssistantMessage(text=self.chat.draft, partial=True)] * bool(self.chat.draft)
            return "interrupted", [*draft]
        try:
            if message and message.command:
                return await commands.run(message.text, self)
            return await self.stoppable(self.with_the_agent), []
        except (ModelError, Refusal) as error:
            return "error", [Notice(text=str(error), kind="error")]
        except Error as error:
            self.may_have_run = True
            return "error", [Notice(text=not_saved(error), kind="error")]
        except TurnLost:
            raise
        except Exception as error:
            logger.exception("a turn failed")
            text = f"Loomweb failed ({type(error).__name__}). The server's log has the details."
            return "error", [Notice(text=text, kind="error")]

    async def run(self) -> Reason:
        chat, runner = self.chat, self.opening.runner
        topics = chat_topic(chat.id), project_topic(chat.project_id), user_topic(chat.author_id)
        async with bus.listening(self.hear, *topics):
            watcher = asyncio.create_task(self.watch())
            try:
                reason, said = await self.outcome()
            finally:
                watcher.cancel()
        if reason == "interrupted":
            if await in_database(transitions.leave_if_waiting, chat.id, runner):
                return reason
            said.append(Notice(text=INTERRUPTED, kind="warning"))
        turn = this_turn(self.events)
        last = [*closing_results(turn, crashed=self.may_have_run), *said]
        if any(getattr(event, "edits", "") for event in turn):
            last += await asyncio.to_thread(changes_in, turn, self.reach)
        self.live.supersede()
        await in_database(transitions.end, chat, runner, last, reason)
        return reason
