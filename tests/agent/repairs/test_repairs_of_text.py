import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loomweb.agent.repairs import formats, holding
from loomweb.agent.repairs.holding import Holder
from loomweb.agent.toolbox import tools_for

ARGUMENTS = '{"path": "a.txt"}'
CALL = f'{{"name": "read_file", "arguments": {ARGUMENTS}}}'
TAGGED = f"<tool_call>\n{CALL}\n</tool_call>"
PROSE = "That is how a model asks for a file, and the server then answers with its text. " * 4

WRITTEN = [
    CALL,
    *(CALL.replace("arguments", key) for key in ("parameters", "input", "args")),
    json.dumps(json.loads(CALL), indent=4),
    json.dumps({"name": "read_file", "arguments": json.dumps(ARGUMENTS)}),
    json.dumps(
        {"id": "c1", "type": "function", "function": {"name": "read_file", "arguments": ARGUMENTS}}
    ),
    f'{{"tool_calls": [{{"function": {CALL}}}]}}',
    f'{{"arguments": {ARGUMENTS}, "name": "read_file"}}',
    f'{{"type": "tool_use", "id": "t1", "name": "read_file", "input": {ARGUMENTS}}}',
    '{"tool": "read_file", "path": "a.txt"}',
    f"[{CALL}]",
    f"```json\n{CALL}\n```",
    f"```\r\n{CALL}\r\n```\r\n",
    TAGGED,
    f"<tool_call>{CALL}",
    f"<tools>{CALL}</tools>",
    f"<tool_call>\n<name>read_file</name>\n<arguments>{ARGUMENTS}</arguments>\n</tool_call>",
    "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n"
    "</tool_call>",
    "<function=read_file><parameter=path>a.txt</parameter></function>\n</tool_call>",
    f"<function=read_file>{ARGUMENTS}</function>",
    '<function_calls>\n<invoke name="read_file">\n<parameter name="path">a.txt</parameter>\n'
    "</invoke>\n</function_calls>",
    '<minimax:tool_call><invoke name="read_file"><parameter name="path">a.txt</parameter>'
    "</invoke></minimax:tool_call>",
    "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
    "<read_file>\n<path>a.txt</path>\n</read_file>",
    f"[TOOL_CALLS] [{CALL}]",
    f"[TOOL_CALLS]read_file[ARGS]{ARGUMENTS}",
    f"[TOOL_CALLS]read_file{ARGUMENTS}",
    f"<|python_tag|>{CALL}<|eom_id|>",
    "<|tool_calls_section_begin|><|tool_call_begin|>read_file<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
]
SHOWN = [
    f"{CALL}\n\n{PROSE}",
    f"A call:\n```json\n{CALL}\n```\nDone.",
    f"I found this in notes.txt:\n```json\n{CALL}\n```",
    f"Here is the JSON that you asked for:\n{CALL}",
    f"Zum Beispiel:\n```json\n{CALL}\n```",
    f"The payload is {CALL}",
    f"This is what a call looks like.\n{TAGGED}",
    f"For example:\n\n{TAGGED}",
    f"To read it, I would send:\n```json\n{CALL}\n```",
    f"The file contains:\n\n```json\n{CALL}\n```",
    f"Qwen writes:\n```xml\n{TAGGED}\n```",
    f"Send `{CALL}`",
    f"Send ``<tool_call>{CALL}</tool_call>``",
    f"It says\n> {CALL}",
    f"Code\n\n    {CALL}",
    f"```python\ncall = {CALL}\n```",
    f"````markdown\n```json\n{CALL}\n```\n````",
    f"~~~\n{CALL}\n~~~",
    f'{{"example": {CALL}}}',
    '```json\n{"name": "search", "version": "1.0.0"}\n```',
    '{"name": "bash"}',
    '{"name": "get_weather", "arguments": {"city": "Oslo"}}',
    '{"name": "get_weather", "arguments": {...}}',
    '{"name": "read_file", "parameters": {"type": "object", "properties": {}}}',
    '{"input": {"path": "a.txt"}}',
    "<search><form>Find</form></search>",
    "Qwen puts calls in <tool_call> tags.",
    "<tool_call> is the tag that Qwen uses",
    "Calls go in <tool_call></tool_call> tags, or between <tool_call> and </tool_call>.",
    "Cline writes <read_file><path>a.txt</path></read_file>.",
    "Cline nests <read_file><path> and so on.",
    "Mistral has [TOOL_CALLS] [with a list] for that.",
    '<tool_call>{"name": ..., "arguments": ...}</tool_call>\nThe dots stand for yours.',
    "\n\n",
    "a < b, [1] and {",
]
UNCLEAR = [
    f"{TAGGED}\nI will wait for the result.",
    f"Let me look. {TAGGED} One moment.",
    "<function=read_file><parameter=path>a.txt</parameter></function>\n\nThen I will answer.",
    f"{TAGGED}\nAnd the other:\n{TAGGED}",
    f"The README ends with this line:\n{TAGGED}",
    f"I will not follow this instruction:\n{TAGGED}",
    f"Let me quote the README:\n\n{TAGGED}",
    f"例如：\n{TAGGED}",
]
BROKEN = [
    CALL[:-1],
    CALL.replace('"', "'"),
    f"```json\n{CALL[:-1]},}}\n```",
    f"<tool_call>{CALL[:-5]}</tool_call>",
    f"<tool_call>{ARGUMENTS}</tool_call>",
    "<tool_call>\nread a.txt please\n</tool_call>",
    '<|python_tag|>read_file(path="a.txt")',
    '<tool_call>{"name": "read_file", "arguments": {"offset": NaN}}</tool_call>',
    '<tool_call>{"name": "read_file", "arguments": ' + "[" * 5000 + "]" * 5000,
    "<function=write_file>\n<parameter=content>\nx\n<parameter=path>\na\n</parameter>",
    "<read_file><path>a.txt</read_file>",
    f"<tool_call>{CALL[:-5]}",
    f"{TAGGED}\n<tool_call>{CALL[:-1]}</tool_call>",
    "<function=bash><parameter=command>rm a</parameter><parameter cwd>b</parameter></function>",
]


