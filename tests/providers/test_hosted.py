"""What hosted and compatible servers send, and what they demand."""

import json
from dataclasses import replace

import pytest

from loomweb.providers import completions, ollama, openai
from loomweb.providers.context_sizes import look_up
from loomweb.providers.protocol import Call, Message, ModelError, Request, Text
from loomweb.providers.replies import delay_in
from tests.providers.conftest import HELLO
from tests.support.model_formats import anthropic_event, event, openai_delta, responses_event
from tests.support.model_server import Reply, ollama_description

CALL = Call("toolu_from_another_model", "skill_list", {})
AFTER_A_CALL = Request(
    "Be brief.",
    (*HELLO.messages, Message("assistant", "", (CALL,)), Message("tool", "none", answers=CALL)),
)
LOOK = {"id": "functions.look:0", "function": {"name": "look", "arguments": "{}"}}


def streamed(*events):
    return Reply(raw="".join(events).encode())


def refusal(body, status=400):
    return Reply(raw=json.dumps(body).encode(), status=status)


def block(index, **fields):
    return anthropic_event("content_block_start", index=index, content_block=fields)


def item(index, **fields):
    return responses_event("output_item.done", output_index=index, item=fields)


@pytest.fixture
def sent_back(ask, model):
    """The body of the request that follows this reply."""

    async def body(name, reply):
        model.script(reply)
        *parts, finished = await ask(name)
        text = "".join(part.text for part in parts if isinstance(part, Text))
        calls = tuple(replace(call, id=f"ours{n}") for n, call in enumerate(finished.calls))
        said = Message("assistant", text, calls, signed_reasoning=finished.signed_reasoning)
        results = [Message("tool", "seen", answers=call) for call in calls]
        await ask(name, Request("Be brief.", (*HELLO.messages, said, *results)))
        return model.latest.body

    return body


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_goes_back_in_the_field_that_it_came_in(sent_back, field):
    thoughts = [openai_delta(**{field: piece}) for piece in ("So", " then")]
    reply = streamed(*thoughts, openai_delta("tool_calls", tool_calls=[LOOK]))
    _, _, said, result = (await sent_back("openai", reply))["messages"]
    assert set(said) == {"role", "content", "tool_calls", field} and said[field] == "So then"
    assert said["tool_calls"][0]["id"] == result["tool_call_id"] == LOOK["id"]


async def test_a_thought_signature_goes_back_on_its_own_call(sent_back):
    signed = {"google": {"thought_signature": "abc"}}
    calls = [LOOK | {"extra_content": signed}, LOOK | {"id": "2"}]
    body = await sent_back("openai", streamed(openai_delta("stop", tool_calls=calls)))
    assert [call.get("extra_content") for call in body["messages"][2]["tool_calls"]] == [
        signed,
        None,
    ]


async def test_reasoning_details_go_back_joined_and_in_order(sent_back):
    text, sealed = (
        {"type": "reasoning.text", "index": 0},
        {"type": "reasoning.encrypted", "data": "x"},
    )
    pieces = [
        text | {"text": "A", "signature": ""},
        text | {"text": "b"},
        text | {"signature": "s"},
        text | {"text": "C"},
        sealed,
        sealed,
    ]
    deltas = [openai_delta(reasoning_details=[piece]) for piece in pieces]
    body = await sent_back("openai", streamed(*deltas, openai_delta("stop", content="Hi")))
    joined = [text | {"text": "Ab", "signature": "s"}, text | {"text": "C"}, sealed, sealed]
    assert body["messages"][2]["reasoning_details"] == joined


async def test_content_may_be_a_list_of_parts(sent_back):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Well"}]},
        {"type": "text", "text": "Yes"},
    ]
    body = await sent_back("openai", streamed(openai_delta("stop", content=parts)))
    assert body["messages"][2] == {"role": "assistant", "content": parts}


async def test_ollama_gets_its_thinking_back(sent_back):
    body = await sent_back("ollama", Reply("Yes", reasoning="So then"))
    assert body["messages"][2] == {"role": "assistant", "content": "Yes", "thinking": "So then"}


