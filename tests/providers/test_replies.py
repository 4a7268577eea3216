import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loomweb.providers import anthropic, completions, ollama, responses
from loomweb.providers.protocol import ModelError
from loomweb.providers.replies import call_from
from tests.support import model_formats
from tests.support.model_formats import anthropic_event, openai_delta
from tests.support.model_server import Reply

READERS = {
    "ollama": ollama.Reader,
    "openai": completions.Reader,
    "responses": responses.Reader,
    "anthropic": anthropic.Reader,
}
REPLY = Reply("Déjà vu", [("search", {"pattern": "é"})], reasoning="Hm")


def read(name, *chunks):
    reader = READERS[name]()
    parts = [part for chunk in (*chunks, b"\n\n") for part in reader.read(chunk)]
    return [*parts, reader.finish()]


def stream_of(name):
    return "".join(getattr(model_formats, name)(REPLY, 5)).encode()


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stream_reads_the_same_byte_by_byte_and_with_any_line_end(name, line_end):
    stream = stream_of(name)
    respelt = stream.replace(b"\n", line_end)
    assert read(name, *(bytes([byte]) for byte in respelt)) == read(name, stream)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def with_one_value_replaced(value, data):
    if not (value and isinstance(value, dict | list) and data.draw(st.integers(0, 3))):
        return data.draw(JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = with_one_value_replaced(value[key], data)
    return value


@pytest.mark.parametrize("name", READERS)
@given(data=st.data())
def test_a_stream_of_the_wrong_shape_is_a_model_error_or_sound(name, data):
    lines = stream_of(name).decode().split("\n")
    index = data.draw(st.sampled_from([i for i, line in enumerate(lines) if "{" in line]))
    start = lines[index].index("{")
    lines[index] = lines[index][:start] + json.dumps(
        with_one_value_replaced(json.loads(lines[index][start:]), data)
    )
    with suppress(ModelError):
        *pieces, finished = read(name, "\n".join(lines).encode())
        assert all(isinstance(piece.text, str) for piece in pieces)
        assert all(
            isinstance(call.id + call.name, str) and isinstance(call.arguments, dict)
            for call in finished.calls
        )


def test_calls_with_no_index_and_comments_between_them_stay_apart():
    def piece(arguments, **fields):
        return openai_delta(
            tool_calls=[
                {
                    **fields,
                    "function": {"name": ("id" in fields and "f") or None, "arguments": arguments},
                }
            ]
        )

    stream = (
        piece('{"a"', id="1")
        + ": ping\n\n"
        + piece(": 1}")
        + piece("", id="2")
        + openai_delta("tool_calls")
    )
    assert [(c.id, c.arguments) for c in read("openai", stream.encode())[-1].calls] == [
        ("1", {"a": 1}),
        ("2", {}),
    ]


def test_anthropic_counts_cached_input_and_keeps_signed_thinking():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    extra = anthropic_event("message_delta", delta={}, usage=usage) + anthropic_event("unheard_of")
    finished = read("anthropic", stream_of("anthropic"), extra.encode())[-1]
    assert finished.input_tokens == 321
    assert finished.signed_reasoning == (
        {"type": "thinking", "thinking": "Hm", "signature": "signed"},
    )


@pytest.mark.parametrize(
    "arguments", ['{"a', "[1]", '{"a": NaN}', '{"a":' * 5000, '{"a":' * 99 + "1" + "}" * 99]
)
def test_arguments_that_cannot_be_used_are_marked_and_emptied(arguments):
    call = call_from("1", "f", arguments)
    assert call.malformed and call.arguments == {}


def test_arguments_that_were_encoded_twice_are_read():
    assert call_from("1", "f", json.dumps('{"a": 1}')).arguments == {"a": 1}
