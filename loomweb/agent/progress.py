"""Where a turn stands. It is read from the log, so a turn can go on in another process."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace

from loomweb.agent.events import Event, ToolCall, ToolResult, TurnEnd, Usage
from loomweb.agent.repairs.arguments import repaired
from loomweb.agent.toolbox import Tools
from loomweb.providers.protocol import LONGEST_REPLY, Call

REPEATS = 3
MOST_CALLS = 100
USABLE_ID = re.compile(r"[\w-]{1,64}", re.A)
OUTCOME_UNKNOWN = (
    "error: outcome unknown. The server stopped while this ran; check before repeating it."
)
FORKED_MEANWHILE = (
    "error: outcome unknown. The chat was forked while this ran; check before repeating it."
)
NOT_RUN = "error: not run, because the turn ended first"


def this_turn(events: Sequence[Event]) -> Sequence[Event]:
    ends = (index for index in reversed(range(len(events))) if type(events[index]) is TurnEnd)
    return events[next(ends, -1) + 1 :]


def open_calls(turn: Sequence[Event]) -> list[ToolCall]:
    answered = {event.call for event in turn if isinstance(event, ToolResult)}
    return [event for event in turn if isinstance(event, ToolCall) and event.call not in answered]


def steps_taken(turn: Sequence[Event]) -> int:
    return sum(isinstance(event, Usage) for event in turn)


def files_seen(events: Sequence[Event]) -> dict[str, str]:
    results = (event for event in events if type(event) is ToolResult)
    return {path: digest for result in results for path, digest in result.seen.items()}


def tools_closed(turn: Sequence[Event]) -> bool:
    return any(isinstance(event, ToolResult) and event.closes for event in turn)


def is_stuck(turn: Sequence[Event]) -> bool:
    """The same call has just failed in the same way, again and again."""
    calls = {event.call: event for event in turn if isinstance(event, ToolCall)}
    last = [event for event in turn if isinstance(event, ToolResult)][-REPEATS:]
    tries = [(calls[r.call].name, calls[r.call].arguments, r.text) for r in last if r.failed]
    return len(tries) == REPEATS and all(this == tries[0] for this in tries)


def closing_results(
    turn: Sequence[Event], crashed: bool = False, forked_meanwhile: bool = False
) -> list[Event]:
    """Model servers refuse a call with no result. Only the first open call can have begun."""
    first = OUTCOME_UNKNOWN if crashed else FORKED_MEANWHILE if forked_meanwhile else NOT_RUN
    return [
        ToolResult(call=call.call, text=NOT_RUN if index else first, failed=True)
        for index, call in enumerate(open_calls(turn))
    ]


def logged_calls(
    calls: Sequence[Call],
    events: Sequence[Event],
    tools: Tools | None = None,
    from_text: bool = False,
) -> list[ToolCall]:
    """Slips are repaired here, so that all who read the log see what will really run.

    A server's id is kept if every protocol takes it and the chat has not had it.
    """
    used = {event.call for event in events if type(event) is ToolCall} if calls else set()
    logged = []
    if len(calls) > MOST_CALLS:
        why = f"a reply may hold {MOST_CALLS} calls, so {len(calls) - MOST_CALLS:,} were not run"
        calls = [*calls[:MOST_CALLS], replace(calls[MOST_CALLS], arguments={}, malformed=why)]
    for call in calls:
        if len(str(call.arguments)) > LONGEST_REPLY:  # the log would cut them
            why = f"the arguments are over {LONGEST_REPLY:,} characters"
            call = replace(call, arguments={}, malformed=why)
        is_usable = USABLE_ID.fullmatch(call.id) and call.id not in used
        used.add(id := call.id if is_usable else f"c{secrets.token_hex(4)}")
        written = ToolCall(
            call=id,
            name=call.name,
            arguments=dict(call.arguments),
            malformed=call.malformed,
            repairs=("written as text",) if from_text and not call.malformed else (),
        )
        meant = repaired(written, tools or {})
        name = re.sub(r"[^\w-]", "_", meant.name[:64], flags=re.A) or "unnamed"
        logged.append(meant.model_copy(update={"name": name}))
    return logged