async def test_anthropic_gets_its_blocks_back_in_their_order(sent_back):
    blocks = [
        {"type": "thinking", "thinking": "a", "signature": "1"},
        {"type": "text", "text": "First"},
        {"type": "tool_use", "id": "ours0", "name": "look", "input": {}},
        {"type": "redacted_thinking", "data": "2"},
        {"type": "text", "text": "Second"},
        {"type": "tool_use", "id": "ours1", "name": "see", "input": {}},
    ]
    events = [block(index, **fields) for index, fields in enumerate(blocks)]
    body = await sent_back("anthropic", streamed(*events, anthropic_event("message_stop")))
    assert body["messages"][1]["content"] == blocks


async def test_responses_stores_nothing_and_gets_its_items_back(sent_back):
    body = await sent_back("responses", Reply("Yes", [("look", {})], reasoning="Hm"))
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    _, thought, said, call, result = body["input"]
    assert (thought["id"], thought["encrypted_content"]) == ("item_0", "sealed")
    assert (said["id"], said["content"][0]["text"], call["id"]) == ("item_1", "Yes", "item_2")
    assert call["call_id"] == result["call_id"] == "ours0"


async def test_reasoning_that_is_only_an_id_stays_behind_and_a_phase_goes_back(sent_back):
    content = [{"type": "output_text", "text": "Yes"}]
    reply = streamed(
        item(0, type="reasoning", id="rs", summary=[]),
        item(1, type="message", id="msg", phase="final_answer", content=content),
        responses_event("completed", response={}),
    )
    _, said = (await sent_back("responses", reply))["input"]
    assert "id" not in said and (said["phase"], said["content"][0]["text"]) == (
        "final_answer",
        "Yes",
    )


@pytest.mark.parametrize(
    "reply",
    [
        Reply("To use function tools, use /v1/responses", status=400),
        Reply("This model is only supported in v1/responses", status=404),
    ],
)
async def test_a_refusal_that_points_to_responses_is_followed_from_then_on(ask, model, reply):
    model.script(reply)
    await ask("openai")
    await ask("openai")
    assert [r.path for r in model.requests] == ["/v1/chat/completions", *["/v1/responses"] * 2]


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("", "/responses"),
        ("https://eu.api.openai.com/v1/", "/responses"),
        ("https://api.openai.com.example/v1", "/chat/completions"),
    ],
)
def test_openai_itself_is_asked_for_responses(monkeypatch, url, path):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    named = openai.OpenAI("m", None)
    assert named.plan(HELLO, named.demands.known).path == path


@pytest.mark.parametrize(
    ("body", "mark"),
    [
        ({"error": "`reasoning_content` must be passed back"}, '"reasoning_content": " "'),
        (
            [{"error": {"message": "is missing a thought_signature"}}],
            json.dumps(completions.UNSIGNED),
        ),
    ],
)
async def test_a_call_that_lacks_its_reasoning_is_filled_in_on_demand(ask, model, body, mark):
    model.script(refusal(body))
    await ask("openai", AFTER_A_CALL)
    await ask("openai", AFTER_A_CALL)
    assert [mark in request.everything for request in model.requests] == [False, True, False]


async def test_a_server_that_refuses_stream_options_and_long_ids_is_suited(ask, model):
    extra = {
        "detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]
    }
    model.script(
        refusal({"message": extra}, 422), refusal({"message": "Tool call id: length of 9"})
    )
    await ask("openai", AFTER_A_CALL)
    *_, said, result = model.latest.body["messages"]
    assert "stream_options" not in model.latest.body and len(result["tool_call_id"]) == 9
    assert said["tool_calls"][0]["id"] == result["tool_call_id"]


async def test_a_refusal_that_nothing_suits_is_not_asked_again(ask, model):
    model.fallback = Reply("Invalid `signature` in `thinking` block", status=400)
    with pytest.raises(ModelError, match=r"Invalid `signature`.* /clear"):
        await ask("anthropic")
    assert len(model.requests) == 1


async def test_a_signature_that_the_server_rejects_is_left_out(ask, model):
    said = Message("assistant", "Hi", signed_reasoning=({"type": "thinking", "signature": "old"},))
    model.script(Reply("Invalid `signature` in `thinking` block", status=400))
    await ask("anthropic", Request("", (*HELLO.messages, said, *HELLO.messages)))
    assert ['"old"' in request.everything for request in model.requests] == [True, False]


