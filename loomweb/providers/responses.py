"""OpenAI's Responses API. Nothing is stored there, so each request brings its reasoning along."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from loomweb.providers.completions import KIND, effort_word
from loomweb.providers.demands import Demand, Plan
from loomweb.providers.protocol import Call, Message, Part, Reasoning, Request, Text
from loomweb.providers.replies import EventReader, call_from, count, typed
from loomweb.providers.shaping import Fields, alternating, call_slot, in_order, text_slot

NO_ENCRYPTION = Demand(r"encrypted content is not supported|['\"`]include['\"`]", lasts=True)
NO_SUMMARY = Demand(r"reasoning.summar", lasts=True)  # OpenAI gives them to verified accounts
DEMANDS = (NO_ENCRYPTION, NO_SUMMARY)


def plan(model: str, request: Request, met: set[Demand]) -> Plan:
    body: dict[str, object] = {
        "model": model,
        "instructions": request.system,
        "input": [item for message in alternating(request.messages) for item in items_of(message)],
        "stream": True,
        "store": False,
    }
    if NO_ENCRYPTION not in met:
        body["include"] = ["reasoning.encrypted_content"]
    if request.tools:
        # Strict is the default here, and would make every optional parameter a required one.
        body["tools"] = [{"type": "function", **vars(t), "strict": False} for t in request.tools]
    if request.effort:
        summary = {} if NO_SUMMARY in met or request.effort == "off" else {"summary": "auto"}
        body["reasoning"] = {"effort": effort_word(request.effort), **summary}
    return Plan("/responses", body, Reader)


def items_of(message: Message) -> Iterator[Fields]:
    if message.answers:
        yield {
            "type": "function_call_output",
            "call_id": message.answers.id,
            "output": message.text,
        }
    elif message.pictures:
        shown = [
            {"type": "input_image", "image_url": p.url, "detail": "auto"} for p in message.pictures
        ]
        yield {"role": "user", "content": [*shown, {"type": "input_text", "text": message.text}]}
    elif message.role == "user":
        yield {"role": "user", "content": message.text}
    else:
        ours = tuple(entry for entry in message.signed_reasoning if entry.get("type") != KIND)
        for piece, fields in in_order(replace(message, signed_reasoning=ours)):
            yield {**item_for(piece), **fields}


def item_for(piece: str | Call | None) -> Fields:
    if isinstance(piece, Call):
        arguments = json.dumps(piece.arguments)
        return {
            "type": "function_call",
            "call_id": piece.id,
            "name": piece.name,
            "arguments": arguments,
        }
    if piece is None:
        return {}
    content = [{"type": "output_text", "text": piece, "annotations": []}]
    return {"type": "message", "role": "assistant", "content": content}


@dataclass
class Item:
    fields: dict[str, Any] = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)  # of its text or arguments, as streamed

    def only(self, *names: str) -> dict[str, Any]:
        return {name: self.fields[name] for name in names if self.fields.get(name) is not None}


class Reader(EventReader):
    def __init__(self) -> None:
        super().__init__()
        self.items: dict[object, Item] = {}  # by id, in the order in which they began
        self.ids: dict[object, object] = {}  # by index
        self.has_thought = False

    def take(self, data: dict[str, Any]) -> Sequence[Part]:
        match typed(data.get("type"), str).removeprefix("response."):
            case "output_text.delta":
                self.item_of(data).pieces.append(text := typed(data["delta"], str))
                return [Text(text)] if text else ()
            case "function_call_arguments.delta":
                self.item_of(data).pieces.append(self.counted(typed(data["delta"], str)))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.has_thought = True
                return [Reasoning(typed(data["delta"], str))]
            case "reasoning_summary_part.added" if self.has_thought:
                return [Reasoning("\n\n")]
            case "output_item.added":
                self.item_of(data).fields |= data["item"]
            case "output_item.done":
                return self.take_whole(self.item_of(data), data["item"])
            case "completed" | "incomplete" | "failed" as ending:
                return self.take_end(ending, data["response"])
            case "error":
                return self.take_error({"error": data})
        return ()

    def item_of(self, data: dict[str, Any]) -> Item:
        """Some servers give no index, and some give an item a new id in every event."""
        id = data.get("item_id") or data.get("item", {}).get("id")
        index = data.get("output_index")
        if index is not None and id not in self.items:
            is_new = data["type"].endswith("output_item.added") or index not in self.ids
            id = self.ids[index] = (id or index) if is_new else self.ids[index]
        return self.items.setdefault(id, Item())

    def take_whole(self, item: Item, whole: dict[str, Any]) -> Sequence[Part]:
        item.fields |= whole
        if not item.pieces:
            self.counted(str(whole.get("arguments", "")))
        for name in ("call_id", "name"):
            typed(whole.get(name), str)
        if whole.get("type") != "message":
            return ()
        content = whole.get("content") or ()
        self.refusal = "".join(part.get("refusal") or "" for part in content) or self.refusal
        if item.pieces or not (text := "".join(part.get("text") or "" for part in content)):
            return ()
        item.pieces.append(text)
        return [Text(text)]

    def take_end(self, ending: str, response: dict[str, Any]) -> Sequence[Part]:
        if ending == "failed":
            return self.take_error({"error": response.get("error") or "it gave no reason"})
        self.finished = True
        if ending == "incomplete" or response.get("status") == "incomplete":
            if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
                self.refusal = "the service's content filter stopped the reply"
            else:
                self.cut_off = True
        usage = response.get("usage") or {}
        self.input_tokens = count(usage.get("input_tokens"))
        self.output_tokens = count(usage.get("output_tokens"))
        self.cached_tokens = count((usage.get("input_tokens_details") or {}).get("cached_tokens"))
        if self.items:
            return ()
        # A server that did not stream has it all here.
        output = enumerate(response.get("output") or ())
        return [
            p
            for n, whole in output
            for p in self.take_whole(self.items.setdefault(n, Item()), whole)
        ]

    def calls(self) -> tuple[Call, ...]:
        return tuple(
            call_from(
                str(item.fields.get("call_id") or ""),
                str(item.fields.get("name") or ""),
                item.fields.get("arguments") or "".join(item.pieces),
            )
            for item in self.items.values()
            if item.fields.get("type") == "function_call"
        )

    def carried(self) -> tuple[Fields, ...]:
        items = self.items.values()
        # By its id alone a server that stores nothing cannot find reasoning, and refuses it.
        is_whole = all(
            item.only("encrypted_content") or item.fields.get("content")
            for item in items
            if item.fields.get("type") == "reasoning"
        )
        ids = ("id", "status") if is_whole else ()
        entries: list[Fields] = []
        for item in items:
            match item.fields.get("type", "message"):
                case "reasoning" if is_whole:
                    entries.append(
                        item.only("type", "id", "summary", "content", "encrypted_content")
                    )
                case "message":
                    entries.append(text_slot(sum(map(len, item.pieces)), item.only(*ids, "phase")))
                case "function_call":
                    entries.append(call_slot(item.only(*ids)))
        is_needed = any("slot" not in entry or "phase" in entry["fields"] for entry in entries)
        return tuple(entries) if is_needed else ()
