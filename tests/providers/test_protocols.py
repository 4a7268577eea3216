import json
from email.utils import formatdate

import httpx
import pytest

from loomweb.providers import ollama
from loomweb.providers.protocol import (
    Abilities,
    Call,
    ContextOverflow,
    Message,
    ModelError,
    Reasoning,
    Request,
    Retrying,
    Text,
    ToolSchema,
)
from loomweb.providers.transport import retry_after
from tests.support.model_formats import anthropic_event, event, openai_delta, responses_event
from tests.support.model_server import Reply, ollama_description
from tests.support.services import free_port

each_protocol = pytest.mark.parametrize("name", ["ollama", "openai", "responses", "anthropic"])
CALL = Call("c1", "read_file", {"path": "é"})
AFTER_A_CALL = Request(
    "Be brief.",
    (
        Message("user", "hi"),
        Message("assistant", "", (CALL,)),
        Message("tool", "text", answers=CALL),
        Message("user", "so?"),
    ),
    (ToolSchema("read_file", "Reads", {"type": "object"}),),
)


def joined(parts, kind):
    return "".join(part.text for part in parts if isinstance(part, kind))


@each_protocol
async def test_reasoning_text_and_calls_arrive(ask, model, name):
    calls = [("read_file", {"path": "é\u2028"}), ("skill_list", {})]
    model.script(Reply("Déjà vu 🧵", calls, reasoning="Let me see"))
    parts = await ask(name)
    assert (joined(parts, Reasoning), joined(parts, Text)) == ("Let me see", "Déjà vu 🧵")
    assert [(call.name, call.arguments) for call in parts[-1].calls] == calls
    assert parts[-1].input_tokens > 0


@each_protocol
async def test_a_reply_cut_by_length_has_no_calls(ask, model, name):
    model.script(Reply("So", [("bash", {"command": "rm -r build"})], cut_off=True))
    finished = (await ask(name))[-1]
    assert finished.cut_off and finished.calls == ()


@each_protocol
@pytest.mark.parametrize("hang_up", [False, True])
async def test_a_stream_that_breaks_off_is_an_error(ask, model, name, hang_up):
    start = {
        "ollama": '{"message": {"content": "Once"}, "done": false}\n',
        "openai": openai_delta(content="Once"),
        "responses": responses_event("output_text.delta", delta="Once") + "data: [DONE]\n\n",
        "anthropic": anthropic_event(
            "content_block_delta", index=0, delta={"type": "text_delta", "text": "Once"}
        ),
    }
    model.script(Reply(raw=start[name].encode(), hang_up=hang_up))
    with pytest.raises(ModelError, match="broke off"):
        await ask(name)
    assert len(model.requests) == 1


@each_protocol
async def test_an_error_under_status_200_gives_the_servers_words(ask, model, name):
    error = {"error": {"message": "the runner died"}}
    model.script(
        Reply(raw=(json.dumps(error) + "\n" if name == "ollama" else event(error)).encode())
    )
    with pytest.raises(ModelError, match="the runner died"):
        await ask(name)


@each_protocol
async def test_a_busy_server_is_asked_again_after_its_own_delay(ask, model, name):
    model.script(
        Reply("slow down", status=429, headers={"retry-after-ms": "20"}), Reply("busy", status=529)
    )
    parts = await ask(name)
    assert (
        isinstance(parts[0], Retrying)
        and parts[0].seconds == 0.02
        and "slow down" in parts[0].cause
    )
    assert joined(parts, Text) == "ok" and len(model.requests) == 3


async def test_an_overload_event_is_retried(ask, model):
    overloaded = anthropic_event(
        "error", error={"type": "overloaded_error", "message": "Overloaded"}
    )
    model.script(Reply(raw=overloaded.encode()))
    assert joined(await ask("anthropic"), Text) == "ok"


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Reply("down", status=503), 4),
        (Reply("later", status=429, headers={"Retry-After": "3600"}), 1),
        (Reply("Failed to parse tool call arguments as JSON", status=500), 1),
        (Reply("bad", status=400), 1),
    ],
)
async def test_retrying_has_limits(ask, model, reply, requests):
    model.fallback = reply
    with pytest.raises(ModelError, match=reply.text):
        await ask("openai")
    assert len(model.requests) == requests


