"""Events as the chat page shows them. templates/chat/events has one template for each type."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.template.loader import get_template
from django.utils.safestring import SafeString

from loomweb.agent.calls import DENIED
from loomweb.agent.mcp.connection import CALL_STOPPED
from loomweb.agent.progress import FORKED_MEANWHILE, NOT_RUN, OUTCOME_UNKNOWN
from loomweb.agent.tools.bash import JOB_STARTED
from loomweb.chat.eventlog import log
from loomweb.chat.eventlog.bounds import parsed_within
from loomweb.chat.limits import SHOWN_CHARACTERS
from loomweb.chat.logged import Logged
from loomweb.instructions.abridging import LINES_LEFT_OUT
from loomweb.rendering.markdown import render
from loomweb.sandbox import shell
from loomweb.sandbox.apart import apart_if_huge

PAGE = 50
# What the page's scripts need of an event, beside its HTML.
PASSED_ON = (
    "seq",
    "type",
    "call",
    "answer",
    "failed",
    "summary",
    "reason",
    "tokens",
    "context",
    "link",
)
UNSEEN = {"usage", "cleared"}
PART_OF_A_CALL = {
    "tool_call",
    "permission_request",
    "permission_answer",
    "tool_result",
    "scoped_notes",
    "plan",
    "usage",
}
TITLE_ARGUMENTS = ("command", "pattern", "path", "name", "glob", "job", "words")
SHORT_LINES, SHORT_CHARACTERS = 4, 200  # a command that is taken in at a glance
A_JOB_STARTED = re.compile(rf"job \d+{re.escape(JOB_STARTED)}")
# How the result of a call that did not succeed begins. A command's own output comes after that.
OUTCOMES = {
    f"exit status {shell.STOPPED}{shell.WHY_STOPPED}": "stopped",
    f"exit status {shell.TIMED_OUT}{shell.WHY_TIMED_OUT}": "timed out",
    f"error: {CALL_STOPPED}": "stopped",
    DENIED: "denied",
    NOT_RUN: "not run",
    OUTCOME_UNKNOWN: "interrupted",
    FORKED_MEANWHILE: "interrupted",
}


def presented(batch: Sequence[Logged], chat_id: UUID | None = None) -> list[dict[str, Any]]:
    return [shown(fields_of(logged.frame) | {"chat_id": chat_id}) for logged in batch]


def fields_of(frame: str) -> dict[str, Any]:
    return apart_if_huge(len(frame), partial(parsed_within, frame, SHOWN_CHARACTERS))


def shown(event: dict[str, Any]) -> dict[str, Any]:
    passed_on = {key: event[key] for key in PASSED_ON if key in event}
    match event["type"]:
        case "assistant_message" | "summary":
            event["html"] = SafeString(render(event["text"]))
        case "user_message" if event.get("skill"):
            event["words"] = "".join(event["text"].split(maxsplit=1)[1:])
        case "tool_call":
            arguments = event["arguments"]
            event["title"] = next(
                (str(arguments[k]) for k in TITLE_ARGUMENTS if arguments.get(k)), ""
            )
            event["listed"] = [(key, as_text(value)) for key, value in arguments.items()]
        case "plan":
            left = [each for each in event["steps"] if each["status"] != "completed"]
            under_way = (each for each in left if each["status"] == "in_progress")
            passed_on |= {"total": len(event["steps"]), "left": len(left)}
            event |= {"done": len(event["steps"]) - len(left), "current": next(under_way, None)}
        case "permission_request":
            event |= extent_of(event.get("command", ""), event.get("diff", ""))
        case "tool_result":
            passed_on["outcome"] = outcome_of(event["text"]) if event.get("failed") else "done"
            if A_JOB_STARTED.fullmatch(event["text"]):
                passed_on["outcome"] = "started"
        case unseen if unseen in UNSEEN:
            return passed_on
    return passed_on | {
        "html": get_template(f"chat/events/{event['type']}.html").render(event).strip()
    }


def extent_of(command: str, diff: str) -> dict[str, int]:
    """Only a part of a long request is in view beside its buttons, so it says how much there is."""
    lines = command.count("\n") + 1
    is_long = lines > SHORT_LINES or len(command) > SHORT_CHARACTERS
    hunks = "" if LINES_LEFT_OUT in diff else diff.partition("\n@@ ")[2]
    return {
        "lines": lines if is_long else 0,
        "added": hunks.count("\n+"),
        "removed": hunks.count("\n-"),
    }


def outcome_of(failure: str) -> str:
    return next((word for start, word in OUTCOMES.items() if failure.startswith(start)), "failed")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def page_before(chat_id: UUID, seq: int) -> list[Logged]:
    """A page starts outside any tool call, so that no card is split between two pages."""
    page = log.before(chat_id, seq, PAGE)
    while page and page[0].type in PART_OF_A_CALL:
        if not (earlier := log.before(chat_id, page[0].seq, PAGE)):
            break
        starts = [
            index for index, logged in enumerate(earlier) if logged.type not in PART_OF_A_CALL
        ]
        page = earlier[starts[-1] if starts else 0 :] + page
    return page
