import threading

import pytest

from loomweb.operations import tool_trial
from loomweb.operations.checks import check_tools
from loomweb.providers.catalog import model_named
from loomweb.providers.protocol import Call, Finished, Text
from tests.support.model_server import Reply, calling

CALLING = calling("count_lines", path="README.md")


@pytest.fixture(params=["ollama", "openai", "anthropic"])
def checked(request, model, monkeypatch, tmp_path):
    monkeypatch.setenv("OLLAMA_HOST", model.url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)

    async def checks(*replies):
        model.script(*replies)
        return await check_tools(model_named(f"{request.param}:m", None, tmp_path))

    return checks


class Replying:
    def __init__(self, *ends):
        self.ends, self.requests = list(ends), []

    async def stream(self, request):
        self.requests.append(request)
        yield Text("Counting.")
        yield self.ends.pop(0)


@pytest.mark.parametrize(
    ("reply", "level"), [(CALLING, "ok"), (Reply("Many."), "warn"), (calling("wc"), "warn")]
)
async def test_a_second_request_holds_a_call_and_its_result(checked, model, reply, level):
    assert [check.level for check in await checked(reply)] == [level, "ok"]
    first, second = model.requests
    assert "count_lines" in str(first.body["tools"])
    assert second.body["messages"][-2]["role"] == "assistant" and second.last == "42 lines"


@pytest.mark.parametrize(("before", "step"), [([], "first"), ([CALLING], "second")])
async def test_a_failure_names_its_step_the_servers_words_and_a_fix(checked, before, step):
    failed = (await checked(*before, Reply("samphire is required", status=400)))[-1]
    assert failed.level == "FAIL" and failed.text.startswith(f"the {step} request")
    assert "samphire is required" in failed.text and "choose another model" in failed.text


async def test_a_reply_that_never_ends_fails(checked, monkeypatch):
    monkeypatch.setattr(tool_trial, "STEP_SECONDS", 0.2)
    [failed] = await checked(Reply("one two", pause=(pause := threading.Event())))
    pause.set()
    assert failed.level == "FAIL" and "No whole answer" in failed.text


async def test_signed_reasoning_goes_back_and_every_call_is_answered():
    calls = tuple(Call(id, "count_lines", {"path": id}) for id in "ab")
    model = Replying(Finished(calls, signed_reasoning=({"signature": "s"},)), Finished())
    await check_tools(model)
    _, reply, *results = model.requests[1].messages
    assert (reply.text, reply.signed_reasoning) == ("Counting.", ({"signature": "s"},))
    assert reply.calls == calls == tuple(result.answers for result in results)


@pytest.mark.parametrize("before", [[], [Finished()]])
async def test_a_refusal_is_reported(before):
    failed = (await check_tools(Replying(*before, Finished(refusal="content_filter"))))[-1]
    assert failed.level == "FAIL" and "declined: content_filter" in failed.text
