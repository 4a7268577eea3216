import pytest

from loomweb.agent.calls import checked
from loomweb.agent.progress import logged_calls
from loomweb.agent.tool import Input, Output, Tool
from loomweb.agent.toolbox import tools_for
from loomweb.providers.protocol import Call
from loomweb.sandbox.workspace import ToolError

A = {"path": "a"}
LS = {"command": "ls"}
EDIT = A | {"old_string": "x", "new_string": "y"}


def logged(name, arguments, tools=None):
    return logged_calls([Call("c", name, arguments)], [], tools or tools_for())[0]


@pytest.mark.parametrize(
    ("name", "arguments", "tool", "meant"),
    [
        ("Read", {"file_path": "a"}, "read_file", A),
        ("functions.read_file:0", A, "read_file", A),
        ("readFile", {"filePath": "a", "Limit": "5"}, "read_file", A | {"limit": 5}),
        ("read_file", {"path": "a", "file_path": "a"}, "read_file", A),
        ("read_file", {"path": None, "file_path": "a"}, "read_file", A),
        ("read_file", {"arguments": {"input": '{"path": "a"}'}}, "read_file", A),
        ("read_file", {"name": "read_file", "parameters": A}, "read_file", A),
        ("read_file", {"path": ["a"], "offset": "", "limit": "null"}, "read_file", A),
        ("read_file", {"path": 5, "offset": 2.0}, "read_file", {"path": "5", "offset": 2}),
        (
            "read",
            A | {"end_line": "7", "start_line": 3},
            "read_file",
            A | {"offset": 3, "limit": 5},
        ),
        ("read_file", {"target_file": "a", "should_read_entire_file": True}, "read_file", A),
        (
            "str_replace_editor",
            A | {"command": "view", "view_range": [4, -1]},
            "read_file",
            A | {"offset": 4},
        ),
        (
            "str_replace_based_edit_tool",
            A | {"command": "str_replace", "old_str": "x", "new_str": "y"},
            "edit_file",
            EDIT,
        ),
        ("edit", {"filePath": "a", "oldString": "x", "newString": "y"}, "edit_file", EDIT),
        ("replace", EDIT | {"expected_replacements": 1, "instruction": "Fix"}, "edit_file", EDIT),
        ("Write", A | {"content": {"é": 1}}, "write_file", A | {"content": '{\n  "é": 1\n}\n'}),
        ("write_to_file", A | {"content": ""}, "write_file", A | {"content": ""}),
        ("Bash", LS | {"timeout": 5000, "description": "List"}, "bash", LS | {"timeout": 5}),
        ("bash", LS | {"timeout": 120000}, "bash", LS | {"timeout": 120}),
        ("bash", LS | {"timeout": "5000"}, "bash", LS | {"timeout": 5}),
        ("bash", LS | {"timeout": "7200"}, "bash", LS | {"timeout": 7200}),
        ("Bash", LS | {"timeout": 30, "tty": False}, "bash", LS | {"timeout": 30}),
        ("Bash", LS | {"run_in_background": False}, "bash", LS | {"background": False}),
        ("Bash", LS | {"run_in_background": True}, "bash", LS | {"background": True}),
        ("shell", {"command": ["bash", "-lc", "ls"], "workdir": "a"}, "bash", LS | {"cwd": "a"}),
        ("exec_command", {"cmd": ["ls"], "timeout_ms": 500}, "bash", LS | {"timeout": 0.5}),
        ("shell", {"command": ["cat", "a b", "$X"]}, "bash", {"command": "cat 'a b' '$X'"}),
        ("bash", LS | {"network": "False"}, "bash", LS | {"network": False}),
        ("Grep", {"pattern": "x", "-n": True}, "search", {"pattern": "x"}),
        ("Glob", {"pattern": "*.py"}, "list_files", {"glob": "*.py"}),
        ("list_directory", {"dir_path": "a"}, "list_files", A),
        ("Skill", {"skill": "a"}, "skill_get", {"name": "a"}),
    ],
)
def test_a_slip_with_one_meaning_is_repaired(name, arguments, tool, meant):
    call = logged(name, arguments)
    assert (call.name, call.arguments) == (tool, meant) and call.repairs
    checked(call, tools_for())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("bash", {"command": '["a"]', "timeout": 2000, "cwd": None}),
        ("write_file", {"path": "5", "content": '{"a": 1}'}),
        ("edit_file", EDIT | {"new_string": ""}),
        ("skill_get", {"name": "skill_get"}),
    ],
)
def test_a_right_call_is_left_alone(name, arguments):
    call = logged(name, arguments)
    assert (call.name, call.arguments, call.repairs) == (name, arguments, ())


