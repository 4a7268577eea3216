import json
import socket
import threading

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from loomweb.base.errors import TooFast
from loomweb.chat import limits
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, text_of, wait_for


@pytest.fixture
def busy(open_chat, model):
    """A chat whose reply has stopped half-way until `chat.go_on()`."""
    chat, pause = open_chat(), threading.Event()
    model.script(Reply("one two three four", pause=pause))
    chat.send("send", text="count")
    chat.frames, chat.go_on = chat.read_to("delta"), pause.set
    yield chat
    pause.set()


def test_what_was_sent_live_equals_a_fresh_load(server, open_chat, model):
    chat = open_chat({"AGENTS.md": "quince"})
    model.script(Reply("Writing.", [("write_file", {"path": "a", "content": "é"})], reasoning="Hm"))
    frames = chat.turn(answer="once") + chat.turn("/help")
    assert [frame for frame in frames if "seq" in frame] == server.owner.events(chat.id)
    assert "".join(frame["text"] for frame in of_type(frames, "delta")) == "Writing.ok"


def test_messages_queue_in_order_and_one_can_be_taken_out(server, busy, model):
    for text in ("second", "dropped", "third"):
        busy.send("send", text=text, key=text)
        busy.read_to("accepted")
    queue = server.owner.api("GET", f"/chats/{busy.id}")["queue"]
    server.owner.api("DELETE", f"/chats/{busy.id}/queue/{queue[1]['id']}")
    busy.go_on()
    for _ in range(3):
        busy.read_to("turn_end")
    assert [request.last for request in model.requests] == ["count", "second", "third"]


def test_a_message_sent_again_with_its_key_runs_once(server, open_chat):
    chat = open_chat()
    chat.send("send", text="once", key="k")
    chat.read_to("turn_end")
    chat.send("send", text="once", key="k")
    chat.turn("next")
    assert text_of(server.owner.events(chat.id), "user_message") == "once\nnext"


def test_a_stop_with_nothing_running_does_not_stop_the_next_turn(open_chat):
    chat = open_chat()
    chat.send("stop")
    assert chat.turn()[-1]["reason"] == "done"


def test_a_stop_while_permission_is_asked_runs_nothing(open_chat, model, root):
    chat = open_chat()
    model.script(calling("bash", command="touch ran"))
    chat.send("send", text="go")
    call = chat.read_to("permission_request")[-1]["call"]
    chat.send("stop")
    assert "not run" in text_of(chat.read_to("turn_end"), "tool_result")
    chat.send("permission", call=call, answer="once")
    assert (
        "No permission request waits" in chat.read_to("error")[-1]["text"]
        and not (root / "ran").exists()
    )


def test_each_request_needs_an_answer_of_its_own(open_chat, model, root):
    chat = open_chat()
    model.script(Reply("", [("write_file", {"path": name, "content": ""}) for name in "ab"]))
    chat.send("send", text="go")
    first = chat.read_to("permission_request")[-1]["call"]
    chat.send("permission", call=first, answer="once")
    second = chat.read_to("permission_request")[-1]["call"]
    chat.send("permission", call=first, answer="once")
    chat.read_to("error")
    assert not (root / "b").exists()
    chat.send("permission", call=second, answer="deny")
    assert chat.read_to("turn_end")[-1]["reason"] == "done"


def test_deleting_a_chat_ends_its_turn_and_its_file_and_no_audit_record(server, busy):
    before = server.run("audit", "export").stdout
    server.owner.api("DELETE", f"/chats/{busy.id}")
    with pytest.raises(ConnectionClosed):
        busy.read_to("turn_end")
    assert busy.id in before and server.run("audit", "export").stdout == before
    assert not (server.home / f"sessions/{busy.id}.jsonl").exists()


