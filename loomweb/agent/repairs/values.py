"""Gives a value the JSON type that its schema asks for, where only one reading is possible."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from pydantic import BaseModel

from loomweb.agent.tool import Tool
from loomweb.providers.replies import call_from

Schema = Mapping[str, Any]

TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NOTHING = (None, "", "null", "None")
DEEPEST_REFERENCE = 8
MOST_CHOICES = 500  # an MCP server's schema may refer to itself from each of many branches


def schema_of(tool: Tool[Any, Any]) -> Schema:
    """In full, where the model is sent a lean one."""
    model: type[BaseModel] = tool.input
    return tool.parameters or input_schema(model)


@cache
def input_schema(model: type[BaseModel]) -> Schema:
    return {"additionalProperties": False} | model.model_json_schema()


def choices(schema: object, root: Schema) -> list[Schema]:
    """The alternatives that a schema allows, each with one `type`, or with none if any will do."""
    return list(islice(alternatives(schema, root, 0), MOST_CHOICES))


def alternatives(schema: object, root: Schema, depth: int) -> Iterator[Schema]:
    if not isinstance(schema, Mapping) or depth > DEEPEST_REFERENCE:
        yield {}
    elif "$ref" in schema:
        target: Any = root
        for step in schema["$ref"].removeprefix("#").split("/")[1:]:
            target = target.get(step) if isinstance(target, Mapping) else None
        yield from alternatives(target, root, depth + 1) if schema["$ref"].startswith("#") else [{}]
    elif kinds := schema.get("type"):
        for kind in kinds if isinstance(kinds, list) else [kinds]:
            yield {**schema, "type": kind}
    elif branches := schema.get("anyOf") or schema.get("oneOf"):
        for branch in branches:
            yield from alternatives(branch, root, depth + 1)
    else:
        kinds = dict.fromkeys(TYPES.get(type(member)) for member in schema.get("enum", ()))
        yield from ({**schema, "type": kind} for kind in kinds) if kinds else [schema]


def has_type(value: object, choice: Schema) -> bool:
    kind = TYPES.get(type(value))
    return choice.get("type", kind) in (kind, "number" if kind == "integer" else kind)


def decoded(value: Any) -> Any:
    """What JSON text holds, however often it was encoded. Any other value is left as it is."""
    with suppress(ValueError, RecursionError):
        while isinstance(value, str):
            inner = json.loads(value, strict=False)
            if call_from("", "", {"value": inner}).malformed:  # no event could hold it
                break
            value = inner
    return value


def readings(value: Any, kind: str) -> Iterator[Any]:
    """The value as that type, if it can be read as one."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    inner = decoded(value)
    if has_type(value, {"type": kind}):
        yield value
    elif kind == "string":
        if isinstance(value, int | float):
            yield json.dumps(value)
    elif kind == "boolean":
        if (word := str(value).strip().lower()) in TRUTHS:
            yield TRUTHS[word]
    elif has_type(inner, {"type": kind}):
        yield inner
    elif kind == "integer" and isinstance(inner, float) and inner.is_integer():
        yield int(inner)
    elif kind == "array" and is_one_item(value):
        yield [value]


def is_one_item(value: object) -> bool:
    """Text with a separator may be one item or several."""
    return value not in NOTHING and not (isinstance(value, str) and set(value) & set("[,\n"))


@dataclass
class Fitting:
    root: Schema
    repairs: list[str] = field(default_factory=list)

    def value(self, value: Any, schema: object, place: str) -> Any:
        allowed = choices(schema, self.root)
        if not any(has_type(value, choice) for choice in allowed):
            found = [new for choice in allowed for new in readings(value, choice["type"])]
            if len({repr(new) for new in found}) != 1:
                return value
            was, value = value, found[0]
            self.repairs.append(f"{place}: {TYPES[type(was)]} → {TYPES[type(value)]}")
            if value == [was] and self.holds_lists(allowed):  # or it would be wrapped for ever
                return value
        match value, [choice for choice in allowed if has_type(value, choice)]:
            case dict(), [only]:
                return self.fields(value, only, f"{place}.")
            case list(), [only] if "prefixItems" not in only:
                return [self.value(item, only.get("items"), f"{place}[]") for item in value]
        return value

    def fields(self, given: Mapping[str, Any], schema: Schema, prefix: str = "") -> dict[str, Any]:
        fitted = {}
        for key, value in given.items():
            wanted = schema.get("properties", {}).get(key)
            if key not in schema.get("required", ()) and self.is_blank(value, wanted):
                self.repairs.append(f"left out the empty {prefix}{key}")
            else:
                fitted[key] = self.value(value, wanted, prefix + key)
        return fitted

    def is_blank(self, value: object, schema: object) -> bool:
        """Whether the model meant "no value", in a form that the schema does not allow."""
        return value in NOTHING and not any(
            has_type(value, choice)
            and value in choice.get("enum", [value])
            and not (value == "" and choice.get("minLength"))
            for choice in choices(schema, self.root)
        )

    def holds_lists(self, allowed: list[Schema]) -> bool:
        items = (item for choice in allowed for item in choices(choice.get("items"), self.root))
        return any(item.get("type") == "array" for item in items)
