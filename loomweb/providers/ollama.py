"""Ollama's own API."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Any

from loomweb.providers.completions import function_tools
from loomweb.providers.credentials import Credentials, server_credentials
from loomweb.providers.demands import Demand, Demands, Plan
from loomweb.providers.protocol import Abilities, Call, Message, Part, Reasoning, Request, Text
from loomweb.providers.remembered import Remembered
from loomweb.providers.replies import Busy, ReplyReader, call_from, count, typed
from loomweb.providers.shaping import Fields, alternating
from loomweb.providers.transport import Endpoint, Refused

# Ollama sets memory aside for the whole window, and a model's own length can be eight times this.
USUAL_CONTEXT = 32768
UNKNOWN_CONTEXT = 8192
NO_LEVELS = Demand(r"think value|field .*think", lasts=True)  # it thinks, or it does not


def address(host: str) -> str:
    """OLLAMA_HOST often has no scheme or port."""
    scheme, _, rest = host.strip().strip("\"'").rpartition("://")
    place, slash, path = rest.partition("/")
    if place.count(":") > 1 and not place.startswith("["):
        place = f"[{place}]"
    name, port = re.fullmatch(r"(.*?)(:\d+)?", place, re.S).groups("")  # type: ignore[union-attr]
    name = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(name, name)
    port = port or ("" if scheme else ":11434")
    return f"{scheme or 'http'}://{name}{port}{slash}{path}".rstrip("/")


def endpoint(credentials: Credentials, model: str = "NAME") -> Endpoint:
    key = credentials.key
    return Endpoint(
        "Ollama",
        address(credentials.url),
        if_down="Start it with `ollama serve`, set OLLAMA_HOST, or choose another model.",
        if_unknown=f"Run `ollama pull {model}`, or choose another model.",
        if_denied="Check OLLAMA_API_KEY, or for a cloud model run `ollama signin`.",
        if_failing="Ollama's log has the cause, which is often too little memory: send again, "
        "lower LOOMWEB_CONTEXT, or choose a smaller model.",
        headers={"Authorization": f"Bearer {key}"} if key else {},
        secret=key,
    )


async def chat_models(server: Endpoint) -> list[dict[str, Any]]:
    """Newest first."""
    listed = (await server.ask("/api/tags")).get("models")
    models = [m for m in listed if isinstance(m, dict)] if isinstance(listed, list) else []
    return [model for model in models if can_chat(model)]


def can_chat(facts: dict[str, Any]) -> bool:
    if isinstance(capabilities := facts.get("capabilities"), list):
        return "completion" in capabilities
    return "embed" not in str(facts.get("name"))


async def installed(server: Endpoint) -> dict[str, int]:
    """Each chat model's size in bytes, by name."""
    sizes = {str(model.get("name")): model.get("size") for model in await chat_models(server)}
    return {name: size if isinstance(size, int) else 0 for name, size in sizes.items()}


async def default_model() -> str | None:
    """The newest that takes tools, or else that chats. Nobody's code goes to a cloud unasked."""
    server, talkers = endpoint(server_credentials("ollama")), []
    for facts in await chat_models(server):
        name = str(facts.get("name"))
        if "capabilities" not in facts:  # an older Ollama tells them only here
            with suppress(Refused, Busy):
                facts = await server.ask("/api/show", {"model": name}) | facts
        if facts.get("remote_host") or name.endswith((":cloud", "-cloud")) or not can_chat(facts):
            continue
        if "tools" in str(facts.get("capabilities")):
            return name
        talkers.append(name)
    return next(iter(talkers), None)


class Ollama:
    def __init__(self, model: str, context: int | None, server: Endpoint | None = None) -> None:
        self.name, self.model, self.context = f"ollama:{model}", model, context
        self.endpoint = server or endpoint(server_credentials("ollama"), model)
        self.thinks = False
        self.known = Remembered(self.ask_abilities)
        self.demands = Demands(NO_LEVELS)

    async def abilities(self, fresh: bool = False) -> Abilities:
        return await self.known.get(fresh)

    async def ask_abilities(self) -> Abilities:
        shown: dict[str, Any] = {}
        try:
            shown = await self.endpoint.ask("/api/show", {"model": self.model})
        except Refused as refusal:
            if "model" in refusal.words or refusal.status == 401:  # else a proxy lacks the route
                raise
        length, capabilities = 0, shown.get("capabilities")
        with suppress(AttributeError):
            facts = shown.get("model_info", {}).items()
            length = max((count(v) for k, v in facts if k.endswith(".context_length")), default=0)
        own = re.search(r"^num_ctx\s+(\d{4,8})", str(shown.get("parameters")), re.M)
        usual = length if shown.get("remote_host") else USUAL_CONTEXT  # a cloud has the memory
        context = self.context or (int(own[1]) if own else usual if length else UNKNOWN_CONTEXT)
        can = capabilities if isinstance(capabilities, list) else ["tools"]
        self.thinks = "thinking" in can
        sees = "vision" in can if isinstance(capabilities, list) else None
        return Abilities(min(context, length or context), "tools" in can, self.endpoint.url, sees)

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        plan = partial(self.plan, (await self.abilities()).context)
        async with aclosing(self.demands.stream(self.endpoint, request, plan)) as parts:
            async for part in parts:
                yield part

    def plan(self, context: int, request: Request, met: set[Demand]) -> Plan:
        body = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": request.system},
                *map(wire, alternating(request.messages)),
            ],
            "stream": True,
            "options": {"num_ctx": context},
            # Or Ollama cuts a long prompt in silence.
            "truncate": False,
            "shift": False,
            **function_tools(request.tools),
        }
        if self.thinks:
            is_a_level = request.effort not in ("", "off") and NO_LEVELS not in met
            body["think"] = request.effort if is_a_level else request.effort != "off"
        return Plan("/api/chat", body, Reader)


def wire(message: Message) -> dict[str, object]:
    fields: dict[str, object] = {"role": message.role, "content": message.text}
    for carried in message.signed_reasoning:
        fields |= carried
    if message.pictures:
        fields["images"] = [picture.base64 for picture in message.pictures]
    if message.calls:
        fields["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.answers:
        fields |= {"tool_name": message.answers.name, "tool_call_id": message.answers.id}
    return fields


class Reader(ReplyReader):
    def __init__(self) -> None:
        super().__init__()
        self.whole: list[Call] = []
        self.thoughts: list[str] = []

    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        message = data.get("message") or {}
        parts: list[Part] = []
        if thought := message.get("thinking"):
            self.thoughts.append(typed(thought, str))
            parts.append(Reasoning(thought))
        if text := message.get("content"):
            parts.append(Text(typed(text, str)))
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"].get("name"), call["function"].get("arguments")
            self.counted(str(arguments))
            self.whole.append(call_from(typed(call.get("id"), str), typed(name, str), arguments))
        if data.get("done") is True:
            self.finished, self.cut_off = True, data.get("done_reason") == "length"
            self.input_tokens = count(data.get("prompt_eval_count"))
            self.output_tokens = count(data.get("eval_count"))
        return parts

    def calls(self) -> tuple[Call, ...]:
        return tuple(self.whole)

    def carried(self) -> tuple[Fields, ...]:
        return ({"thinking": "".join(self.thoughts)},) if self.thoughts else ()
