"""One request to the model: making it fit, and logging the reply."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from datetime import date

from loomweb.agent.attachments.store import Store
from loomweb.agent.context.attached import with_pictures
from loomweb.agent.context.carrying import basis_of, can_be_logged, with_carried
from loomweb.agent.context.compaction import FULL, RECENT, compact, undercount
from loomweb.agent.context.history import request_tokens
from loomweb.agent.context.requests import (
    described as described,  # commands elsewhere import it here
)
from loomweb.agent.context.requests import request_for
from loomweb.agent.events import AssistantMessage, Carried, Event, Notice, Usage
from loomweb.agent.host import Host
from loomweb.agent.mcp.menu import Menu, menu_of
from loomweb.agent.progress import logged_calls
from loomweb.agent.repairs.holding import Holder
from loomweb.agent.toolbox import Tools
from loomweb.agent.waiting import Outdated, wait_to_retry
from loomweb.base.text import tokens
from loomweb.instructions.approved import Instructions
from loomweb.providers.demands import is_about_pictures
from loomweb.providers.protocol import (
    LONGEST_REPLY,
    Abilities,
    ContextOverflow,
    Finished,
    Model,
    ModelError,
    Overlong,
    Reasoning,
    Request,
    Retrying,
    Text,
)
from loomweb.providers.transport import Refused

TOO_LONG = "Send less, start again with /clear, or give the model a larger LOOMWEB_CONTEXT."


def has_pictures(request: Request) -> bool:
    return any(message.pictures for message in request.messages)


@dataclass
class Asking:
    host: Host
    model: Model
    abilities: Abilities
    may_compact: bool = True  # not again in a turn where it has failed
    # A turn keeps its first date: a new prompt would cost it the reasoning so far.
    day: date = field(default_factory=date.today)
    unlogged: list[Carried] = field(default_factory=list)  # not JSON, so it lasts for this turn
    instructions: Instructions = field(init=False)  # those of the last request
    menu: Menu = field(default_factory=Menu)  # likewise

    @property
    def recipient(self) -> str:
        return f"{self.model.name} {self.abilities.server}"

    async def reply(self, tools: Tools) -> Finished:
        request = await self.request(tools)
        size = request_tokens(request) * undercount(self.host.events)
        if size > self.abilities.context * FULL and self.may_compact:
            await self.compacted()
            request = await self.request(tools)
        try:
            return await self.send(request, tools)
        except ContextOverflow as overflow:
            if not await self.compacted(recent=0):
                raise ModelError(f"{overflow} {TOO_LONG}") from overflow
        try:
            return await self.send(await self.request(tools), tools)
        except ContextOverflow as overflow:
            raise ModelError(f"{overflow} {TOO_LONG}") from overflow

    async def send(self, request: Request, tools: Tools) -> Finished:
        try:
            return await self.stream(request, {**tools, **self.menu.callable})
        except Outdated:
            return await self.send(await self.request(tools), tools)
        except Refused as refusal:
            # Or one picture would fail every later turn too.
            if not (has_pictures(request) and is_about_pictures(refusal)):
                raise
            self.abilities = replace(self.abilities, sees=False)
            await self.tell_of_blindness(refusal.words)
            return await self.send(await self.request(tools), tools)

    async def tell_of_blindness(self, servers_words: str = "") -> None:
        told = f"{self.model.name} is sent no pictures"
        if not any(type(e) is Notice and e.text.startswith(told) for e in self.host.events):
            why = f"its server refused one ({servers_words})" if servers_words else "it cannot see"
            text = f"{told}, since {why}. Choose another model with /model."
            await self.host.emit(Notice(text=text, kind="warning"))

    async def request(self, tools: Tools) -> Request:
        self.instructions = await self.host.instructions()
        events, context = self.host.events, self.abilities.context
        self.menu = await menu_of(self.host.mcp if tools else None, events, context)
        files = self.host.reach.attachments
        request = request_for(events, self.instructions, tools, context, self.day, self.menu, files)
        if files and has_pictures(request):
            sees = self.abilities.sees is not False
            request = await asyncio.to_thread(with_pictures, request, Store(files), context, sees)
            if not sees:
                await self.tell_of_blindness()
        request = with_carried(request, events, self.recipient, self.unlogged)
        return replace(request, effort=self.host.effort)

    async def compacted(self, recent: float = RECENT) -> bool:
        self.may_compact = await compact(self.host, self.model, recent)
        return self.may_compact

    async def stream(self, request: Request, tools: Tools) -> Finished:
        host, text, reasoning = self.host, list[str](), list[str]()
        holder, room = Holder(tools), LONGEST_REPLY

        def show(piece: str) -> None:
            if piece:
                text.append(piece)
                host.stream("text", piece)

        def said(partial: bool) -> list[Event]:
            message = AssistantMessage(
                text="".join(text), reasoning="".join(reasoning), partial=partial
            )
            return [message] if text or reasoning else []

        try:
            async with aclosing(self.model.stream(request)) as parts:
                async for part in parts:
                    if isinstance(part, Text | Reasoning) and (room := room - len(part.text)) < 0:
                        raise Overlong(f"Stopped: the reply passed {LONGEST_REPLY:,} characters.")
                    if isinstance(part, Text):
                        show(holder.take(part.text))
                    elif isinstance(part, Reasoning):
                        reasoning.append(part.text)
                        host.stream("reasoning", part.text)
                    elif isinstance(part, Retrying):
                        await wait_to_retry(host, part, self.instructions)
                    else:
                        finished = part
        except BaseException:  # a stop too keeps the text so far
            show(holder.release())
            await host.emit(*said(partial=True))
            raise
        if finished.refusal:  # what came before a refusal is not to be used
            await host.emit(self.usage(request, finished, ""))
            return replace(finished, calls=())
        written = [] if finished.calls or finished.cut_off else holder.calls()
        show(holder.release())
        finished = replace(finished, calls=finished.calls or tuple(written))
        calls = logged_calls(finished.calls, host.events, tools, from_text=bool(written))
        usage = self.usage(request, finished, "".join(text))
        await host.emit(*said(partial=finished.cut_off), *calls, usage)
        return finished

    def usage(self, request: Request, finished: Finished, text: str) -> Usage:
        estimate, carried = request_tokens(request), None
        used = finished.input_tokens or estimate
        is_whole = (text.strip() or finished.calls) and not (finished.cut_off or finished.refusal)
        if finished.signed_reasoning and is_whole:
            value = tuple(map(dict, finished.signed_reasoning))
            carried = Carried(basis=basis_of(request, self.recipient), value=value)
            if not can_be_logged(carried):
                self.unlogged.append(carried)
                carried = None
        return Usage(
            tokens=used + (finished.output_tokens or tokens(text)),
            context=self.abilities.context,
            undercount=round(min(max(used / estimate, 1), 3), 2),
            input=finished.input_tokens,
            output=finished.output_tokens,
            cached=finished.cached_tokens,
            carried=carried,
        )
