"""Anthropic's Messages API."""

import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Any
from urllib.parse import quote

from loomweb.providers.context_sizes import tabled_context
from loomweb.providers.credentials import Credentials, server_credentials
from loomweb.providers.demands import Demand, Demands, Plan
from loomweb.providers.openai import check_listed
from loomweb.providers.protocol import (
    PICTURE_TOKENS,
    Abilities,
    Call,
    Message,
    Part,
    Picture,
    Reasoning,
    Request,
    Text,
)
from loomweb.providers.remembered import Remembered
from loomweb.providers.replies import Busy, EventReader, call_from, count, typed
from loomweb.providers.shaping import Fields, call_slot, in_order, text_slot
from loomweb.providers.sight import known_to_see
from loomweb.providers.transport import Endpoint, Refused

HOSTED = "https://api.anthropic.com"
MODELS = "/v1/models?limit=1000"
UNKNOWN_CONTEXT = 32768
USUAL_REPLY = 32000  # tokens, where the server does not say what the model can write
SHORT_REPLY = 4096  # every model can write this
THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 24576}
BUDGETED_THINKING = Demand(r"adaptive|output_config|effort parameter", lasts=True)
SHORT_REPLIES = Demand(r"max_tokens: \d+ >|range of max_tokens", lasts=True)
CACHED = {"cache_control": {"type": "ephemeral"}}
INPUT_COUNTERS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")

Block = dict[str, Any]


def endpoint(credentials: Credentials) -> Endpoint:
    key, token = credentials.key, credentials.token
    headers = {"anthropic-version": "2023-06-01"}
    if key:
        headers["x-api-key"] = key
    if token:
        headers["Authorization"] = f"Bearer {token}"
    return Endpoint(
        "The Anthropic server",
        (credentials.url or HOSTED).rstrip("/"),
        if_down="Check the network and ANTHROPIC_BASE_URL.",
        if_denied=f"Check {'ANTHROPIC_AUTH_TOKEN' if token else 'ANTHROPIC_API_KEY'}.",
        headers=headers,
        secret=f"{key} {token}",
    )


