"""The smallest turn that uses a tool: a request that offers one, and a request with its result."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from loomweb.providers.protocol import (
    Call,
    Finished,
    Message,
    Model,
    ModelError,
    Request,
    Text,
    ToolSchema,
)

STEP_SECONDS = 300
SYSTEM = "You are a coding agent. Use your tools, and answer in one sentence."
QUESTION = Message("user", "Call count_lines on README.md, then tell me how many lines it has.")
TOOL = ToolSchema(
    "count_lines",
    "Count a file's lines.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
# Mistral takes only ids of nine letters and digits.
MADE_UP = Message("assistant", "", (Call("doctor001", TOOL.name, {"path": "README.md"}),))


async def ask_for_call(model: Model) -> Message:
    return await reply_to(model, QUESTION)


def slip_in(reply: Message) -> str:
    if not reply.calls:
        return f"the model answered without calling the tool ({reply.text.strip()[:80]!r})"
    for call in reply.calls:
        if call.name != TOOL.name:
            return f"the model called {call.name[:80]!r}, which it was not offered"
        if call.malformed:
            return f"the model's call could not be read ({call.malformed})"
    return ""


async def send_results(model: Model, reply: Message) -> None:
    asking = reply if reply.calls else MADE_UP
    results = [Message("tool", "42 lines", answers=call) for call in asking.calls]
    await reply_to(model, QUESTION, asking, *results)


async def reply_to(model: Model, *messages: Message) -> Message:
    text, end = "", Finished()
    try:
        async with deadline(), aclosing(model.stream(Request(SYSTEM, messages, (TOOL,)))) as parts:
            async for part in parts:
                if isinstance(part, Text):
                    text += part.text
                elif isinstance(part, Finished):
                    end = part
    except ModelError as error:
        if getattr(error, "status", None) not in (400, 422):
            raise
        fix = "Check that the server has tool calling turned on, or choose another model."
        raise ModelError(f"{error} {fix}") from error
    if end.refusal:
        raise ModelError(
            f"The model declined: {end.refusal.rstrip('.')}. "
            "Check the service's content filter, or choose another model."
        )
    return Message("assistant", text, end.calls, signed_reasoning=end.signed_reasoning)


@asynccontextmanager
async def deadline() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(STEP_SECONDS):
            yield
    except TimeoutError:
        raise ModelError(
            f"No whole answer came in {STEP_SECONDS} seconds. "
            "Check the model server's log, or choose a faster model."
        ) from None
