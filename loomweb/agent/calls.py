"""Runs one tool call: check its arguments, get permission, audit it, run it, log its result."""

import asyncio
import inspect
import json
import logging
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from loomweb.agent.changes import ChangedPaths, paths_changed_by
from loomweb.agent.events import PermissionAnswer, PermissionRequest, ToolCall, ToolResult
from loomweb.agent.host import Host, Verdict
from loomweb.agent.progress import this_turn
from loomweb.agent.repairs.values import choices, schema_of
from loomweb.agent.tool import Tool
from loomweb.agent.toolbox import Tools
from loomweb.sandbox.workspace import ToolError, Workspace

DENIED = "permission denied by user. Do not retry this call, or reach the same end another way."
CHANGED_TERMS = "the way this would run has changed since the request"
# What a person has agreed to, and so must still hold when the call runs.
TERMS = {
    "summary",
    "command",
    "diff",
    "cautions",
    "always_asks",
    "approver_only",
    "basis",
    "grant",
    "hosts",
}

logger = logging.getLogger(__name__)


class Denied(Exception):
    pass


async def run_call(call: ToolCall, tools: Tools, workspace: Workspace, host: Host) -> None:
    try:
        tool, arguments = checked(call, tools)
        is_watched = tool.runs_commands
        if not tool.safe:
            request, allowed_by = await get_permission(call, tool, arguments, workspace, host)
            if isinstance(allowed_by, PermissionAnswer):  # a recall may have come meanwhile
                workspace = replace(workspace, instructions=await host.instructions())
            await host.call_starts(request, allowed_by)
            is_watched |= request.confined  # another package's tool may change anything
    except (Denied, ToolError, OSError) as error:
        return await host.emit(failure(call, error))
    workspace.reach = host.reach  # a folder may have been removed while the request waited

    async def outcome() -> tuple[ToolResult, ChangedPaths | None]:
        result = await result_of(call, tool, arguments, workspace, host)
        if not result.edits:
            return result, ChangedPaths() if is_watched and not result.unwatched else None
        return result, await asyncio.to_thread(paths_changed_by, result, workspace)

    running = asyncio.ensure_future(outcome())
    try:
        await asyncio.shield(running)
    finally:
        # After a stop too, the log must say what the tool had done by then.
        if not running.done():
            workspace.stopped.set()
        result, changed = await running
        await (host.emit(result) if tool.safe else host.call_ended(result, changed))


def checked(call: ToolCall, tools: Tools) -> tuple[Tool[Any, Any], BaseModel]:
    if not tools:
        raise ToolError("no more tools run in this turn")
    if (tool := tools.get(call.name)) is None:
        fault = call.malformed or f"unknown tool {call.name}"
        raise ToolError(f"{fault}. The tools are: {', '.join(tools)}")
    if call.malformed:
        raise ToolError(f"{call.malformed}. {usage_of(tool)}")
    try:
        return tool, tool.input.model_validate(call.arguments)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]]
        fault = f"the arguments do not fit: {'; '.join(faults)}"
        raise ToolError(f"{fault}. {usage_of(tool)}") from error


def usage_of(tool: Tool[Any, Any]) -> str:
    schema, parameters = schema_of(tool), []
    for name, wanted in schema.get("properties", {}).items():
        kinds = dict.fromkeys(choice.get("type", "any") for choice in choices(wanted, schema))
        need = "required" if name in schema.get("required", ()) else "optional"
        parameters.append(f"{name} ({' or '.join(k for k in kinds if k != 'null')}, {need})")
    return f"{tool.name} takes: {', '.join(parameters) or 'no named parameters'}"


async def get_permission(
    call: ToolCall, tool: Tool[Any, Any], arguments: BaseModel, workspace: Workspace, host: Host
) -> tuple[PermissionRequest, str | PermissionAnswer]:
    """Gives what will run, and what allowed it."""

    def plain_request() -> PermissionRequest:
        shown = json.dumps(call.arguments, indent=2)
        return PermissionRequest(
            call=call.call, name=tool.name, summary=f"Use {tool.name}", command=shown
        )

    async def request_now() -> PermissionRequest:
        if tool.preview is None:
            return plain_request()
        # With the instructions as they are now: an approval may have been withdrawn.
        now = replace(workspace, instructions=await host.instructions(), reach=host.reach)
        try:
            preview = await asyncio.to_thread(tool.preview, arguments, now)
        except (ToolError, OSError):
            # A refusal spares the model a useless repair.
            await unless_refused(plain_request(), host)
            raise
        return PermissionRequest(call=call.call, name=tool.name, **vars(preview))

    # After a restart the request is in the log already.
    logged = (e for e in this_turn(host.events) if isinstance(e, PermissionRequest))
    request = next((request for request in logged if request.call == call.call), None)
    if request is None:
        request = await request_now()
        if (verdict := await unless_refused(request, host)).effect == "run":
            return request, verdict.allowed_by
        request = verdict.request or request
    answer = await host.ask(request)
    if answer.answer == "deny":
        raise Denied(f"{DENIED}\nThe user says: {answer.note}" if answer.note else DENIED)
    verdict = await unless_refused(current := await request_now(), host)
    if withdrawn := set((verdict.request or current).new_hosts) - set(request.new_hosts):
        raise ToolError(f"{min(withdrawn)} is no longer an allowed host, so nothing was done")
    if current.model_dump(include=TERMS) != request.model_dump(include=TERMS):
        changed = "the file has changed since its diff" if request.diff else CHANGED_TERMS
        raise ToolError(f"{changed} was shown, so nothing was done")
    return current, answer


async def unless_refused(request: PermissionRequest, host: Host) -> Verdict:
    verdict = await host.decide(request)
    if verdict.effect == "refuse":
        raise ToolError(verdict.reason)
    return verdict


async def result_of(
    call: ToolCall, tool: Tool[Any, Any], arguments: BaseModel, workspace: Workspace, host: Host
) -> ToolResult:
    try:
        async with host.command_running() if tool.runs_commands else nullcontext():
            if inspect.iscoroutinefunction(tool.run):
                output = await tool.run(arguments, workspace)
            else:
                output = await asyncio.to_thread(tool.run, arguments, workspace)
    except (ToolError, OSError) as error:
        return failure(call, error)
    except Exception as error:
        logger.exception("the tool %s failed", tool.name)
        return failure(call, ToolError(f"{tool.name} failed unexpectedly ({type(error).__name__})"))
    fields = output.model_dump(include=set(ToolResult.model_fields))
    return ToolResult(call=call.call, closes=bool(tool.closes and tool.closes(output)), **fields)


def failure(call: ToolCall, error: Exception) -> ToolResult:
    text = str(error)
    if isinstance(error, OSError):
        text = f"{call.arguments.get('path', call.name)}: {(error.strerror or text).lower()}"
    text = text if isinstance(error, Denied) else f"error: {text}"
    return ToolResult(call=call.call, text=text, failed=True)
