"""How a script gets a result of a shape that it chose."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from pydantic import RootModel

from loomweb.agent.tool import Output, Tool
from loomweb.base.errors import BadInput
from loomweb.sandbox.workspace import ToolError, Workspace

NAME = "submit_result"

Arguments = RootModel[dict[str, Any]]


def result_in(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> object:
    """A tool's arguments are an object, so any other result goes under `result`."""
    return arguments if schema.get("type", "object") == "object" else arguments.get("result")


def submit_tool(schema: Mapping[str, Any]) -> Tool[Arguments, Output]:
    # Late, since it takes 8 MB that a server has no use for.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(dict(schema))
    except SchemaError as error:
        raise BadInput(f"the output schema is not a JSON Schema: {error.message}") from error
    validator = kind(schema, registry=Registry())  # an empty registry fetches no remote $ref

    def submit(arguments: Arguments, workspace: Workspace) -> Output:
        try:
            errors = list(islice(validator.iter_errors(result_in(arguments.root, schema)), 10))  # type: ignore[arg-type]
        except Unresolvable as error:
            raise ToolError(
                f"the schema refers to something that it does not hold: {error}"
            ) from error
        if errors:
            faults = "; ".join(f"{error.json_path}: {error.message[:300]}" for error in errors)
            raise ToolError(f"the result does not fit: {faults}")
        return Output(text="accepted")

    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    wrapped = {
        "type": "object",
        "properties": {"result": schema},
        "required": ["result"],
        **definitions,
    }
    return Tool(
        NAME,
        "Hand in your result. You must end the task with this call.",
        Arguments,
        submit,
        safe=True,
        closes=lambda output: not output.failed,
        parameters={"type": "object", **schema}
        if schema.get("type", "object") == "object"
        else wrapped,
    )