@pytest.mark.parametrize(
    ("name", "reply", "reason"),
    [
        (
            "openai",
            streamed(
                openai_delta(refusal="Not "),
                openai_delta("stop", refusal="that", tool_calls=[LOOK]),
            ),
            "Not that",
        ),
        ("openai", streamed(openai_delta("content_filter", tool_calls=[LOOK])), "content filter"),
        (
            "responses",
            streamed(
                item(0, type="function_call", name="look"),
                item(1, type="message", content=[{"type": "refusal", "refusal": "Not that"}]),
                responses_event("completed", response={}),
            ),
            "Not that",
        ),
        (
            "anthropic",
            streamed(
                block(0, type="tool_use", name="look"),
                anthropic_event("message_delta", delta={"stop_reason": "refusal"}),
                anthropic_event("message_stop"),
            ),
            "no reason",
        ),
    ],
)
async def test_a_declined_reply_has_a_reason_and_no_call(ask, model, name, reply, reason):
    model.script(reply)
    finished = (await ask(name))[-1]
    assert reason in finished.refusal and finished.calls == ()


async def test_a_stream_may_end_with_done_alone(ask, model):
    model.script(streamed(openai_delta(tool_calls=[LOOK]), "data: [DONE]\n\n"))
    assert [call.name for call in (await ask("openai"))[-1].calls] == ["look"]


async def test_a_call_that_the_server_rejects_is_handed_on_for_repair(ask, model):
    written = json.dumps({"name": "look", "arguments": {"file": "a"}})
    model.script(streamed(event({"error": {"message": "no", "failed_generation": written}})))
    assert (await ask("openai"))[-1].calls == (Call("", "look", {"file": "a"}),)


@pytest.mark.parametrize(
    ("reply", "requests", "fix"),
    [
        (Reply("see /quotaincrease, retry after 1ms", status=429), 8, "Send again later"),
        (refusal([{"error": {"message": "quota", "retryDelay": "0.001s"}}], 429), 8, "quota. Send"),
        (refusal({"error": {"message": "no", "code": "insufficient_quota"}}, 429), 1, "Add credit"),
        (Reply("Please try again in 9m59s", status=429), 1, "Send again in 10 minutes"),
        (
            Reply(raw=b"<html><title>Bad Gateway</title>", status=502),
            4,
            "502: Bad Gateway. The fault",
        ),
        (Reply(raw=b"<html>Welcome"), 1, "did not stream a reply.* OPENAI_BASE_URL"),
        (streamed(event({"error": {"code": 429, "message": "retry in 1ms"}})), 8, "later"),
    ],
)
async def test_what_may_pass_is_waited_out_and_then_names_the_fix(ask, model, reply, requests, fix):
    model.fallback = reply
    with pytest.raises(ModelError, match=fix):
        await ask("openai")
    assert len(model.requests) == requests


async def test_ollamas_own_failures_name_a_fix(ask, model):
    model.script(*[Reply("internal error", status=500)] * 4, Reply("a b", hang_up=True))
    for words in ("500: internal error. Ollama's log", "broke off: Ollama at .* hung up. Ollama's"):
        with pytest.raises(ModelError, match=words):
            await ask("ollama")


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("try again in 1m2.5s", 62.5),
        ("retry after 7 seconds", 7),
        ("in 3s", 0),
        ("Retry in 20ms", 0.02),
    ],
)
def test_a_wait_may_be_given_in_words(words, seconds):
    assert delay_in(words) == seconds


async def test_claude_may_write_as_much_as_its_server_says(ask, model):
    model.pages["/v1/models/m"] = {"max_input_tokens": 200_000, "max_tokens": 64_000}
    await ask("anthropic")
    assert model.latest.body["max_tokens"] == 64_000
    await ask("anthropic", Request("x" * 450_000, HELLO.messages))
    assert 40_000 < model.latest.body["max_tokens"] <= 50_000


@pytest.mark.parametrize(
    ("name", "effort", "field", "value"),
    [
        ("openai", "off", "reasoning_effort", "none"),
        ("responses", "low", "reasoning", {"effort": "low", "summary": "auto"}),
        ("anthropic", "high", "output_config", {"effort": "high"}),
        ("anthropic", "off", "thinking", {"type": "disabled"}),
        ("ollama", "off", "think", False),
        ("ollama", "medium", "think", "medium"),
    ],
)
async def test_each_protocol_has_its_word_for_an_effort(ask, model, name, effort, field, value):
    model.pages["/api/show"] = ollama_description(capabilities=["completion", "thinking"])
    await ask(name, replace(HELLO, effort=effort))
    assert model.latest.body[field] == value


