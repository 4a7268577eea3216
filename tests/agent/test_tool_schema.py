import json
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import Field

from loomweb.agent.tool import Input, lean_schema


class Step(Input):
    title: str
    state: Literal["open", "done"] = "open"


class Tree(Input):
    title: str
    children: list["Tree"] = []


class Plan(Input):
    title: str | None = Field(None, description="short", max_length=9)
    steps: list[Step] = []
    owner: Step | None = None
    size: int | str | None = None
    counts: dict[str, int] = {}
    kind: Literal["plan"] = "plan"
    pair: tuple[int, str] | None = None
    gaps: list[int | None] = []
    tree: Tree | None = None


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("title", "a", 1),
        ("steps", [{"title": "a", "state": "done"}], [{"title": "a", "state": "x"}]),
        ("owner", {"title": "a"}, {}),
        ("size", "big", []),
        ("counts", {"a": 1}, {"a": "b"}),
        ("kind", "plan", "other"),
        ("pair", [1, "a"], ["a", 1]),
        ("gaps", [1, None], ["a"]),
        ("tree", {"title": "a", "children": [{"title": "b"}]}, {"title": "a", "children": [{}]}),
    ],
)
def test_a_lean_schema_takes_and_refuses_what_its_model_does(name, good, bad):
    validator = Draft202012Validator(lean_schema(Plan))
    assert validator.is_valid({name: good}) and not validator.is_valid({name: bad})


def test_only_a_recursive_definition_is_referred_to():
    schema = lean_schema(Plan)
    assert list(schema["$defs"]) == ["Tree"] and "Step" not in json.dumps(schema)
    assert schema["properties"]["title"] == {"type": "string", "description": "short"}


def test_an_input_may_hold_itself():
    validator = Draft202012Validator(lean_schema(Tree))
    assert validator.is_valid({"title": "a", "children": [{"title": "b"}]})
    assert not validator.is_valid({"title": "a", "children": [{"title": 1}]})
