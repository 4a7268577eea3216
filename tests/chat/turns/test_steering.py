import threading

import pytest

from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of
from tests.support.uploads import upload

WAITS = calling("bash", command="echo go; until [ -e done ]; do sleep 0.05; done")


def steer(chat, text, **fields):
    chat.send("steer", text=text, key=text.strip("/").replace(" ", "-"), **fields)
    chat.read_to("accepted")


def begin(chat, model, reply=WAITS, until="output_delta"):
    model.script(reply)
    chat.send("send", text="begin")
    chat.read_to(until, answer="once")


def order_in(server, chat):
    shown = ("user_message", "assistant_message", "tool_result", "turn_end")
    events = (event for event in server.owner.events(chat.id) if event["type"] in shown)
    return [
        e["text"] if e["type"] == "user_message" else e.get("reason", e["type"]) for e in events
    ]


def test_it_joins_the_next_request_and_passes_the_queue(server, model, open_chat, root):
    begin(chat := open_chat(), model)
    chat.send("send", text="queued")
    file = upload(server.owner, chat.id, "a.txt", b"lovage").json()["id"]
    for _ in range(2):
        steer(chat, "use sorrel", attachments=[file])
    steer(chat, "/help")
    (root / "done").touch()
    for _ in range(3):
        chat.read_to("turn_end")
    assert "use sorrel" in model.requests[1].last and "lovage" in model.requests[1].last
    assert order_in(server, chat) == [
        *("begin", "tool_result", "use sorrel", "assistant_message", "done"),
        *("queued", "assistant_message", "done", "/help", "done"),
    ]


def test_during_the_last_reply_it_makes_the_turn_go_on(server, model, open_chat):
    begin(chat := open_chat(), model, Reply("a b", pause=(pause := threading.Event())), "delta")
    steer(chat, "and more")
    pause.set()
    assert text_of(chat.read_to("turn_end"), "assistant_message") == "a b\nok"
    chat.send("steer", text="with no turn")
    assert not of_type(chat.read_to("turn_end"), "user_message")[0]["steers"]


@pytest.mark.parametrize("ending", ["stopped", "interrupted"])
def test_it_is_logged_once_if_the_turn_ends_first(start_server, model, root, ending):
    server = start_server()
    begin(chat := server.owner.new_chat(server.owner.register(root)), model)
    steer(chat, "use sorrel")
    if ending == "stopped":
        chat.send("stop")
    else:
        server.kill()
        last = server.start().owner.events(chat.id)[-1]
        chat = server.owner.join(chat.id, after=last["seq"] - 1)
    chat.read_to("turn_end")
    steer(chat, "use sorrel")
    assert order_in(server, chat) == ["begin", "tool_result", "use sorrel", ending]
    chat.turn("/retry")
    assert model.latest.everything.count("use sorrel") == 1 and len(model.requests) == 2
