"""What a tool is."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from loomweb.base.caching import cached_property
from loomweb.providers.protocol import ToolSchema
from loomweb.sandbox.workspace import Workspace


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Output(BaseModel):
    text: str
    failed: bool = False
    status: int | None = None  # a command's exit status
    digests: tuple[str, ...] = ()  # the project's items whose text it carries
    skill: str = ""
    quotes: tuple[str, ...] = ()  # the skills whose files it shows
    edits: str = ""
    unwatched: bool = False  # no snapshot could tell what it changed
    seen: dict[str, str] = {}  # by path, a hash of each file as the model now knows it
    reached: tuple[str, ...] = ()  # by a command through the proxy, each as HOST:PORT
    refused: tuple[str, ...] = ()  # by the proxy
    picture: str = ""  # as `Store.keep_picture` names it
    global_contents: tuple[str, ...] = ()  # of the global skills whose text it carries


@dataclass(frozen=True)
class Preview:
    """What a person is asked to allow. The fields are those of `PermissionRequest`."""

    summary: str
    command: str = ""
    diff: str = ""
    cautions: tuple[str, ...] = ()
    always_asks: bool = False
    approver_only: bool = False
    basis: str = ""
    folder: str = ""
    grant: str = ""
    confined: bool = False
    sandboxed: bool = False
    network: bool = False
    hosts: tuple[str, ...] = ()


In = TypeVar("In", bound=BaseModel)
Out = TypeVar("Out", bound=Output)


@dataclass(frozen=True)
class Tool(Generic[In, Out]):
    """A plain function runs in a thread. It raises `ToolError` for what the model can correct."""

    name: str
    description: str
    input: type[In]
    run: Callable[[In, Workspace], Out | Awaitable[Out]]
    safe: bool = False  # it runs without asking
    preview: Callable[[In, Workspace], Preview] | None = None  # by default, the arguments
    closes: Callable[[Out], bool] | None = None  # no further tool runs in this turn
    parameters: Mapping[str, Any] | None = None  # in place of the input's own schema
    runs_commands: bool = False  # so the host watches the instruction sources meanwhile

    @cached_property
    def schema(self) -> ToolSchema:
        return ToolSchema(self.name, self.description, self.parameters or lean_schema(self.input))


def lean_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Without titles, defaults and bounds: each byte is read before a reply's first word.

    Definitions are written out in place, since some servers drop `$ref`. A recursive one stays.
    """
    schema = model.model_json_schema()
    definitions, recursive = schema.get("$defs", {}), dict[str, Any]()

    def lean(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [lean(member, inside) for member in node]
        if not isinstance(node, dict):
            return node
        kept = {key: value for key, value in node.items() if key in KEPT}
        kept |= {
            key: lean(node[key], inside) for key in NESTED if node.get(key, False) is not False
        }
        if "properties" in node:
            kept["properties"] = {
                name: lean(field if name in node.get("required", ()) else not_null(field), inside)
                for name, field in node["properties"].items()
            }
        if "$ref" not in node:
            return kept
        name = node["$ref"].rpartition("/")[2]
        if name in inside or name not in definitions:
            if name in definitions and name not in recursive:
                recursive[name] = {}
                recursive[name] = lean(definitions[name], (name,))
            return {"$ref": node["$ref"]} | kept
        return lean(definitions[name], (*inside, name)) | kept

    top = {key: value for key, value in lean(schema, ()).items() if key != "description"}
    extra = {"$defs": recursive} if recursive else {}
    return {"type": "object", "properties": {}, "required": []} | top | extra


def not_null(field: dict[str, Any]) -> dict[str, Any]:
    """A field that may be left out has no need of null."""
    choices = [choice for choice in field.get("anyOf", ()) if choice != {"type": "null"}]
    rest = {key: value for key, value in field.items() if key != "anyOf"}
    return rest | {"anyOf": choices} if choices[1:] else (choices or [{}])[0] | rest


KEPT = {"type", "description", "enum", "const", "format", "required"}
NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
