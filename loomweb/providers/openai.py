"""The OpenAI-compatible API, as OpenAI, llama.cpp, vLLM, Ollama and others speak it."""

import json
import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from loomweb.providers.protocol import (
    Abilities,
    Call,
    Message,
    ModelError,
    Part,
    Reasoning,
    Request,
    Text,
    ToolSchema,
)
from loomweb.providers.remembered import Remembered
from loomweb.providers.replies import Busy, EventReader, call_from, count, typed
from loomweb.providers.transport import Endpoint, Refused

HOSTED = "https://api.openai.com/v1"
HOSTED_CONTEXT = 128_000
UNKNOWN_CONTEXT = 32768


def endpoint() -> Endpoint:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    return Endpoint(
        "The OpenAI-compatible server",
        (os.environ.get("OPENAI_BASE_URL", "").strip() or HOSTED).rstrip("/"),
        if_down="Start it, or check OPENAI_BASE_URL.",
        if_denied="Check OPENAI_API_KEY.",
        headers={"Authorization": f"Bearer {key}"} if key else {},
        secret=key,
    )


async def listed(server: Endpoint, path: str = "/models") -> dict[str, dict[str, Any]]:
    models = (await server.ask(path)).get("data")
    entries = models if isinstance(models, list) else []
    return {str(entry.get("id")): entry for entry in entries if isinstance(entry, dict)}


async def check_listed(server: Endpoint, path: str, model: str) -> None:
    """A server need not list its models, and one that has a single model ignores the name."""
    try:
        names = list(await listed(server, path))
    except Refused as refusal:
        if refusal.status == httpx.codes.UNAUTHORIZED:
            raise
        return
    if len(names) > 1 and not any(name.startswith(model.removesuffix("-latest")) for name in names):
        raise ModelError(f"{server.where} does not list {model}. {server.if_unknown}")


class OpenAI:
    def __init__(self, model: str, context: int | None, server: Endpoint | None = None) -> None:
        self.name, self.model, self.context = f"openai:{model}", model, context
        self.endpoint = server or endpoint()
        self.known = Remembered(self.ask_abilities)

    async def abilities(self, fresh: bool = False) -> Abilities:
        if fresh:
            await check_listed(self.endpoint, "/models", self.model)
        return await self.known.get(fresh)

    async def ask_abilities(self) -> Abilities:
        if self.endpoint.url == HOSTED:
            return Abilities(self.context or HOSTED_CONTEXT)
        length, tools = 0, True
        with suppress(Refused, Busy, AttributeError):  # only llama.cpp has this page
            root = replace(self.endpoint, url=self.endpoint.url.removesuffix("/v1"))
            props = await root.ask("/props")
            length = count(props.get("default_generation_settings", {}).get("n_ctx"))
            tools = props.get("chat_template_caps", {}).get("supports_tools") is not False
        if not (length or self.context):
            with suppress(Refused, Busy):
                entry = (await listed(self.endpoint)).get(self.model, {})
                keys = ("max_model_len", "context_length", "context_window", "max_context_length")
                length = max(count(entry.get(key)) for key in keys)
        context = self.context or length or UNKNOWN_CONTEXT
        return Abilities(min(context, length or context), tools)

    def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        body = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": request.system},
                *map(wire, request.messages),
            ],
            "stream": True,
            "stream_options": {"include_usage": True},
            **function_tools(request.tools),
        }
        return self.endpoint.stream("/chat/completions", body, Reader)


def function_tools(tools: Sequence[ToolSchema]) -> dict[str, object]:
    return {"tools": [{"type": "function", "function": vars(t)} for t in tools]} if tools else {}


def wire(message: Message) -> dict[str, object]:
    fields: dict[str, object] = {"role": message.role, "content": message.text}
    if message.calls:
        fields["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in message.calls
        ]
    if message.answers:
        fields["tool_call_id"] = message.answers.id
    return fields


@dataclass
class Fragments:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self.started: list[Fragments] = []
        self.by_index: dict[object, Fragments] = {}

    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        if usage := data.get("usage"):
            self.input_tokens = count(usage.get("prompt_tokens"))
            self.output_tokens = count(usage.get("completion_tokens"))
        if not data.get("choices"):
            return ()
        choice = data["choices"][0]
        parts: list[Part] = []
        delta = choice.get("delta") or {}
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):
            parts.append(Reasoning(typed(thought, str)))
        if text := delta.get("content") or delta.get("refusal"):
            parts.append(Text(typed(text, str)))
        for fragment in delta.get("tool_calls") or ():
            self.take_fragment(fragment)
        if reason := choice.get("finish_reason"):
            if reason in ("error", "content_filter"):
                raise ModelError(f"The model server ended the reply early: {reason}.")
            self.finished, self.cut_off = True, reason == "length"
        return parts

    def take_fragment(self, fragment: dict[str, Any]) -> None:
        index, id = fragment.get("index"), typed(fragment.get("id"), str)
        function = fragment.get("function") or {}
        name, arguments = typed(function.get("name"), str), function.get("arguments")
        call = self.by_index.get(index)
        # Some servers give every call index 0, or none.
        if (
            call is None
            or (id and call.id and id != call.id)
            or (name and call.name and not (id or call.id))
        ):
            call = self.by_index[index] = Fragments(id)
            self.started.append(call)
        call.id, call.name = call.id or id, call.name or name
        call.arguments.append(
            json.dumps(arguments) if isinstance(arguments, dict) else typed(arguments, str)
        )

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            call_from(call.id, call.name, "".join(call.arguments)) for call in self.started
        )
