"""The loop with a host in memory: no server and no database."""

import pytest

from loomweb.agent import events
from loomweb.agent.host import Verdict
from loomweb.agent.loop import run_turn
from loomweb.agent.tool import Input, Output, Preview, Tool
from loomweb.instructions.approved import Instructions
from loomweb.providers.protocol import Abilities, Call, Finished, Text
from loomweb.sandbox.reach import Reach


class Ring(Input):
    times: int


class Host:
    effort, jobs, mcp = "", None, None

    def __init__(self, root, effect="run", answer="once"):
        self.reach, self.approved = Reach(root, root.parent / "snapshots"), Instructions(root)
        self.events = [events.UserMessage(text="go")]
        self.effect, self.answer, self.decided, self.rung = effect, answer, [], []
        preview = lambda arguments, workspace: Preview(f"Ring {arguments.times} times")  # noqa: E731
        self.tools = {"ring": Tool("ring", "Ring the bell.", Ring, self.ring, preview=preview)}

    def ring(self, arguments, workspace):
        self.rung.append(arguments.times)
        return Output(text="rung")

    async def instructions(self):
        return self.approved

    async def emit(self, *emitted):
        self.events += emitted

    def stream(self, stream, text):
        pass

    async def take_steering(self):
        return False

    async def decide(self, request):
        self.decided.append(request.summary)
        return Verdict(self.effect, "it is night")

    async def ask(self, request):
        await self.emit(request, events.PermissionAnswer(call=request.call, answer=self.answer))
        return self.events[-1]

    async def call_starts(self, request, by):
        pass

    async def call_ended(self, result, changed):
        await self.emit(result)

    def results(self):
        return [event.text for event in self.events if isinstance(event, events.ToolResult)]


class Model:
    name = "scripted"

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    async def abilities(self, fresh=False):
        return Abilities(context=8192)

    async def stream(self, request):
        self.requests.append(request)
        calls = self.replies.pop(0) if self.replies else []
        if not calls:
            yield Text("Done.")
        yield Finished(tuple(Call(f"c{times}", "ring", {"times": times}) for times in calls))


async def test_the_model_gets_the_hosts_tools_and_its_calls_run_in_order(root):
    host, model = Host(root), Model([1, 2], [3])
    assert await run_turn(host, model) == "done"
    assert [tool.name for tool in model.requests[0].tools] == ["ring"]
    assert host.rung == [1, 2, 3] and host.decided == [f"Ring {n} times" for n in (1, 2, 3)]


@pytest.mark.parametrize(
    ("effect", "answer", "result"),
    [
        ("ask", "once", "rung"),
        ("ask", "deny", "permission denied by user"),
        ("refuse", "once", "error: it is night"),
    ],
)
async def test_the_host_decides_each_gated_call(root, effect, answer, result):
    host = Host(root, effect, answer)
    await run_turn(host, Model([1]))
    assert host.results()[0].startswith(result) and host.rung == ([1] if result == "rung" else [])
    assert any(event.type == "permission_request" for event in host.events) == (effect == "ask")


async def test_a_turn_goes_on_from_its_log_and_runs_no_call_twice(root):
    first = Host(root)
    await run_turn(first, Model([1, 2]))
    cut = next(n for n, event in enumerate(first.events) if event.type == "tool_result") + 1
    second, model = Host(root), Model()
    second.events = first.events[:cut]
    assert await run_turn(second, model) == "done"
    assert second.rung == [2] and len(model.requests) == 1