def test_a_shared_chat_is_live_and_read_only_until_it_is_unshared(server, teammate, busy):
    server.owner.api("PUT", f"/projects/{busy.project}/members/teammate", role="member")
    assert teammate.api("POST", "/chats", project=busy.project)["others_running"] == ["owner"]
    server.owner.api("PATCH", f"/chats/{busy.id}", shared=True)
    reader = teammate.join(busy.id)
    assert reader.read_to("delta")[-1]["text"].startswith("one")
    for frame in ({"kind": "stop"}, {"kind": "send", "text": "mine"}):
        reader.send(**frame)
        assert "read-only" in reader.read_to("error")[-1]["text"]
    busy.go_on()
    assert reader.read_to("turn_end")[-1]["reason"] == "done"
    busy.send("send", text="/resume")
    assert text_of(reader.read_to("turn_end"), "notice") == "(shown to the author only)"
    server.owner.api("PATCH", f"/chats/{busy.id}", shared=False)
    with pytest.raises(ConnectionClosed):
        reader.receive()


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (b"\x00", "as text"),
        ('{"type": "dance"}', "dance"),
        ('{"type": "permission", "call": "1", "answer": "yes"}', "answer"),
        ('{"type": "send", "text": " "}', "empty"),
        ("[" * 100_000, "bad frame"),
        (json.dumps({"type": "send", "text": "é" * 140_000}), "256 KiB"),
    ],
    ids=["binary", "unknown", "answer", "empty", "deep", "long"],
)
def test_a_bad_frame_is_named_and_the_socket_goes_on(open_chat, frame, words):
    chat = open_chat()
    chat.socket.send(frame)
    assert words in chat.read_to("error")[-1]["text"] and chat.turn()[-1]["reason"] == "done"


def test_a_frame_past_the_limit_closes_the_socket_and_names_the_limit(open_chat):
    chat = open_chat()
    with pytest.raises(ConnectionClosed):  # noqa: PT012
        chat.socket.send("x" * (limits.FRAME_BYTES + 1))
        chat.receive()
    assert chat.socket.close_code in (1009, 1006)


def test_a_full_queue_is_refused(busy):
    for number in range(limits.QUEUED_MESSAGES + 1):
        busy.send("send", text=f"/nothing{number}")
    assert "may queue 50" in busy.read_to("error")[-1]["text"]


def test_the_rate_of_sends_is_limited():
    for _ in range(limits.SENDS_A_MINUTE):
        limits.count_send(user_id=-1)
    with pytest.raises(TooFast, match="a minute"):
        limits.count_send(user_id=-1)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_body_past_the_limit_is_refused(server, chunked):
    body = b" " * (4 * 1024 * 1024 + 1)
    answer = server.owner.http.post("/api/projects", content=iter([body]) if chunked else body)
    assert answer.status_code == 413 and "4 MiB" in answer.json()["detail"]


@pytest.mark.parametrize("after", ["-1", "x", "9" * 30])
def test_a_bad_position_is_refused(server, open_chat, after):
    with pytest.raises(InvalidStatus):
        server.owner.join(open_chat().id, after)


def test_a_client_that_stops_reading_is_dropped_and_can_catch_up(server, open_chat, model):
    chat = open_chat()
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", server.port))
    url = f"ws://127.0.0.1:{server.port}/ws/chats/{chat.id}"
    with connect(
        url, sock=narrow, additional_headers=server.owner.headers, max_queue=1, max_size=None
    ) as stalled:
        for _ in range(40):
            chat.turn("/nothing " + "x" * 250_000)
        seen = []
        with pytest.raises(ConnectionClosed):  # noqa: PT012
            while True:
                seen.append(json.loads(stalled.recv(20))["seq"])
    assert seen == list(range(1, len(seen) + 1)) and len(seen) < 120
    again = server.owner.join(chat.id, after=seen[-1])
    wait_for(lambda: seen.extend(e["seq"] for e in again.read_to("turn_end")) or seen[-1] == 120)
    assert seen == list(range(1, 121))


def test_a_stop_right_behind_its_message_is_not_lost(open_chat, model):
    chat = open_chat()
    model.fallback = Reply("word " * 40, interval=0.05)
    for _ in range(10):
        chat.send("send", text="go")
        chat.send("stop")
        assert chat.read_to("turn_end")[-1]["reason"] == "stopped"
