"""A provider from elsewhere, built on the parts that docs/architecture.md offers."""

from types import SimpleNamespace

import pytest

from loomweb.agent.asking import Asking
from loomweb.agent.events import UserMessage
from loomweb.instructions.approved import Instructions
from loomweb.providers import openai
from loomweb.providers.protocol import Abilities, Finished, Text
from loomweb.providers.replies import ReplyReader
from loomweb.providers.transport import Endpoint
from tests.providers.conftest import HELLO
from tests.support.model_server import Reply


@pytest.fixture
def post(model):
    async def parts(reader):
        body = {"messages": [*map(openai.wire, HELLO.messages)], **openai.function_tools(())}
        stream = Endpoint("Mine", model.url, "").stream("/v1/chat/completions", body, reader)
        return [part async for part in stream]

    return parts


async def test_it_may_borrow_the_parts_of_chat_completions(post, model):
    model.script(Reply("Yes"))
    assert (await post(openai.Reader))[0] == Text("Yes")
    assert model.latest.body["messages"] == [{"role": "user", "content": "hello"}]


async def test_its_reader_may_read_and_finish_in_its_own_way(post, model):
    class PlainText(ReplyReader):
        take = calls = None

        def read(self, chunk):
            return [Text(chunk.decode())] if chunk.strip() else []

        def finish(self):
            return Finished()

    model.script(Reply(raw=b"Yes"))
    *words, end = await post(PlainText)
    assert "".join(word.text for word in words) == "Yes" and end == Finished()


async def test_reasoning_that_the_log_cannot_hold_goes_back_within_its_turn(root):
    signed, events = ({"signature": b"\xff"},), [UserMessage(text="hello")]

    async def stream(request):
        yield Text("Yes")
        yield Finished(signed_reasoning=signed)

    async def instructions():
        return Instructions(root)

    async def emit(*new):
        events.extend(new)

    host = SimpleNamespace(
        instructions=instructions, events=events, effort="", emit=emit, stream=lambda *_: None
    )
    host.reach = SimpleNamespace(attachments=None)
    asking = Asking(host, SimpleNamespace(name="mine", stream=stream), Abilities(9000))
    await asking.reply({})
    assert events[-1].carried is None
    assert (await asking.request({})).messages[-1].signed_reasoning == signed