@pytest.mark.parametrize(
    ("name", "arguments", "fix"),
    [
        ("apply_patch", {}, "unknown tool apply_patch. The tools are: read_file, list_files"),
        ("str_replace_editor", {"command": "insert"}, "The tools are"),
        ("read_file", A | {"file_path": "b"}, "path and file_path differ: give only path"),
        ("read_file", A | {"limit": 2, "end_line": 9}, "limit and end_line differ"),
        ("read_file", A | {"start_line": 9, "end_line": 2}, "end_line"),
        ("read_file", {"path": ["a", "b"]}, r"path \(string, required\), offset \(integer, opt"),
        ("read_file", A | {"limit": "2.5"}, "limit"),
        ("write_file", A | {"content": "x", "append": True}, "append"),
        ("write_file", A | {"content": ["x", "y"]}, "content"),
        ("write_file", A | {"content": None}, "content"),
        ("replace", EDIT | {"expected_replacements": 2}, "expected_replacements"),
        ("Bash", LS | {"tty": True}, "tty"),
        ("Bash", LS | {"dangerouslyDisableSandbox": True}, "unsandboxed"),
        ("shell", LS | {"sandbox_permissions": "require_escalated"}, "unsandboxed"),
        ("bash", LS | {"Network": True}, "Network"),
        ("shell", {"command": ["ls", "|", "wc"]}, "command"),
        ("shell", {"command": ["cd a", "ls"]}, "command"),
    ],
)
def test_any_other_slip_is_answered_with_the_fix(name, arguments, fix):
    with pytest.raises(ToolError, match=fix):
        checked(logged(name, arguments), tools_for())


class Place(Input):
    line: int


class Added(Input):
    file_path: str = ""
    description: str = ""
    tags: list[str] = []
    places: list[Place] = []


def test_an_added_tool_is_repaired_and_its_own_names_win():
    tools = {**tools_for(), "Read": Tool("Read", "", Added, lambda *_: Output(text=""))}
    given = {"filePath": "a", "description": "b", "tags": "x", "places": '[{"line": "3"}]'}
    call = logged("Read", given, tools)
    meant = {"file_path": "a", "description": "b", "tags": ["x"], "places": [{"line": 3}]}
    assert (call.name, call.arguments) == ("Read", meant)


NUMBER = {"properties": {"n": {"type": "integer"}}, "required": ["n"]}
NESTED = {"type": "array", "items": {"$ref": "#/$defs/a"}}


@pytest.mark.parametrize(
    ("schema", "arguments", "meant"),
    [
        (NUMBER, {"n": "5", "description": "kept"}, {"n": 5, "description": "kept"}),
        (NUMBER, {"result": {"N": 5}}, {"n": 5}),
        (NUMBER, {"n": "NaN"}, {"n": "NaN"}),
        ({}, {"input": {"n": "5"}}, {"input": {"n": "5"}}),
        ({"type": "array", "items": {"type": "number"}}, {"result": '["1"]'}, {"result": [1]}),
        ({"type": "array"}, {"result": "a, b"}, {"result": "a, b"}),
        ({"type": ["integer", "boolean"]}, {"result": "1"}, {"result": "1"}),
        (NESTED | {"$defs": {"a": NESTED}}, {"result": 1}, {"result": [1]}),
    ],
)
def test_a_result_is_fitted_to_its_schema_and_loses_nothing(schema, arguments, meant):
    assert logged("submit_result", arguments, tools_for(schema)).arguments == meant