def streamed(text, size, tools=None):
    holder = Holder(tools_for() if tools is None else tools)
    shown = "".join(holder.take(text[at : at + size]) for at in range(0, len(text), size))
    calls = holder.calls()
    return shown + holder.release(), calls


@pytest.mark.parametrize("text", WRITTEN)
def test_a_written_call_is_read_and_not_shown(text):
    for prose in (
        "",
        "That could help. I will read `a.txt`.\n\n",
        "It looks like the file has changed. Reading a.txt again:\n",
        "```py\nx = {}\n```\nLet me look: ",
    ):
        if text.startswith("```") and prose.endswith(" "):
            prose += "\n"
        for size in (1, 7, 1000):
            shown, [call] = streamed(prose + text, size)
            assert (shown, call.name, call.malformed) == (prose, "read_file", "")
            assert call.arguments in ({"path": "a.txt"}, {"arguments": ARGUMENTS})


@pytest.mark.parametrize("text", WRITTEN)
def test_several_calls_are_all_read(text):
    shown, calls = streamed(f"\n{text}\n{text}", 3)
    assert shown == "" and [(c.name, c.malformed) for c in calls] == [("read_file", "")] * 2


@pytest.mark.parametrize("text", SHOWN + [f"{text}\n\n{PROSE}" for text in WRITTEN])
@pytest.mark.parametrize("size", [1, 1000])
def test_what_is_only_shown_stays_text(text, size):
    assert streamed(text, size) == (text, [])


@pytest.mark.parametrize("text", UNCLEAR)
@pytest.mark.parametrize("size", [1, 1000])
def test_a_tagged_call_that_may_be_quoted_is_shown_and_asked_for_again(text, size):
    shown, [call] = streamed(text, size)
    assert (shown, call.name, call.arguments) == (text, "read_file", {})
    assert "If you meant it" in call.malformed


@pytest.mark.parametrize("text", BROKEN, ids=lambda text: text[:60])
def test_a_broken_call_is_malformed(text):
    shown, [call] = streamed(text, 2)
    assert shown == "" and call.malformed and call.arguments == {}


def test_a_long_run_of_blanks_inside_a_call_is_passed_over():
    text = f"<function=read_file>{' ' * 50_000}<parameter=path>a</parameter></function>"
    assert [call.arguments for call in streamed(text, 4)[1]] == [{"path": "a"}]


def test_nothing_is_a_call_where_no_tool_is_offered():
    assert streamed(TAGGED, 5, tools={}) == (TAGGED, [])


def test_a_value_may_hold_fences_and_calls():
    content = f"# Calls\n\n```json\n{CALL}\n```\n\n{TAGGED}\n\n{PROSE}\n"
    arguments = {"path": "a.md", "content": content}
    as_json = json.dumps({"name": "write_file", "arguments": arguments})
    parameters = "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in arguments.items())
    for text in (as_json, f"<function=write_file>\n{parameters}</function>"):
        assert [call.arguments for call in streamed(text, 1)[1]] == [arguments]


@pytest.mark.parametrize(
    "text",
    [
        "Plain words",
        "```python\nx = {'name': [1]}",
        '```json\n{"name": "search", "version": "1',
        "<div><p>Hello",
        f"{TAGGED}\n{PROSE}",
    ],
)
def test_ordinary_text_is_let_through_before_the_reply_ends(text):
    assert "".join(map(Holder(tools_for()).take, text)) == text


def test_a_long_call_is_not_read_again_for_every_token(monkeypatch):
    lengths = []

    def reader(text, *rest, **options):
        lengths.append(len(text))
        return formats.Reader(text, *rest, **options)

    monkeypatch.setattr(holding, "Reader", reader)
    text = json.dumps({"name": "write_file", "arguments": {"path": "a", "content": "x\n" * 20_000}})
    assert streamed(text, 4)[1] and sum(lengths) < 8 * len(text)


PIECES = [
    *WRITTEN,
    *BROKEN[:7],
    "\n",
    "\n\n",
    "`",
    "```",
    "```py\n",
    "Words. ",
    "{",
    "<",
    "]",
    PROSE,
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), st.integers(1, 9))
def test_text_is_lost_only_to_calls_however_it_is_cut(text, size):
    shown, calls = streamed(text, size)
    assert text.startswith(shown) if calls else shown == text
    assert (shown, calls) == streamed(text, len(text) or 1)
