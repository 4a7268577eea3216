"""What a tool is."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from loomweb.agent.workspace import Workspace
from loomweb.providers.protocol import ToolSchema


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Output(BaseModel):
    text: str
    failed: bool = False
    digests: tuple[str, ...] = ()  # the project's items whose text it carries
    skill: str = ""
    edits: str = ""
    seen: dict[str, str] = {}  # by path, a hash of each file as the model now knows it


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

    @cached_property
    def schema(self) -> ToolSchema:
        return ToolSchema(self.name, self.description, self.parameters or lean_schema(self.input))


def lean_schema(model: type[BaseModel]) -> dict[str, Any]:
    """Without titles, defaults and bounds: each byte is read before a reply's first word."""
    schema = model.model_json_schema()
    properties = {
        name: {k: v for k, v in (field.get("anyOf", [{}])[0] | field).items() if k in KEPT}
        for name, field in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


KEPT = {"type", "description", "enum", "items"}
