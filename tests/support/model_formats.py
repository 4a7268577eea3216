"""A scripted reply as each kind of model server would stream it."""

import json
import re
import time
import uuid

LONGEST_PAUSE = 120


def words(text):
    return [word for word in re.split(r"(?<=\s)(?=\S)", text) if word]


def spoken(reply):
    """The reply's text word by word, at its own pace."""
    said = words(reply.text)
    for position, word in enumerate(said):
        if reply.pause and position == len(said) // 2:
            reply.pause.wait(LONGEST_PAUSE)
        if reply.interval:
            time.sleep(reply.interval)
        yield word
    if reply.pause and not said:
        reply.pause.wait(LONGEST_PAUSE)


def raw(reply):
    yield reply.raw[: len(reply.raw) // 2]
    if reply.pause:
        reply.pause.wait(LONGEST_PAUSE)
    yield reply.raw[len(reply.raw) // 2 :]


def halves(arguments):
    text = json.dumps(arguments)
    return text[: len(text) // 2], text[len(text) // 2 :]


def ollama(reply, input_tokens):
    def line(message, **fields):
        message = {"role": "assistant", "content": "", **message}
        return json.dumps({"message": message, "done": False, **fields}) + "\n"

    for word in words(reply.reasoning):
        yield line({"thinking": word})
    for word in spoken(reply):
        yield line({"content": word})
    for name, arguments in reply.calls:
        yield line({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
    yield line(
        {},
        done=True,
        done_reason="length" if reply.cut_off else "stop",
        prompt_eval_count=input_tokens,
        eval_count=len(words(reply.text)),
    )


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def openai_delta(finish_reason=None, **delta):
    return event({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def openai(reply, input_tokens):
    for word in words(reply.reasoning):
        yield openai_delta(reasoning_content=word)
    for word in spoken(reply):
        yield openai_delta(content=word)
    for index, (name, arguments) in enumerate(reply.calls):
        start, rest = halves(arguments)
        function = {"name": name, "arguments": start}
        yield openai_delta(
            tool_calls=[{"index": index, "id": uuid.uuid4().hex, "function": function}]
        )
        yield openai_delta(tool_calls=[{"index": index, "function": {"arguments": rest}}])
    yield openai_delta("length" if reply.cut_off else "tool_calls" if reply.calls else "stop")
    usage = {"prompt_tokens": input_tokens, "completion_tokens": len(words(reply.text))}
    yield event({"choices": [], "usage": usage})
    yield "data: [DONE]\n\n"


def anthropic_event(kind, **fields):
    return f"event: {kind}\n" + event({"type": kind, **fields})


def anthropic_blocks(reply):
    """Each content block, with its deltas."""
    if reply.reasoning:
        thoughts = [{"type": "thinking_delta", "thinking": word} for word in words(reply.reasoning)]
        signature = {"type": "signature_delta", "signature": "signed"}
        yield {"type": "thinking", "thinking": ""}, [*thoughts, signature]
    yield {"type": "text", "text": ""}, ({"type": "text_delta", "text": w} for w in spoken(reply))
    for name, arguments in reply.calls:
        yield (
            {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": {}},
            [{"type": "input_json_delta", "partial_json": half} for half in halves(arguments)],
        )


def anthropic(reply, input_tokens):
    yield anthropic_event("message_start", message={"usage": {"input_tokens": input_tokens}})
    for index, (block, deltas) in enumerate(anthropic_blocks(reply)):
        yield anthropic_event("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield anthropic_event("content_block_delta", index=index, delta=delta)
        yield anthropic_event("content_block_stop", index=index)
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    usage = {"output_tokens": len(words(reply.text))}
    yield anthropic_event("message_delta", delta={"stop_reason": reason}, usage=usage)
    yield anthropic_event("message_stop")


def responses_event(kind, **fields):
    return event({"type": f"response.{kind}", **fields})


def responses_items(reply):
    """Each output item as it ends, with the name and the pieces of its deltas."""
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        item = {"type": "reasoning", "summary": summary, "encrypted_content": "sealed"}
        yield item, "reasoning_summary_text", words(reply.reasoning)
    if reply.text or reply.pause:
        content = [{"type": "output_text", "text": reply.text}]
        yield {"type": "message", "content": content}, "output_text", spoken(reply)
    for name, arguments in reply.calls:
        item = {"type": "function_call", "call_id": f"call_{name}", "name": name}
        yield (
            item | {"arguments": json.dumps(arguments)},
            "function_call_arguments",
            halves(arguments),
        )


def responses(reply, input_tokens):
    for index, (item, kind, pieces) in enumerate(responses_items(reply)):
        begun = {"type": item["type"], "id": f"item_{index}"}
        yield responses_event("output_item.added", output_index=index, item=begun)
        for piece in pieces:
            yield responses_event(f"{kind}.delta", output_index=index, delta=piece)
        yield responses_event("output_item.done", output_index=index, item=begun | item)
    usage = {"input_tokens": input_tokens, "output_tokens": len(words(reply.text))}
    yield responses_event("incomplete" if reply.cut_off else "completed", response={"usage": usage})