class Anthropic:
    def __init__(self, model: str, context: int | None, server: Endpoint | None = None) -> None:
        self.name, self.model, self.context = f"anthropic:{model}", model, context
        self.endpoint = server or endpoint(server_credentials("anthropic"))
        self.longest_reply = USUAL_REPLY
        self.window = 0  # as the server reports it, whatever LOOMWEB_CONTEXT says
        self.demands = Demands(BUDGETED_THINKING, SHORT_REPLIES)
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
            self.longest_reply = count(facts.get("max_tokens")) or USUAL_REPLY
        url = self.endpoint.url
        context = self.context or length or await tabled_context(self.model, url) or UNKNOWN_CONTEXT
        self.window = length
        return Abilities(context, server=url, sees=known_to_see(self.model))

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        context = (await self.abilities()).context
        plan = partial(self.plan, max(context, self.window))
        async with aclosing(self.demands.stream(self.endpoint, request, plan)) as parts:
            async for part in parts:
                yield part

    def plan(self, context: int, request: Request, met: set[Demand]) -> Plan:
        body: dict[str, object] = {
            "model": self.model,
            "system": [{"type": "text", "text": request.system, **CACHED}],
            "messages": wire(request.messages),
            "stream": True,
        }
        if request.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in request.tools
            ]
        # Some models refuse a request whose input and longest reply together pass the context.
        encoded = sum(len(p.content) * 4 // 3 for m in request.messages for p in m.pictures)
        pictures = sum(len(message.pictures) for message in request.messages) * PICTURE_TOKENS
        room = max(context - (len(json.dumps(body)) - encoded) // 3 - pictures, context // 5)
        longest = min(SHORT_REPLY if SHORT_REPLIES in met else self.longest_reply, room)
        body |= {"max_tokens": longest, **thinking(request.effort, longest, met)}
        return Plan("/v1/messages", body, Reader)


def thinking(effort: str, longest_reply: int, met: set[Demand]) -> dict[str, object]:
    if effort in ("", "off"):
        return {"thinking": {"type": "disabled"}} if effort else {}
    if BUDGETED_THINKING in met:
        budget = min(THINKING_BUDGETS[effort], longest_reply * 3 // 4)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    return {
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": effort},
    }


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
    images = list(map(image_block, message.pictures))
    if message.answers:
        content = [{"type": "text", "text": message.text}, *images] if images else message.text
        return [{"type": "tool_result", "tool_use_id": message.answers.id, "content": content}]
    return [*images, *(block_for(piece, fields) for piece, fields in in_order(message))]


def image_block(picture: Picture) -> Block:
    source = {"type": "base64", "media_type": picture.media_type, "data": picture.base64}
    return {"type": "image", "source": source}


def block_for(piece: str | Call | None, fields: Fields) -> Block:
    if isinstance(piece, Call):
        return {"type": "tool_use", "id": piece.id, "name": piece.name, "input": piece.arguments}
    return dict(fields) if piece is None else {"type": "text", "text": piece}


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
                text, thought = (typed(block.get(key), str) for key in ("text", "thinking"))
                self.blocks[data["index"]] = block, [text or thought]
                return [Text(text)] if text else [Reasoning(thought)] if thought else ()
            case "content_block_delta":
                return self.take_delta(data["delta"], data["index"])
            case "message_delta":
                self.take_usage(data.get("usage"))
                reason = data["delta"].get("stop_reason")
                self.cut_off |= reason in ("max_tokens", "model_context_window_exceeded")
                if reason == "refusal":
                    details = data["delta"].get("stop_details") or {}
                    why = details.get("explanation") or details.get("category")
                    self.refusal = typed(why, str) or "the server gave no reason"
            case "message_stop":
                self.finished = True
        return ()

    def take_delta(self, delta: dict[str, Any], index: object) -> Sequence[Part]:
        match delta.get("type"):
            case "text_delta":
                _, pieces = self.blocks.setdefault(index, ({"type": "text"}, []))
                pieces.append(text := typed(delta["text"], str))
                return [Text(text)]
            case "thinking_delta":
                self.blocks[index][1].append(thought := typed(delta["thinking"], str))
                return [Reasoning(thought)]
            case "signature_delta":
                self.blocks[index][0]["signature"] = typed(delta["signature"], str)
            case "input_json_delta":
                self.blocks[index][1].append(self.counted(typed(delta["partial_json"], str)))
        return ()

    def take_usage(self, usage: object) -> None:
        self.usage |= {key: value for key, value in typed(usage, dict).items() if value is not None}
        self.input_tokens = sum(count(self.usage.get(counter)) for counter in INPUT_COUNTERS)
        self.cached_tokens = count(self.usage.get("cache_read_input_tokens"))
        self.cache_written_tokens = count(self.usage.get("cache_creation_input_tokens"))
        self.output_tokens = count(self.usage.get("output_tokens"))

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            call_from(
                block.get("id", ""), block.get("name", ""), "".join(pieces) or block.get("input")
            )
            for block, pieces in self.blocks.values()
            if block.get("type") == "tool_use"
        )

    def carried(self) -> tuple[Fields, ...]:
        entries: list[Fields] = []
        for block, pieces in self.blocks.values():
            match block.get("type"):
                case "thinking":
                    entries.append(block | {"thinking": "".join(pieces)})
                case "redacted_thinking":
                    entries.append(block)
                case "text":
                    entries.append(text_slot(sum(map(len, pieces)), {}))
                case "tool_use":
                    entries.append(call_slot({}))
        # After the last thinking block the order is free: text goes back first, and then calls.
        while entries and "slot" in entries[-1]:
            entries.pop()
        return tuple(entries)