def test_retry_after_may_be_a_date():
    past = httpx.Headers({"Retry-After": formatdate(0, usegmt=True)})
    future = httpx.Headers({"Retry-After": formatdate(2**33, usegmt=True)})
    assert (
        retry_after(past)
        == retry_after(httpx.Headers({"Retry-After": "soon"}))
        == 0
        < retry_after(future)
    )


@pytest.mark.parametrize(
    "words",
    [
        "the input length exceeds the context length",
        "request (9 tokens) exceeds the available context size (8 tokens)",
        "This model's maximum context length is 8 tokens",
        "prompt is too long: 9 tokens > 8 maximum",
    ],
)
async def test_an_overflow_is_told_from_other_errors(ask, model, words):
    model.script(Reply(words, status=400))
    with pytest.raises(ContextOverflow):
        await ask("openai")


async def test_a_refused_key_names_its_setting_and_not_itself(ask, model):
    model.script(Reply("Incorrect key sk-very-secret", status=401))
    with pytest.raises(ModelError, match=r"Incorrect key \[key\]. Check OPENAI_API_KEY"):
        await ask("openai")


async def test_a_server_that_is_down_names_the_fix(ask, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match=r"Cannot reach Ollama at .* `ollama serve`"):
        await ask("ollama")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(ModelError, match=r"Cannot reach the OpenAI-.* OPENAI_BASE_URL"):
        await ask("openai")


async def test_an_unknown_model_names_the_fix(ask, model):
    model.pages["/api/show"] = Reply("model 'm' not found", status=404)
    with pytest.raises(ModelError, match=r"not found. Run `ollama pull m`"):
        await ask("ollama")


async def test_ollama_is_told_not_to_cut_in_silence_and_gets_arguments_as_an_object(ask, model):
    await ask("ollama", AFTER_A_CALL)
    body = model.latest.body
    assert (body["truncate"], body["shift"], body["options"]) == (False, False, {"num_ctx": 32768})
    assert "think" not in body and body["messages"][3]["tool_name"] == "read_file"
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"path": "é"}


async def test_ollama_says_what_a_model_can_do(provider, ask, model):
    model.pages["/api/show"] = ollama_description(4096, ["completion", "thinking"])
    assert await provider("ollama", context=9000).abilities() == Abilities(4096, tools=False)
    await ask("ollama")
    assert model.latest.body["think"] is True


async def test_llama_cpp_says_what_a_model_can_do(provider, model):
    props = {
        "default_generation_settings": {"n_ctx": 2048},
        "chat_template_caps": {"supports_tools": False},
    }
    model.pages["/props"] = props
    assert await provider("openai").abilities() == Abilities(2048, tools=False)


async def test_anthropic_gets_results_first_and_cache_marks(ask, model):
    await ask("anthropic", AFTER_A_CALL)
    body = model.latest.body
    assert [message["role"] for message in body["messages"]] == ["user", "assistant", "user"]
    result, text = body["messages"][-1]["content"]
    assert (
        result["tool_use_id"] == "c1"
        and "cache_control" in text
        and "cache_control" in body["system"][0]
    )
    assert model.latest.headers["x-api-key"] == "sk-very-secret" and body["max_tokens"] > 0


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("box.example", "http://box.example:11434"),
        ("https://box.example/llm/", "https://box.example/llm"),
        ("::1", "http://[::1]:11434"),
    ],
)
def test_ollama_host_may_lack_a_scheme_or_a_port(host, url):
    assert ollama.address(host) == url


@pytest.mark.parametrize("name", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("page", "words"),
    [
        (Reply("bad key", status=401), "_API_KEY"),
        ({"data": [{"id": "a"}, {"id": "b"}]}, "does not list m"),
    ],
)
async def test_a_fresh_check_finds_a_bad_key_or_name(provider, model, name, page, words):
    model.pages["/v1/models"] = page
    assert (await provider(name).abilities()).tools
    with pytest.raises(ModelError, match=words):
        await provider(name).abilities(fresh=True)
