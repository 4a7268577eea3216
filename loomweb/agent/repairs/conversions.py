"""Other agents' parameters whose values must be worked out, and not just renamed."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from loomweb.agent.repairs.aliases import is_among
from loomweb.agent.repairs.values import decoded

Arguments = Mapping[str, Any]
# From a value and the call's other arguments, what stands in for it. None leaves it as it is.
Conversion = Callable[[Any, Arguments], Arguments | None]

SHELL = re.compile(r"(/\S*/)?(ba|z)?sh -l?c")
OPERATOR = re.compile(r"\d?[|&;<>]+\d?")


def last_line(value: Any, arguments: Arguments) -> Arguments | None:
    match decoded(arguments.get("offset") or 1), decoded(value):
        case _, -1:
            return {}
        case int(first), int(last) if last >= max(first, 1):
            return {"limit": last - max(first, 1) + 1}
    return None


def line_range(value: Any, arguments: Arguments) -> Arguments | None:
    match decoded(value):
        case [first, last] if (limit := last_line(last, {"offset": first})) is not None:
            return {"offset": first, **limit}
    return None


def whole_file(value: Any, arguments: Arguments) -> Arguments | None:
    return None if decoded(value) and "offset" in arguments else {}


def milliseconds(value: Any, arguments: Arguments) -> Arguments | None:
    number = decoded(value)
    is_duration = type(number) in (int, float) and 0 < number < 1e12
    return {"timeout": number / 1000} if is_duration else None


def case_sensitive(value: Any, arguments: Arguments) -> Arguments | None:
    return {"ignore_case": not truth} if isinstance(truth := decoded(value), bool) else None


def argv(value: Any, arguments: Arguments) -> Arguments | None:
    if not isinstance(value, list) or len(value) < 2 or {type(word) for word in value} != {str}:
        return None
    if len(value) == 3 and SHELL.fullmatch(" ".join(value[:2])):
        return {"command": value[2]}
    # It may be a list of commands, or a pipeline that quoting would change.
    is_unclear = " " in value[0] or any(map(OPERATOR.fullmatch, value))
    return None if is_unclear else {"command": shlex.join(value)}


def json_content(value: Any, arguments: Arguments) -> Arguments | None:
    """In a file of another kind, a list may be its lines."""
    is_json_file = str(arguments.get("path")).lower().endswith(".json")
    if isinstance(value, dict) or (isinstance(value, list) and is_json_file):
        return {"content": json.dumps(value, indent=2, ensure_ascii=False) + "\n"}
    return None


CONVERSIONS: dict[str, dict[str, Conversion]] = {
    "read_file": {
        "end end_line line_end to_line end_line_one_indexed_inclusive": last_line,
        "view_range line_range": line_range,
        "should_read_entire_file": whole_file,
    },
    "bash": {"timeout_ms": milliseconds, "command": argv},
    "search": {"case_sensitive": case_sensitive},
    "write_file": {"content": json_content},
}


def converted(tool: str, key: str, value: object, arguments: Arguments) -> Arguments | None:
    for keys, convert in CONVERSIONS.get(tool, {}).items():
        if is_among(key, keys):
            return convert(value, arguments)
    return None
