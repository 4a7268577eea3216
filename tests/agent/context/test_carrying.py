"""What goes back to a model, and what a retry sends."""

import json
import threading
from datetime import date
from types import SimpleNamespace

import pytest

from loomweb.agent.asking import Asking, described, request_for
from loomweb.agent.context.carrying import basis_of, with_carried
from loomweb.agent.events import Carried, Usage
from loomweb.instructions import prompt
from loomweb.instructions.approved import Instructions
from loomweb.providers.protocol import Abilities, Message, Request, ToolSchema
from tests.support.files import skill_files
from tests.support.model_formats import anthropic_event
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of

THOUGHTFUL = Reply("", [("skill_list", {})], reasoning="sorrel")
ASKED = Request("rules", (Message("user", "hi"),), (ToolSchema("look", "", {}),))


@pytest.mark.parametrize(
    ("recipient", "system", "asked", "tools", "fits"),
    [
        ("a", "rules", "hi", ASKED.tools, True),
        ("b", "rules", "hi", ASKED.tools, False),
        ("a", "other rules", "hi", ASKED.tools, False),
        ("a", "rules", "a summary", ASKED.tools, False),
        ("a", "rules", "hi", (), False),
    ],
)
def test_it_goes_back_only_while_all_before_it_is_the_same(recipient, system, asked, tools, fits):
    carried = Carried(basis=basis_of(ASKED, "a"), value=({"sealed": 1},))
    later = Request(system, (Message("user", asked), Message("assistant", "Yes")), tools)
    sent = with_carried(later, [Usage(tokens=1, context=1, carried=carried)], recipient)
    assert sent.messages[1].signed_reasoning == (carried.value if fits else ())


async def test_a_turn_keeps_its_date_past_midnight(root, monkeypatch):
    async def instructions():
        return Instructions(root)

    reach = SimpleNamespace(attachments=None)
    host = SimpleNamespace(instructions=instructions, events=[], effort="", reach=reach)
    asking = Asking(host, SimpleNamespace(name="m"), Abilities(9000))
    evening = await asking.request({})
    monkeypatch.setattr(prompt, "date", SimpleNamespace(today=lambda: date(2099, 1, 1)))
    assert await asking.request({}) == evening and str(asking.day) in evening.system


@pytest.mark.parametrize("provider", ["ollama", "openai", "responses", "anthropic"])
def test_it_goes_back_in_later_turns_and_forks_to_its_own_model(server, open_chat, model, provider):
    chat = open_chat()
    chat.turn(f"/model {provider}:scripted")
    model.script(THOUGHTFUL, Reply("Done", reasoning="borage"))
    chat.turn()
    chat.turn(f"/model {provider}:another")
    chat.turn("and you?")
    assert "sorrel" not in model.latest.everything
    chat.turn(f"/model {provider}:scripted")
    fork = server.owner.api("POST", f"/chats/{chat.id}/fork", text="")
    for each in (chat, server.owner.join(fork["id"], after=fork["last_seq"])):
        each.turn()
        assert 0 < model.latest.everything.index("sorrel") < model.latest.everything.index("borage")


def test_it_outlives_the_process_and_reaches_no_client(start_server, model, root):
    server = start_server(LOOMWEB_MODEL="responses:scripted")
    chat = server.owner.new_chat(server.owner.register(root))
    model.script(THOUGHTFUL)
    frames = chat.turn()
    server.stop()
    server.start().owner.join(chat.id, after=frames[-1]["seq"]).turn()
    assert "sealed" in model.latest.everything
    export = server.owner.http.get(f"/api/chats/{chat.id}/export?format=jsonl").text
    assert "sealed" not in json.dumps([frames, server.owner.events(chat.id), export])
    assert of_type(frames, "usage")[0]["input"] > 0


