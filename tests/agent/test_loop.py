import shutil
import threading

import pytest

from tests.support.files import skill_files
from tests.support.model_formats import openai_delta
from tests.support.model_server import Reply, calling, ollama_description
from tests.support.server import of_type, text_of


def test_a_turn_has_a_step_limit(open_chat, model):
    model.fallback = calling("skill_list")
    assert open_chat().turn()[-1]["reason"] == "limit" and len(model.requests) == 100


def test_the_same_failing_call_ends_the_turn(open_chat, model):
    model.fallback = calling("read_file", path="absent")
    frames = open_chat().turn()
    assert frames[-1]["reason"] == "limit" and "kept failing" in text_of(frames, "notice")
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("reply", "reason", "words"),
    [(Reply(""), "error", "empty reply"), (Reply("So", cut_off=True), "limit", "cut off")],
)
def test_an_empty_or_cut_reply_is_not_passed_off_as_done(open_chat, model, reply, reason, words):
    model.script(reply)
    frames = open_chat().turn()
    assert frames[-1]["reason"] == reason and words in text_of(frames, "notice")


def test_a_reply_that_breaks_off_keeps_its_text_and_is_an_error(open_chat, model):
    model.script(Reply(raw=b'{"message": {"content": "Once"}}\n{"error": "the runner died"}\n'))
    frames = open_chat().turn()
    assert of_type(frames, "assistant_message")[0]["partial"] and "runner died" in text_of(
        frames, "notice"
    )
    assert frames[-1]["reason"] == "error"


def test_broken_arguments_go_back_as_an_error_and_are_not_sent_again(open_chat, model):
    call = {"index": 0, "id": "k1", "function": {"name": "read_file", "arguments": '{"pa'}}
    chat = open_chat()
    chat.turn("/model openai:scripted")
    model.script(Reply(raw=openai_delta("tool_calls", tool_calls=[call]).encode()))
    assert "not valid JSON" in text_of(chat.turn(), "tool_result")
    assert model.latest.body["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_text_that_no_database_can_hold_is_stored_and_streamed_alike(open_chat, model):
    model.script(Reply("a\0b \ud800c", [("read_file", {"path": "\0\ud800"})]))
    frames = open_chat().turn()
    assert frames[-1]["reason"] == "done"
    assert of_type(frames, "assistant_message")[0]["text"] == "a\ufffdb \ufffdc"


def test_signed_reasoning_goes_back_with_its_call(open_chat, model):
    chat = open_chat()
    chat.turn("/model anthropic:scripted")
    model.script(Reply("", [("skill_list", {})], reasoning="Look first"))
    assert of_type(chat.turn(), "assistant_message")[0]["reasoning"] == "Look first"
    assert model.latest.body["messages"][1]["content"][0]["signature"] == "signed"


def test_a_model_without_tools_is_sent_none_and_the_user_is_told(open_chat, model):
    model.pages["/api/show"] = ollama_description(capabilities=["completion"])
    chat = open_chat()
    chat.turn("/model ollama:talker")
    assert "cannot use tools" in text_of(chat.turn(), "notice") and "tools" not in model.latest.body


def test_losing_the_projects_directory_ends_the_turn(open_chat, root):
    chat = open_chat()
    shutil.rmtree(root)
    frames = chat.turn()
    assert frames[-1]["reason"] == "error" and "moved or deleted" in text_of(frames, "notice")


def test_a_running_turn_makes_no_further_request_with_what_was_withdrawn(server, open_chat, model):
    chat, pause = (
        open_chat({"AGENTS.md": "quince"} | skill_files("tansy", "walnut")),
        threading.Event(),
    )
    model.script(
        calling("read_file", path="AGENTS.md"), Reply("a b", [("skill_list", {})], pause=pause)
    )
    chat.send("send", text="/skill:tansy go on")
    chat.read_to("delta")
    server.owner.decide(chat.project, "forget")
    pause.set()
    chat.read_to("turn_end")
    assert all(word not in model.latest.everything for word in ("quince", "walnut", "tansy"))
    assert "go on" in model.latest.everything


def test_a_retry_shows_its_wait_and_does_not_resend_what_was_withdrawn_meanwhile(
    server, open_chat, model
):
    chat = open_chat({"AGENTS.md": "quince"})
    model.script(Reply("busy", status=503, headers={"Retry-After": "3"}))
    chat.send("send", text="go")
    while "Trying again in 3 s" not in chat.read_to("notice")[-1]["text"]:
        pass
    server.owner.decide(chat.project, "never")
    assert (
        chat.read_to("turn_end")[-1]["reason"] == "done" and "quince" not in model.latest.everything
    )
