"""Turns a call with slips in its names or types into the call that was meant."""

from dataclasses import dataclass, field
from typing import Any

from loomweb.agent.events import ToolCall
from loomweb.agent.repairs import aliases
from loomweb.agent.repairs.conversions import converted
from loomweb.agent.repairs.values import Fitting, Schema, decoded, schema_of
from loomweb.agent.toolbox import Tools

MOST_REPAIRS_LISTED = 12


class GivenTwice(Exception):
    """One parameter was given twice, under two names and with two values."""


def repaired(call: ToolCall, tools: Tools) -> ToolCall:
    """What has no single meaning is left as it is, for the tool's own check to refuse."""
    if (name := aliases.tool_meant(call.name, call.arguments, tools)) is None:
        return call
    repair = Repair(name, schema_of(tools[name]), dict(call.arguments))
    try:
        repair.rename_tool(call.name)
        repair.unwrap()
        # Either habit marks an agent whose `timeout` is in milliseconds.
        repair.rescale_timeout(
            is_usual=call.name.rpartition(".")[2] != name or "description" in repair.arguments
        )
        repair.rename_parameters()
        repair.convert()
    except GivenTwice as conflict:
        return call.model_copy(update={"name": name, "malformed": str(conflict)})
    arguments = Fitting(repair.schema, repair.notes).fields(repair.arguments, repair.schema)
    notes = dict.fromkeys(note[:100] for note in (*call.repairs, *repair.notes))
    return call.model_copy(
        update={"name": name, "arguments": arguments, "repairs": (*notes,)[:MOST_REPAIRS_LISTED]}
    )


@dataclass
class Repair:
    tool: str
    schema: Schema
    arguments: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    @property
    def real(self) -> Schema:
        properties: Schema = self.schema.get("properties", {})
        return properties

    @property
    def is_closed(self) -> bool:
        """An open schema takes unknown keys as data, so they are no slip in themselves."""
        has_patterns = "patternProperties" in self.schema
        return self.schema.get("additionalProperties") is False and not has_patterns

    @property
    def missing(self) -> set[str]:
        return set(self.schema.get("required", ())) - self.arguments.keys()

    def rename_tool(self, written: str) -> None:
        if written != self.tool:
            self.notes.append(f"{written} → {self.tool}")
            if aliases.is_among(aliases.NAMESPACE.sub("", written), aliases.EDITORS):
                self.arguments.pop("command", None)

    def unwrap(self) -> None:
        while self.is_closed or self.missing:
            keys = [k for k, v in self.arguments.items() if (k, v) != ("name", self.tool)]
            if len(keys) != 1 or (key := keys[0]) in self.real:
                return
            inner = decoded(self.arguments[key])
            is_wrapper = key == self.tool or aliases.is_among(key, aliases.WRAPPERS)
            if not (is_wrapper and isinstance(inner, dict)):
                return
            self.arguments = dict(inner)
            self.notes.append(f"unwrapped {key}")

    def rename_parameters(self) -> None:
        known = aliases.PARAMETER_ALIASES.get(self.tool, {"path": aliases.FILE})
        for key in [key for key in self.arguments if key not in self.real]:
            name = aliases.meant(key, self.real, known)
            if (
                name
                and name not in aliases.PERMISSIONS
                and (self.is_closed or name in self.missing)
            ):
                self.replace(key, {name: self.arguments[key]}, f"{key} → {name}")

    def rescale_timeout(self, is_usual: bool) -> None:
        """A small number can only be seconds, and round thousands from 5,000 only milliseconds."""
        seconds = converted(self.tool, "timeout_ms", self.arguments.get("timeout"), {})
        count = seconds["timeout"] if seconds else 0.0
        if seconds and (count >= 1 if is_usual else count >= 5 and count.is_integer()):
            self.replace("timeout", seconds, "timeout: milliseconds → seconds")

    def convert(self) -> None:
        for key, value in list(self.arguments.items()):
            new = converted(self.tool, key, value, self.arguments)
            is_unknown = self.is_closed and key not in self.real
            if new and new.keys() <= self.real.keys() and (is_unknown or key in new):
                note = f"{key}: made into text" if key in new else f"{key} → {', '.join(new)}"
                self.replace(key, new, note)
            elif is_unknown and (new == {} or aliases.changes_nothing(self.tool, key, value)):
                self.replace(key, {}, f"left out {key}")

    def replace(self, key: str, new: Schema, note: str) -> None:
        del self.arguments[key]
        for name, value in new.items():
            if (present := self.arguments.get(name)) is None:
                self.arguments[name] = value
            elif value is not None and str(value) != str(present):
                raise GivenTwice(f"{name} and {key} differ: give only {name}")
        self.notes.append(note)
