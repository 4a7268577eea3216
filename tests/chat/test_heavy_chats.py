"""One chat's weight stays its own."""

import fcntl

from websockets.sync.client import connect

from tests.support.logs import import_log
from tests.support.server import wait_for


def test_a_chat_with_a_huge_event_opens_small_and_exports_whole(server, model, root):
    line = "1234," * 1_000_000
    diff = f"--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-ONE{line}\n+TWO{line}\n"
    events = [
        {"type": "user_message", "text": "go"},
        {"type": "tool_call", "call": "c", "name": "write_file", "arguments": {"content": line}},
        {"type": "permission_request", "call": "c", "name": "x", "summary": "x", "diff": diff},
        {"type": "tool_result", "call": "c", "text": "ok"},
        {"type": "turn_end", "reason": "done"},
    ]
    chat = import_log(server, root, events)
    address, headers = f"ws://127.0.0.1:{server.port}/ws/chats/{chat}/page", server.owner.headers
    with connect(address, additional_headers=headers, proxy=None, max_size=None) as socket:
        shown = socket.recv(60)
    assert len(shown) < 300_000 and "TWO" in shown and "characters are left out" in shown
    assert server.owner.http.get(f"/api/chats/{chat}/export?format=jsonl").text.count(line) == 3


def test_a_slow_chat_file_holds_up_no_other_chat(server, open_chat, model):
    slow, other = open_chat(), open_chat()
    slow.turn()
    with (server.home / f"sessions/{slow.id}.jsonl").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        slow.send("send", text="again")
        wait_for(lambda: [e["type"] for e in server.owner.events(slow.id)].count("turn_end") == 2)
        assert other.turn()[-1]["reason"] == "done"
    assert slow.read_to("turn_end")[-1]["reason"] == "done"