def test_it_leaves_with_the_instructions_that_it_may_quote(server, open_chat, model):
    chat = open_chat({"AGENTS.md": "sorrel"})
    model.script(THOUGHTFUL)
    chat.turn()
    server.owner.decide(chat.project, "never")
    chat.turn()
    assert "sorrel" not in model.latest.everything


def test_a_declined_reply_is_not_kept_and_its_reason_is_shown(open_chat, model):
    ending = {"stop_reason": "refusal", "stop_details": {"explanation": "Against policy."}}
    stream = [
        anthropic_event(
            "content_block_delta", index=0, delta={"type": "text_delta", "text": "First"}
        ),
        anthropic_event("message_delta", delta=ending),
        anthropic_event("message_stop"),
    ]
    chat = open_chat()
    chat.turn("/model anthropic:scripted")
    model.script(Reply(raw="".join(stream).encode()))
    frames = chat.turn()
    assert frames[-1]["reason"] == "error" and "Against policy" in text_of(frames, "notice")
    chat.turn("another way")
    assert "First" not in model.latest.everything


def said(request):
    return [(m["role"], m["content"]) for m in request.body["messages"][1:]]


def test_a_retry_goes_on_from_the_last_result_without_the_broken_reply(open_chat, model):
    chat = open_chat()
    model.script(calling("skill_list"), Reply(raw=b'{"message": {"content": "Once"}}\n'))
    assert chat.turn("go")[-1]["reason"] == "error"
    failed = model.latest
    assert chat.turn("/retry")[-1]["reason"] == "done" and said(model.latest) == said(failed)
    assert "no unfinished turn" in text_of(chat.turn("/retry"), "notice")
    assert len(model.requests) == 3


def test_an_unanswered_message_sent_twice_is_asked_once(open_chat, model):
    chat = open_chat()
    model.script(Reply("no", status=400))
    for _ in range(3):
        chat.turn("go")
    assert said(model.latest) == [("user", "go"), ("assistant", "ok"), ("user", "go")]


def test_a_retry_after_compact_still_holds_the_message(open_chat, model):
    chat = open_chat()
    model.script(Reply("no", status=400))
    for text in ("find samphire", "/compact", "/retry"):
        chat.turn(text)
    assert [role for role, _ in said(model.latest)] == ["user", "assistant", "user"]
    assert model.latest.last == "find samphire"


def test_a_retry_does_not_load_a_skill_that_was_withdrawn(server, open_chat, model):
    chat = open_chat(skill_files("tansy", "walnut"))
    model.script(Reply("no", status=400))
    chat.turn("/skill:tansy")
    server.owner.decide(chat.project, "never")
    assert "unknown command" in text_of(chat.turn("/retry"), "notice") and len(model.requests) == 1


def test_roles_alternate_after_a_stop_and_an_undo(open_chat, model):
    chat, pause = open_chat(), threading.Event()
    model.script(calling("write_file", path="a", content="a"), Reply("a b", pause=pause))
    chat.send("send", text="go")
    chat.read_to("tool_result", answer="once")
    chat.send("stop")
    chat.read_to("turn_end")
    pause.set()
    assert of_type(chat.turn("/undo"), "undone")
    chat.turn("next")
    roles = [role for role, _ in said(model.latest)]
    assert roles == ["user", "assistant", "tool", "assistant", "user", "assistant", "user"]


def test_an_effort_is_checked_and_kept_with_the_chat(open_chat, model):
    chat = open_chat()
    chat.turn("/model openai:scripted")
    assert "off, low, medium, high" in text_of(chat.turn("/effort utmost"), "notice")
    for typed, sent in (("HIGH", "high"), ("default", None)):
        chat.turn(f"/effort {typed}")
        chat.turn()
        assert model.latest.body.get("reasoning_effort") == sent


def test_a_command_from_elsewhere_can_describe_the_next_request(root):
    assert "Date: 2" in request_for([], Instructions(root), {}, 9000, {}).system
    assert "of 9,000 tokens" in described([], Instructions(root), {}, 9000)
