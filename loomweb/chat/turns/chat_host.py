"""What the agent is given for a turn on this server; agent/host.py has the protocol."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from django.db import Error

from loomweb.agent.changes import ChangedPaths
from loomweb.agent.events import Event, PermissionAnswer, PermissionRequest, ToolResult
from loomweb.agent.host import Stream, Verdict
from loomweb.agent.progress import this_turn
from loomweb.agent.toolbox import tools_for
from loomweb.audit.models import Record
from loomweb.chat import queries
from loomweb.chat.delivery.live import LiveText
from loomweb.chat.eventlog.cached import CachedLog
from loomweb.chat.models import Chat
from loomweb.chat.turns import audited, steering, transitions
from loomweb.chat.turns.jobs.chat_jobs import ChatJobs
from loomweb.chat.turns.mcp.chat_servers import ChatServers
from loomweb.chat.turns.permission import hosts_of, verdict_for
from loomweb.chat.turns.setup import as_it_stands, instructions_for
from loomweb.chat.turns.sources import sources_watched
from loomweb.chat.turns.transitions import Opening, TurnLost
from loomweb.chat.turns.watch import Watch
from loomweb.chat.usage.metering import Metered
from loomweb.instructions.approved import Instructions
from loomweb.providers.protocol import Model
from loomweb.sandbox.workspace import ToolError
from loomweb.server.database import in_database, not_saved
from loomweb.trust.libraries.shelves import fill_shelf


class ChatHost:
    started: Record  # the audit's record of the latest gated call

    def __init__(self, opening: Opening, watch: Watch) -> None:
        self.opening, self.chat, self.reach = opening, opening.chat, opening.reach
        self.watch = watch
        self.tools, self.effort = tools_for(), self.chat.effort
        self.narrowed = opening.instructions  # as `instructions` last gave them
        self.sources_may_differ = False
        self.events: Sequence[Event] = opening.cached.events
        self.live = LiveText(self.chat.id, opening.cached.seq)
        self.jobs = ChatJobs(opening, self.commit, lambda: self.started)
        self.mcp = ChatServers(self.chat, self, opening.instructions)

    async def model(self) -> Model:
        return await Metered.named(self.opening.model, self.chat, self)

    async def instructions(self) -> Instructions:
        now, self.narrowed = await in_database(as_it_stands, self.chat, self.narrowed)
        if (switched_off := frozenset(now.switched_off)) != self.narrowed.switched_off:
            self.narrowed = replace(self.narrowed, switched_off=switched_off)
        added = tuple(folder for folder in self.reach.added if str(folder) in now.added_dirs)
        self.reach = replace(self.reach, added=added, hosts=hosts_of(now))
        if self.sources_may_differ:
            await self.drop_what_changed()
        return self.narrowed

    async def drop_what_changed(self) -> None:
        self.sources_may_differ = False
        before = self.narrowed
        self.narrowed = before.less_changes(await in_database(instructions_for, self.chat))
        if self.narrowed != before:
            await self.commit(transitions.tell_of_instructions, self.narrowed)

    @asynccontextmanager
    async def command_running(self) -> AsyncIterator[None]:
        if self.narrowed.shelf:
            await in_database(fill_shelf, self.chat.project_id)
        try:
            async with sources_watched(self.chat):
                yield
        finally:
            self.sources_may_differ = True

    async def emit(self, *events: Event) -> None:
        if not events:
            return
        self.live.supersede()
        match events:
            case [ToolResult() as result] if result.skill or result.quotes:
                await self.commit(transitions.append_skill_use, self.chat, result, self.narrowed)
            case _:
                await self.commit(transitions.append, events)

    def stream(self, stream: Stream, text: str) -> None:
        self.live.add(stream, text)

    async def take_steering(self) -> bool:
        before = len(self.events)
        if await in_database(steering.is_waiting, self.chat):
            await self.commit(transitions.take_steering)
        return len(self.events) > before

    async def chat_now(self) -> Chat:
        if chat := await in_database(queries.whole_chat, self.chat.id):
            return chat
        raise TurnLost

    async def decide(self, request: PermissionRequest) -> Verdict:
        verdict = verdict_for(request, await self.chat_now())
        if verdict.denying_rule:
            await in_database(audited.call_refused, self.chat, request, verdict.denying_rule)
        return verdict

    async def ask(self, request: PermissionRequest) -> PermissionAnswer:
        asked = (
            event.call for event in this_turn(self.events) if isinstance(event, PermissionRequest)
        )
        if request.call not in asked:
            await self.emit(request)
            await self.wait_for_the_answer()
        answers = (event for event in reversed(self.events) if isinstance(event, PermissionAnswer))
        return next(answer for answer in answers if answer.call == request.call)

    def who_gave(self, answer: PermissionAnswer, request: PermissionRequest) -> str:
        scope = "once" if answer.answer == "once" else f"for the {answer.answer}"
        return f"{self.chat.author.username}, {scope}"

    async def call_starts(self, request: PermissionRequest, by: str | PermissionAnswer) -> None:
        by = by if isinstance(by, str) else self.who_gave(by, request)
        try:
            self.started = await in_database(
                transitions.start_call, self.chat, self.opening.runner, request, by
            )
        except Error as error:
            raise ToolError(f"not run, since it must be audited. {not_saved(error)}") from error

    async def call_ended(self, result: ToolResult, changed: ChangedPaths | None) -> None:
        self.live.supersede()
        await self.commit(transitions.end_call, self.started, result, changed)

    async def commit(self, transition: Callable[..., CachedLog], *arguments: object) -> None:
        """Even a stop waits for the transition, or the turn would not know what its log holds."""
        done = asyncio.ensure_future(
            in_database(transition, self.chat.id, self.opening.runner, *arguments)
        )
        try:
            await asyncio.shield(done)
        finally:
            cached = await done
            self.events, self.live = cached.events, LiveText(self.chat.id, cached.seq)

    async def wait_for_the_answer(self) -> None:
        await self.watch.until_answered()
        await self.commit(transitions.take_answer)
