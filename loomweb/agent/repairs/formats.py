"""Reads calls that a model wrote as text, in the formats that models are trained on."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import regex

from loomweb.agent.repairs.aliases import EDITORS, TOOL_ALIASES, tool_meant
from loomweb.agent.repairs.values import decoded
from loomweb.providers.protocol import Call
from loomweb.providers.replies import call_from

NAME_KEYS = ("name", "tool", "tool_name", "function", "action", "recipient_name")
ARGUMENT_KEYS = ("arguments", "parameters", "input", "args", "params", "tool_input", "action_input")
ENVELOPE_KEYS = ("function", "function_call", "functionCall", "tool_call", "tool_calls")
LABEL_KEYS = ("id", "call_id", "type", "index")

# Every repeat in an opening is bounded, so that trying one costs the same in a reply of any length.
GAP = r"\s{0,40}"
NAME = r"[\w.:-]{1,80}"
WRAPPER = r"(?:\w{1,20}:)?(?:tool_calls?|function_calls?|tool_use|tools)|TOOLCALL"
START_TOKEN = r"\[TOOL_CALLS\]|<\|python_tag\|>|<[|｜]tool[_▁]call[\w▁]{0,20}(?<!end)[|｜]>"
START = rf"<(?:{WRAPPER})>|{START_TOKEN}"
NAMING_TAG = (
    rf"<function=[\"']?(?P<name>{NAME})[\"']?>"
    rf"|<(?:\w{{1,20}}:)?(?:invoke|function|tool|tool_call) name=[\"'](?P<name>{NAME})[\"']>"
)
FENCE = r"```(?:json[c5]?|JSON|xml|tool\w{0,8})?"
TOKEN = r"<[|｜][\w▁]{1,40}[|｜]>"
END = rf"</(?:{WRAPPER}|(?:\w+:)?invoke|function|tool)>"


def key_among(keys: Collection[str]) -> str:
    return rf"{GAP}[\"'](?:{'|'.join(keys)})[\"']{GAP}:{GAP}"


WORD = rf"[\"']{NAME}[\"']{GAP}"
# A `name` alone does not make a call: a package.json has one too.
JSON_OPENING = (
    rf"(?:\[{GAP})?\{{(?:{key_among(LABEL_KEYS)}(?:{WORD}|\d{{1,4}}),){{0,4}}(?:"
    rf"{key_among(NAME_KEYS)}{WORD}(?:\}}|,{key_among(ARGUMENT_KEYS + LABEL_KEYS)})"
    rf"|{key_among(['tool', 'tool_name'])}{WORD}"
    rf"|{key_among(ENVELOPE_KEYS + ARGUMENT_KEYS)}[\[{{])"
)
AFTER_NAME = rf"{GAP}(?:[{{(]|\[ARGS\]|\[CALL_ID\]|<arg_key>|</tool_call>|<[|｜]|```)"

FILLER = regex.compile(rf"(?:[\s,;]+|(?P<start>{START})|{END}|{TOKEN}|{FENCE}|</s>)*")
HEAD = regex.compile(
    rf"{NAMING_TAG}|<(?:tool_)?name>(?P<name>{NAME})</(?:tool_)?name>|<(?P<element>\w+)>"
    rf"|(?:function{TOKEN})?(?P<bare>{NAME})(?={AFTER_NAME})(?!\s*\()"
)
BEFORE_JSON = regex.compile(rf"(?:\s+|\[CALL_ID\]\w+|\[ARGS\]|{TOKEN}|{FENCE})*+(?=\{{)")
PARAMETER = regex.compile(
    r"\s*+(?:<(?P<tag>(?:\w+:)?param(?:eter)?)(?:=| name=)[\"']?(?P<key>[\w.-]++)[^<>]{0,80}>"
    r"|<arg_key>(?P<key>[\w.-]+)</arg_key>\s*<(?P<tag>arg_value)>"
    rf"|(?!{START})<(?P<tag>(?P<key>\w+))>)"
)
SPACE = regex.compile(r"\s*")
PROSE_AFTER = regex.compile(rf"(?:{END}|\n```\n|[}}\]]\n\n)\s*[\w*#]")
ANY_NAME = regex.compile(
    rf"{key_among(NAME_KEYS)}[\"'](?P<name>{NAME})|{NAMING_TAG}|<(?P<name>\w+)>"
)
UNTAGGED = regex.compile(rf"\s*(?:{FENCE}\s*)?(?!\[TOOL_CALLS\])[\[{{]")
CLOSERS = ("}", "]", ">", ")", "```")
LONGEST_HEAD = 120

FIX = "Make it again as a real tool call, not as text in your reply"


@cache
def opening(tools: tuple[str, ...]) -> regex.Pattern[str]:
    """Where text begins to look like a call."""
    # An alias of one word is as likely to be an element of some document.
    aliases = (alias for tool in tools for alias in TOOL_ALIASES.get(tool, "").split())
    names = "|".join(map(regex.escape, [*tools, *(alias for alias in aliases if "_" in alias)]))
    tagged = (
        rf"(?:{START}){GAP}(?:[\[{{`]|<[^/]|{NAME}{AFTER_NAME})|<tool_call>\r?\n|{NAMING_TAG}"
        rf"|<(?:{names})>{GAP}(?:\{{|</|<(?!form|input|label|div)\w{{1,40}}>)"
    )
    return regex.compile(rf"(?:{FENCE}{GAP})?(?:{JSON_OPENING}|{tagged})")


class NotACall(Exception):
    """The text only shows something, however it goes on."""


class BrokenCall(Exception):
    """The text is a broken call, or one that is not yet whole."""


class Unfinished(BrokenCall):
    """The text ends inside its JSON."""


@dataclass
class Reader:
    """Reads text that begins with an `opening`, and must hold nothing but calls."""

    text: str
    tools: Collection[str]
    is_whole: bool = True
    position: int = 0
    calls: list[Call] = field(default_factory=list)
    end: int = 0  # of the last call, with its closing tags

    @property
    def is_tagged(self) -> bool:
        """A tag says that a call is meant. Plain JSON must also name a tool that exists."""
        return not UNTAGGED.match(self.text)

    def read(self) -> list[Call]:
        while True:
            filler = self.take(FILLER)
            self.end = start = self.position
            if start == len(self.text) and self.calls:
                return self.calls
            assert filler
            is_debris = self.is_tagged and not filler[0] and self.text.startswith(("}", "<"), start)
            try:
                self.calls += self.next_calls(bool(filler["start"]) or is_debris or not self.calls)
            except BrokenCall as error:
                return [self.broken(error)]  # the others may depend on it, so none of them runs

    def take(self, pattern: regex.Pattern[str]) -> regex.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def next_calls(self, is_expected: bool) -> list[Call]:
        if self.text.startswith(("{", "["), self.position):
            return self.calls_in(self.json())
        head = self.take(HEAD)
        if head and (head["name"] or (head["bare"] and is_expected)):
            return [call_from("", head["name"] or head["bare"], self.arguments())]
        if head and head["element"] and (is_expected or self.is_tool(head["element"])):
            call = call_from("", head["element"], self.arguments())
            self.take(SPACE)
            if not self.text.startswith(end := f"</{call.name}>", self.position):
                raise BrokenCall(f"{end} is missing")
            self.position += len(end)
            return [call]
        may_yet_be_one = not self.is_whole and len(self.text) - self.position < LONGEST_HEAD
        if is_expected or may_yet_be_one:
            raise BrokenCall("it is in no known format")
        raise NotACall

    def json(self) -> Any:
        try:
            value, self.position = json.JSONDecoder(strict=False).raw_decode(
                self.text, self.position
            )
        except json.JSONDecodeError as error:
            self.position = len(self.text) if error.msg.startswith("Unterminated") else error.pos
            kind = Unfinished if self.position == len(self.text) else BrokenCall
            raise kind(f"it is not valid JSON: {error}") from error
        except (ValueError, RecursionError) as error:
            raise BrokenCall("its JSON is nested too deeply, or has too long a number") from error
        return value

    def arguments(self) -> Any:
        if self.take(BEFORE_JSON):
            return self.json()
        arguments: dict[str, str] = {}
        while found := self.take(PARAMETER):
            key, closing = found["key"], f"</{found['tag']}>"
            if (end := self.text.find(closing, self.position)) < 0:
                self.position = len(self.text)
                raise BrokenCall(f"{closing} is missing after {key}")
            value, self.position = self.text[self.position : end], end + len(closing)
            if key in arguments or "\n<parameter=" in value:
                raise BrokenCall(f"{key} must be given once, and end with {closing}")
            # A value on lines of its own does not include the line breaks around it.
            arguments[key] = value[1:].removesuffix("\n") if value.startswith("\n") else value
        return arguments

    def calls_in(self, data: Any) -> list[Call]:
        if isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
            return [call for item in data for call in self.calls_in(item)]
        fields = dict(data) if isinstance(data, dict) else {}
        match [key for key in fields if key not in LABEL_KEYS]:
            case [key] if key in ENVELOPE_KEYS and isinstance(fields[key], dict | list):
                return self.calls_in(fields[key])
        name_key = next((key for key in NAME_KEYS if isinstance(fields.get(key), str)), None)
        if name_key is None:
            raise BrokenCall("it names no tool") if self.is_tagged else NotACall
        name = fields.pop(name_key)
        rest = {key: value for key, value in fields.items() if key not in LABEL_KEYS}
        is_nested = len(rest) == 1 and next(iter(rest)) in ARGUMENT_KEYS
        arguments = decoded(next(iter(rest.values()))) if is_nested else rest
        # Beside a `name`, other keys may be any data. With a schema, it defines a tool.
        is_plain = is_nested or name_key.startswith("tool") or (not rest and "_" in name)
        is_definition = isinstance(arguments, dict) and arguments.get("type") == "object"
        if not (self.is_tagged or (is_plain and self.is_tool(name) and not is_definition)):
            raise NotACall
        return [call_from("", name, arguments)]

    def broken(self, error: BrokenCall) -> Call:
        found = ANY_NAME.search(self.text)
        name = found["name"] if found else ""
        if PROSE_AFTER.search(self.text, self.position):
            raise NotACall
        ends_as_a_call = isinstance(error, Unfinished) or self.text.rstrip().endswith(CLOSERS)
        if self.is_whole and not (ends_as_a_call and (self.is_tagged or self.is_tool(name))):
            raise NotACall
        return Call(
            "", name, {}, malformed=f"nothing ran: a call is unreadable, since {error}. {FIX}"
        )

    def is_tool(self, name: str) -> bool:
        return name in EDITORS.split() or tool_meant(name, {}, self.tools) is not None
