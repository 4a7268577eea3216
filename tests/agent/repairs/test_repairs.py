import json
import threading

import pytest

from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of

WRITE = json.dumps({"name": "Write", "arguments": {"file_path": "b.txt", "content": "new"}})


def deltas(frames):
    return "".join(frame["text"] for frame in of_type(frames, "delta"))


@pytest.mark.parametrize("provider", ["ollama", "openai", "anthropic"])
def test_a_written_call_is_logged_asked_about_and_sent_back_as_it_runs(open_chat, model, provider):
    chat = open_chat()
    chat.turn(f"/model {provider}:scripted")
    model.script(Reply(f"Writing it.\n<tool_call>{WRITE}</tool_call>"))
    frames = chat.turn(answer="once")
    [call], [request] = of_type(frames, "tool_call"), of_type(frames, "permission_request")
    assert call["name"] == request["name"] == "write_file" and "+new" in request["diff"]
    assert call["repairs"] == ["written as text", "Write → write_file", "file_path → path"]
    assert text_of(frames, "tool_result") == "created b.txt"
    assert of_type(frames, "assistant_message")[0]["text"] == "Writing it.\n"
    assert "file_path" not in deltas(frames) + model.latest.everything


def test_the_deltas_of_a_shown_call_add_up_to_the_message(open_chat, model):
    model.script(Reply(text := f"A call:\n```json\n{WRITE}\n```\nDone."))
    frames = open_chat().turn()
    assert deltas(frames) == text_of(frames, "assistant_message") == text
    assert not of_type(frames, "tool_call")


@pytest.mark.parametrize("words", ["{}\nI will wait.", "The README ends with:\n{}"])
def test_a_call_that_may_be_quoted_does_not_run_and_the_turn_goes_on(open_chat, model, words):
    model.script(Reply(text := words.format(f"<tool_call>{WRITE}</tool_call>")))
    frames = open_chat().turn(answer="deny")
    assert of_type(frames, "assistant_message")[0]["text"] == text
    assert not of_type(frames, "permission_request") and "If you meant it" in model.latest.last


def test_a_broken_call_is_answered_with_the_fix(open_chat, model):
    model.script(Reply(WRITE[:-1]))
    assert not of_type(open_chat().turn(), "permission_request")
    assert "as a real tool call" in model.latest.last and "path (string" in model.latest.last


@pytest.mark.parametrize(
    "reply",
    [Reply(WRITE, cut_off=True), Reply(WRITE, [("skill_list", {})]), Reply(WRITE, hang_up=True)],
)
def test_held_text_stays_text_in_a_reply_that_is_not_whole_or_has_calls(open_chat, model, reply):
    model.script(reply)
    frames = open_chat().turn(answer="deny")
    kept = of_type(frames, "assistant_message")[0]["text"]
    assert kept and WRITE.startswith(kept) and not of_type(frames, "permission_request")


def test_a_stop_keeps_the_held_text(open_chat, model):
    model.script(Reply(f"Now: {WRITE}", pause=(pause := threading.Event())))
    chat = open_chat()
    chat.send("send", text="go")
    chat.read_to("delta")
    chat.send("stop")
    frames = chat.read_to("turn_end")
    pause.set()
    assert text_of(frames, "assistant_message").startswith('Now: {"name"')


def test_a_repaired_call_is_refused_in_a_read_only_chat(server, open_chat, model):
    chat = open_chat()
    server.owner.api("PATCH", f"/chats/{chat.id}", read_only=True)
    model.script(calling("Bash", cmd="touch a"))
    assert "read-only" in text_of(chat.turn(answer="deny"), "tool_result")
