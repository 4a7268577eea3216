"""One request to the model: what it holds, and logging the reply."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from loomweb.agent.compaction import FULL, RECENT, compact, undercount
from loomweb.agent.events import AssistantMessage, Event, Notice, Usage
from loomweb.agent.history import Signed, message_tokens, messages_from, request_tokens
from loomweb.agent.host import Host
from loomweb.agent.progress import logged_calls
from loomweb.agent.toolbox import Tools
from loomweb.instructions.approved import Instructions
from loomweb.instructions.prompt import prompt_parts, system_prompt
from loomweb.instructions.text import tokens
from loomweb.providers.protocol import (
    ContextOverflow,
    Finished,
    Model,
    ModelError,
    Reasoning,
    Request,
    Retrying,
    Text,
)

TOO_LONG = "Send less, start again with /clear, or give the model a larger LOOMWEB_CONTEXT."


class Outdated(Exception):
    """An approval ended while a request waited to be tried again."""


def request_for(
    events: Sequence[Event], instructions: Instructions, tools: Tools, context: int, signed: Signed
) -> Request:
    messages = messages_from(events, instructions.approved, signed)
    schemas = tuple(tool.schema for tool in tools.values())
    return Request(system_prompt(instructions, context), tuple(messages), schemas)


def described(
    events: Sequence[Event], instructions: Instructions, tools: Tools, context: int
) -> str:
    """All that the next request will hold, part by part."""
    request = request_for(events, instructions, tools, context, {})
    parts = [
        (f"system: {name}", text) for name, text in prompt_parts(instructions, context).items()
    ]
    parts += [("tools", "\n".join(json.dumps(vars(tool)) for tool in request.tools))] * bool(tools)
    totals = [f"{name}: ~{tokens(text):,} tok" for name, text in parts]
    history = sum(map(message_tokens, request.messages))
    totals.append(f"history: {len(request.messages)} message(s), ~{history:,} tok")
    for message in request.messages:
        calls = [f"{call.name}({json.dumps(call.arguments)})" for call in message.calls]
        parts.append((message.role, "\n".join(filter(None, [message.text, *calls]))))
    head = f"The next request holds ~{request_tokens(request):,} of {context:,} tokens."
    return "\n\n".join(
        ["\n".join([head, *totals]), *(f"── {name} ──\n{text}" for name, text in parts)]
    )


@dataclass
class Asking:
    host: Host
    model: Model
    context: int
    may_compact: bool = True  # not again in a turn where it has failed
    signed: dict[str, Any] = field(default_factory=dict)
    instructions: Instructions | None = None  # those of the last request

    async def reply(self, tools: Tools) -> Finished:
        request = await self.request(tools)
        size = request_tokens(request) * undercount(self.host.events)
        if size > self.context * FULL and self.may_compact and await self.compacted():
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
            return await self.stream(request)
        except Outdated:
            return await self.send(await self.request(tools), tools)

    async def request(self, tools: Tools) -> Request:
        instructions = await self.host.instructions()
        if instructions is not self.instructions:  # a signature covers all that came before it
            self.signed, self.instructions = {}, instructions
        return request_for(self.host.events, instructions, tools, self.context, self.signed)

    async def compacted(self, recent: float = RECENT) -> bool:
        self.signed.clear()
        self.may_compact = await compact(self.host, self.model, recent)
        return self.may_compact

    async def stream(self, request: Request) -> Finished:
        host, text, reasoning = self.host, list[str](), list[str]()

        def said(partial: bool) -> list[Event]:
            message = AssistantMessage(
                text="".join(text), reasoning="".join(reasoning), partial=partial
            )
            return [message] if text or reasoning else []

        try:
            async with aclosing(self.model.stream(request)) as parts:
                async for part in parts:
                    if isinstance(part, Text):
                        text.append(part.text)
                        host.stream("text", part.text)
                    elif isinstance(part, Reasoning):
                        reasoning.append(part.text)
                        host.stream("reasoning", part.text)
                    elif isinstance(part, Retrying):
                        await self.wait_to_retry(part)
                    else:
                        finished = part
        except BaseException:  # a stop too keeps the text so far
            await host.emit(*said(partial=True))
            raise
        calls = logged_calls(finished.calls, host.events)
        if calls:
            self.signed[calls[0].call] = finished.signed_reasoning
        estimate = request_tokens(request)
        used = finished.input_tokens or estimate
        usage = Usage(
            tokens=used + (finished.output_tokens or tokens("".join(text))),
            context=self.context,
            undercount=round(min(max(used / estimate, 1), 3), 2),
        )
        await host.emit(*said(partial=finished.cut_off), *calls, usage)
        return finished

    async def wait_to_retry(self, retrying: Retrying) -> None:
        text = f"{retrying.cause.rstrip('.')}. Trying again in {max(retrying.seconds, 1):.0f} s."
        await self.host.emit(Notice(text=text, kind="retry"))
        await asyncio.sleep(retrying.seconds)
        if await self.host.instructions() is not self.instructions:
            raise Outdated