async def test_an_older_claude_gets_a_budget_and_a_refused_effort_names_the_fix(ask, model):
    model.script(Reply("adaptive thinking is not supported on this model", status=400))
    await ask("anthropic", replace(HELLO, effort="low"))
    assert model.latest.body["thinking"] == {"type": "enabled", "budget_tokens": 2048}
    model.script(Reply("Unsupported parameter: reasoning_effort", status=400))
    with pytest.raises(ModelError, match="/effort default"):
        await ask("openai", replace(HELLO, effort="low"))


@pytest.mark.parametrize(
    ("model", "url", "size"),
    [
        ("gemini-unheard-of", "https://gateway.example", 1_000_000),
        ("gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai", 1_048_576),
        ("kimi-k2.5", "https://api.moonshot.ai/v1", 262_144),
        ("claude-haiku-4-5", "https://gateway.example", 200_000),
        ("deepseek-r1:8b", "http://127.0.0.1:1/v1", 0),
        ("unheard-of", "https://api.openai.com/v1", 128_000),
    ],
)
def test_the_table_gives_context_sizes_of_hosted_models_alone(model, url, size):
    assert look_up(model, url) == size


async def test_a_servers_own_context_size_wins_over_the_table(provider, model):
    model.pages["/v1/models"] = {
        "data": [{"id": "models/gpt-4o", "context_length": 9000}, {"id": "b"}]
    }
    assert (await openai.OpenAI("gpt-4o", None).abilities(fresh=True)).context == 9000
    assert (await openai.OpenAI("gpt-4o-mini", None).abilities()).context == 128_000
    model.pages["/v1/models"] = {"data": [{"id": "gpt-4o", "owned_by": "organization_owner"}]}
    model.pages["/api/v0/models"] = {"data": [{"id": "gpt-4o", "loaded_context_length": 4096}]}
    assert (await openai.OpenAI("gpt-4o", None).abilities()).context == 4096


async def test_a_cloud_or_embedding_model_is_never_the_default(provider, model):
    chats = ["completion", "tools"]
    unfit = [
        {"name": "far", "remote_host": "https://cloud.example", "capabilities": chats},
        {"name": "vectors", "capabilities": ["embedding"]},
        {"name": "vectors-of-an-older-ollama"},
    ]
    fit = [
        {"name": "talks", "capabilities": ["completion"]},
        {"name": "works", "capabilities": chats},
    ]
    model.pages["/api/show"] = ollama_description(capabilities=["embedding"])
    for listed, chosen in ((unfit, None), (unfit + fit[:1], "talks"), (unfit + fit, "works")):
        model.pages["/api/tags"] = {"models": listed}
        assert await ollama.default_model() == chosen


async def test_the_official_clients_other_keys_are_read_and_never_shown(ask, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "token-of-a-gateway")
    for name, key in (("anthropic", "token-of-a-gateway"), ("ollama", "sk-very-secret")):
        model.script(Reply(f"bad {key}", status=401))
        with pytest.raises(ModelError, match=rf"bad \[key\]. Check {name.upper()}_A"):
            await ask(name)
        assert model.latest.headers["Authorization"] == f"Bearer {key}"


async def test_a_smaller_context_of_our_own_does_not_shorten_claudes_reply(provider, model):
    model.pages["/v1/models/m"] = {"max_input_tokens": 200_000, "max_tokens": 64_000}
    request = Request("x" * 60_000, HELLO.messages)
    assert [part async for part in provider("anthropic", 32768).stream(request)]
    assert model.latest.body["max_tokens"] == 64_000


@pytest.mark.parametrize(("status", "fix"), [(500, "Ollama's log"), (429, "Send again later")])
async def test_a_failure_before_the_first_request_names_a_fix(provider, model, status, fix):
    model.pages["/api/show"] = Reply("internal error", status=status)
    with pytest.raises(ModelError, match=f"{status}: internal error. {fix}"):
        await provider("ollama").abilities()


async def test_one_broken_model_does_not_hide_the_others(provider, model):
    model.pages["/api/show"] = Reply("bad manifest", status=500)
    fit = {"name": "works", "capabilities": ["completion", "tools"]}
    model.pages["/api/tags"] = {"models": [{"name": "broken"}, fit]}
    assert await ollama.default_model() == "works"
