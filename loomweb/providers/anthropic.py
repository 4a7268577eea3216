"""Anthropic's Messages API."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from loomweb.providers.openai import check_listed
from loomweb.providers.protocol import (
    Abilities,
    Call,
    Finished,
    Message,
    Part,
    Reasoning,
    Request,
    Text,
)
from loomweb.providers.remembered import Remembered
from loomweb.providers.replies import Busy, EventReader, call_from, count, typed
from loomweb.providers.transport import Endpoint, Refused

HOSTED = "https://api.anthropic.com"
MODELS = "/v1/models?limit=1000"
HOSTED_CONTEXT = 200_000
UNKNOWN_CONTEXT = 32768
LONGEST_REPLY = 16384  # tokens
CACHED = {"cache_control": {"type": "ephemeral"}}
INPUT_COUNTERS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

Block = dict[str, Any]


def endpoint() -> Endpoint:
    key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
    return Endpoint(
        "The Anthropic server",
        (os.environ.get("ANTHROPIC_BASE_URL", "").strip() or HOSTED).rstrip("/"),
        if_down="Check the network and ANTHROPIC_BASE_URL.",
        if_denied="Check ANTHROPIC_API_KEY.",
        headers={"anthropic-version": "2023-06-01", **({"x-api-key": key} if key else {})},
        secret=key,
    )


class Anthropic:
    def __init__(self, model: str, context: int | None) -> None:
        self.name, self.model, self.context = f"anthropic:{model}", model, context
        self.endpoint = endpoint()
        self.longest_reply = LONGEST_REPLY
        self.known = Remembered(self.ask_abilities)

    async def abilities(self, fresh: bool = False) -> Abilities:
        if fresh:
            await check_listed(self.endpoint, MODELS, self.model)
        return await self.known.get(fresh)

    async def ask_abilities(self) -> Abilities:
        length = 0
        with suppress(Refused, Busy):
            facts = await self.endpoint.ask(f"/v1/models/{quote(self.model, safe='')}")
            length = count(facts.get("max_input_tokens"))
            self.longest_reply = min(count(facts.get("max_tokens")) or LONGEST_REPLY, LONGEST_REPLY)
        usual = HOSTED_CONTEXT if self.endpoint.url == HOSTED else UNKNOWN_CONTEXT
        return Abilities(self.context or length or usual)

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        context = (await self.abilities()).context
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        body = {
            "model": self.model,
            "max_tokens": min(self.longest_reply, context // 5),
            "system": [{"type": "text", "text": request.system, **CACHED}],
            "messages": wire(request.messages),
            "stream": True,
            **({"tools": tools} if tools else {}),
        }
        async with aclosing(self.endpoint.stream("/v1/messages", body, Reader)) as parts:
            async for part in parts:
                yield part


def wire(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Roles must alternate, and the last block marks the prefix to cache."""
    turns: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if blocks := blocks_of(message):
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    if turns:
        turns[-1]["content"][-1] |= CACHED
    return turns


def blocks_of(message: Message) -> list[Block]:
    if message.answers:
        return [{"type": "tool_result", "tool_use_id": message.answers.id, "content": message.text}]
    blocks = [dict(block) for block in message.signed_reasoning]
    if message.text.strip():
        blocks.append({"type": "text", "text": message.text})
    for call in message.calls:
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        )
    return blocks


class Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[object, tuple[Block, list[str]]] = {}  # each with its pieces, by index
        self.usage: dict[str, object] = {}

    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        match data.get("type"):
            case "message_start":
                self.take_usage(data["message"].get("usage"))
            case "content_block_start":
                block = dict(typed(data["content_block"], dict))
                block |= {key: typed(block[key], str) for key in ("id", "name") if key in block}
                self.blocks[data["index"]] = block, []
                return [Text(typed(block["text"], str))] if block.get("text") else ()
            case "content_block_delta":
                return self.take_delta(data["delta"], data["index"])
            case "message_delta":
                self.take_usage(data.get("usage"))
                reason = data["delta"].get("stop_reason")
                self.cut_off |= reason in ("max_tokens", "model_context_window_exceeded")
            case "message_stop":
                self.finished = True
        return ()

    def take_delta(self, delta: dict[str, Any], index: object) -> Sequence[Part]:
        match delta.get("type"):
            case "text_delta":
                return [Text(typed(delta["text"], str))]
            case "thinking_delta":
                self.blocks[index][1].append(thought := typed(delta["thinking"], str))
                return [Reasoning(thought)]
            case "signature_delta":
                self.blocks[index][0]["signature"] = typed(delta["signature"], str)
            case "input_json_delta":
                self.blocks[index][1].append(typed(delta["partial_json"], str))
        return ()

    def take_usage(self, usage: object) -> None:
        self.usage |= {key: value for key, value in typed(usage, dict).items() if value is not None}
        self.input_tokens = sum(count(self.usage.get(counter)) for counter in INPUT_COUNTERS)
        self.output_tokens = count(self.usage.get("output_tokens"))

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            call_from(
                block.get("id", ""), block.get("name", ""), "".join(pieces) or block.get("input")
            )
            for block, pieces in self.blocks.values()
            if block.get("type") == "tool_use"
        )

    def finish(self) -> Finished:
        signed = [
            block | {"thinking": "".join(pieces)} if block.get("signature") else block
            for block, pieces in self.blocks.values()
            if block.get("signature") or block.get("type") == "redacted_thinking"
        ]
        return replace(super().finish(), signed_reasoning=tuple(signed))
