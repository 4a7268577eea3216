"""Chat completions, as most servers that call themselves OpenAI-compatible speak them."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from loomweb.providers.demands import Demand, Plan
from loomweb.providers.protocol import (
    Call,
    Message,
    ModelError,
    Part,
    Reasoning,
    Request,
    Text,
    ToolSchema,
)
from loomweb.providers.replies import EventReader, call_from, count, typed
from loomweb.providers.shaping import Fields, alternating

NO_STREAM_OPTIONS = Demand("stream_options|include_usage", lasts=True)
# The next three refusals come when another model made a call, or its reasoning no longer fits.
SOME_REASONING = Demand(r"reasoning_content.*(passed back|missing)|missing.*reasoning_content")
SOME_SIGNATURE = Demand(r"missing a thought.signature")
SHORT_IDS = Demand(r"tool.call.id.*length|tool_calls\S*id.*too long")
DEMANDS = (NO_STREAM_OPTIONS, SOME_REASONING, SOME_SIGNATURE, SHORT_IDS)

# Google's own word for a call that Gemini did not sign.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
REASONING_FIELDS = ("reasoning_content", "reasoning")
KIND = "completion"  # of what goes back: the same model may also answer in another protocol


def plan(model: str, request: Request, met: set[Demand]) -> Plan:
    body = {
        "model": model,
        "messages": [{"role": "system", "content": request.system}, *wire(request.messages, met)],
        "stream": True,
        **function_tools(request.tools),
    }
    if NO_STREAM_OPTIONS not in met:
        body["stream_options"] = {"include_usage": True}
    if request.effort:
        body["reasoning_effort"] = effort_word(request.effort)
    return Plan("/chat/completions", body, Reader)


def effort_word(effort: str) -> str:
    return "none" if effort == "off" else effort


def function_tools(tools: Sequence[ToolSchema]) -> dict[str, object]:
    return {"tools": [{"type": "function", "function": vars(t)} for t in tools]} if tools else {}


def wire(messages: Sequence[Message], met: set[Demand]) -> list[dict[str, Any]]:
    rows, ids = [], dict[str, str]()
    for message in alternating(messages):
        row: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.pictures:
            parts = [{"type": "image_url", "image_url": {"url": p.url}} for p in message.pictures]
            row["content"] = [*parts, {"type": "text", "text": message.text}]
        if message.role == "assistant":
            row |= reply_fields(message, met)
            ids = {
                c.id: s["id"] for c, s in zip(message.calls, row.get("tool_calls", ()), strict=True)
            }
        elif message.answers:
            row["tool_call_id"] = ids.get(message.answers.id, message.answers.id)
        rows.append(row)
    return rows


def reply_fields(reply: Message, met: set[Demand]) -> dict[str, Any]:
    carried = next((entry for entry in reply.signed_reasoning if entry.get("type") == KIND), {})
    fields = dict(carried.get("fields", {}))
    if thinking := fields.get("content"):
        fields["content"] = (
            [*thinking, {"type": "text", "text": reply.text}] if reply.text else thinking
        )
    if SOME_REASONING in met and not fields.get("reasoning_content"):
        fields["reasoning_content"] = " "  # some take an empty one for a missing one
    if reply.calls:
        extras = dict(enumerate(carried.get("calls", ())))
        calls = [call_fields(call, met) | extras.get(n, {}) for n, call in enumerate(reply.calls)]
        if SOME_SIGNATURE in met:
            calls[0].setdefault("extra_content", UNSIGNED)
        fields["tool_calls"] = calls
    return fields


def call_fields(call: Call, met: set[Demand]) -> dict[str, Any]:
    return {
        "id": hashlib.sha256(call.id.encode()).hexdigest()[:9] if SHORT_IDS in met else call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
    }


@dataclass
class Fragments:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)  # Gemini's signature


class Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self.started: list[Fragments] = []
        self.by_index: dict[object, Fragments] = {}
        self.thoughts: dict[str, list[str]] = {}  # by the field that they came in
        self.details: list[dict[str, Any]] = []
        self.extra: dict[str, Any] = {}

    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        if usage := data.get("usage") or (data.get("x_groq") or {}).get("usage"):
            self.input_tokens = count(usage.get("prompt_tokens"))
            self.output_tokens = count(usage.get("completion_tokens"))
            self.cached_tokens = count(
                (usage.get("prompt_tokens_details") or usage).get("cached_tokens")
            )
        if not data.get("choices"):
            return ()
        choice = data["choices"][0]
        parts = self.take_delta(choice.get("delta") or {})
        if reason := choice.get("finish_reason"):
            if reason in ("error", "insufficient_system_resource"):
                raise ModelError(f"The model server ended the reply early: {reason}.")
            if "content_filter" in reason:
                self.refusal = self.refusal or "the service's content filter stopped the reply"
            self.finished = True
            self.cut_off |= reason in ("length", "model_length")
        return parts

    def take_delta(self, delta: dict[str, Any]) -> list[Part]:
        parts: list[Part] = []
        content = delta.get("content")
        if len(delta) > 1 or not content:  # most deltas are a word of text and nothing else
            parts += self.take_reasoning(delta)
            self.refusal += typed(delta.get("refusal"), str)
            for fragment in delta.get("tool_calls") or ():
                self.take_fragment(fragment)
        if isinstance(content, list):
            for part in content:
                parts += self.take_content(part)
        elif content:
            parts.append(Text(typed(content, str)))
        return parts

    def take_reasoning(self, delta: dict[str, Any]) -> list[Part]:
        thought = ""
        for name in REASONING_FIELDS:
            if (piece := delta.get(name)) is not None:
                self.thoughts.setdefault(name, []).append(typed(piece, str))
                thought = thought or piece
        for detail in delta.get("reasoning_details") or ():
            self.take_detail(typed(detail, dict))
            thought = thought or typed(detail.get("text") or detail.get("summary"), str)
        if extra := delta.get("extra_content"):
            self.extra["extra_content"] = extra
        return [Reasoning(thought)] if thought else []

    def take_detail(self, detail: dict[str, Any]) -> None:
        """A text or a summary comes in pieces, which its signature ends. It goes back whole."""
        last = self.details[-1] if self.details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        is_same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if key and is_same and not last.get("signature"):
            joined = typed(last.get(key), str) + typed(detail.get(key), str)
            last |= {name: value for name, value in detail.items() if value} | {key: joined}
        else:
            self.details.append(dict(detail))

    def take_content(self, part: dict[str, Any]) -> list[Part]:
        if part.get("type") == "thinking":
            thought = "".join(piece.get("text", "") for piece in part["thinking"])
            self.thoughts.setdefault("content", []).append(thought)
            return [Reasoning(thought)] if thought else []
        return [Text(typed(part["text"], str))] if part.get("text") else []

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
        piece = json.dumps(arguments) if isinstance(arguments, dict) else typed(arguments, str)
        call.arguments.append(self.counted(piece))
        if extra := fragment.get("extra_content"):
            call.extra["extra_content"] = extra

    def take_error(self, data: dict[str, Any]) -> Sequence[Part]:
        """Groq checks a call itself, and hands back one that fails. It can still be repaired."""
        error = data["error"]
        if not (isinstance(error, dict) and (written := error.get("failed_generation"))):
            return super().take_error(data)
        self.finished = True
        with suppress(ValueError, TypeError, LookupError):
            call = json.loads(written)
            self.take_fragment(
                {
                    "index": "failed",
                    "function": {"name": call["name"], "arguments": call["arguments"]},
                }
            )
            return ()
        return [Text(typed(written, str))]

    def take_done(self) -> None:
        self.finished = True  # some servers give no finish reason

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            call_from(call.id, call.name, "".join(call.arguments)) for call in self.started
        )

    def carried(self) -> tuple[Fields, ...]:
        fields = self.extra | {name: "".join(pieces) for name, pieces in self.thoughts.items()}
        if "content" in fields:
            thinking = [{"type": "text", "text": fields["content"]}]
            fields["content"] = [{"type": "thinking", "thinking": thinking}]
        if self.details:
            fields["reasoning_details"] = self.details
        if not (fields or any(call.extra for call in self.started)):
            return ()
        # Reasoning may name a call by the server's own id, which the log need not have kept.
        has_ids = len({call.id for call in self.started if call.id}) == len(self.started)
        calls = [call.extra | ({"id": call.id} if has_ids else {}) for call in self.started]
        return ({"type": KIND, "fields": fields, "calls": calls},)
