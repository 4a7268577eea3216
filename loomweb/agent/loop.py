"""The agent: ask the model, run its calls in order, and repeat until it calls none."""

from loomweb.agent.asking import Asking
from loomweb.agent.calls import run_call
from loomweb.agent.context.scoped_notes import notes_after
from loomweb.agent.events import AssistantMessage, Notice, Reason
from loomweb.agent.host import Host
from loomweb.agent.mcp.menu import tool_called
from loomweb.agent.progress import (
    files_seen,
    is_stuck,
    open_calls,
    steps_taken,
    this_turn,
    tools_closed,
)
from loomweb.agent.toolbox import FOR_JOBS, Tools
from loomweb.agent.tools.plan import plan_after
from loomweb.instructions.offer import why_unusable
from loomweb.providers.protocol import Finished, Model, Overlong
from loomweb.sandbox.workspace import Workspace

STEP_LIMIT = 100
RESULT_CHARACTERS = 30_000
STUCK = "Stopped: the same call kept failing in the same way."


async def run_turn(host: Host, model: Model) -> Reason:
    """Goes on from wherever the log stands. A failing model raises `ModelError`."""
    abilities = await model.abilities()
    asking = Asking(host, model, abilities)
    all_tools = host.tools if abilities.tools else {}
    room = min(RESULT_CHARACTERS, abilities.context)  # a quarter of the context
    written: set[bytes] = set()

    while True:
        turn = this_turn(host.events)
        tools: Tools = {} if tools_closed(turn) else all_tools
        if tools and host.jobs and host.jobs.has_had_one:
            tools = {**tools, **FOR_JOBS}
        if error := why_unusable(host.reach.root):
            return await give_up(host, "error", f"Cannot work in {host.reach.root}: {error}.")
        if is_stuck(turn):
            return await give_up(host, "limit", STUCK)
        if calls := open_calls(turn):
            instructions = await host.instructions()
            if tools and (tool := await tool_called(calls[0], host.mcp, abilities.context)):
                tools = {**tools, tool.name: tool}
            workspace = Workspace(
                host.reach,
                instructions,
                room,
                lambda text: host.stream("output", text),
                written,
                seen=files_seen(host.events),
                redraw=lambda text: host.stream("screen", text),
                jobs=host.jobs,
            )
            await run_call(calls[0], tools, workspace, host)
            await host.emit(
                *notes_after(calls[0], host.events, workspace), *plan_after(calls[0], host.events)
            )
        elif steps_taken(turn) >= STEP_LIMIT:
            return await give_up(
                host, "limit", f"Stopped after {STEP_LIMIT} steps. Say so to go on."
            )
        else:
            if host.jobs:
                await host.jobs.tell_of_ends()
            if host.mcp:
                await host.mcp.tell_of_faults()
            if steps_taken(turn):
                await host.take_steering()
            try:
                reply = await asking.reply(tools)
            except Overlong as overlong:
                return await give_up(host, "limit", str(overlong))
            if not reply.calls:
                reason = await reason_for(reply, host)
                if reason != "done" or not await host.take_steering():
                    return reason


async def reason_for(reply: Finished, host: Host) -> Reason:
    if reply.refusal:
        fix = "Edit the message, or choose another model with /model."
        why = f"The model declined, so nothing of its reply was used: {reply.refusal.rstrip('.')}."
        return await give_up(host, "error", f"{why} {fix}")
    if reply.cut_off:
        return await give_up(host, "limit", "The reply was cut off at the model's length limit.")
    last = host.events[-2]  # before its `usage`
    if (isinstance(last, AssistantMessage) and last.text.strip()) or tools_closed(
        this_turn(host.events)
    ):
        return "done"
    error = (
        "The model sent an empty reply, which is often a tool call that its server could not read."
    )
    return await give_up(host, "error", f"{error} Send again, or try a larger model.")


async def give_up(host: Host, reason: Reason, why: str) -> Reason:
    await host.emit(Notice(text=why, kind="error" if reason == "error" else "warning"))
    return reason
