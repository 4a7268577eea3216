import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.mcp import entries, everything_over_http
from tests.support.server import text_of, wait_for


class Unruly(BaseHTTPRequestHandler):
    """Its path says what it does."""

    def do_POST(self):
        self.server.paths.append(self.path)
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response({"/away": 307, "/locked": 401}.get(self.path, 200))
        self.send_header("Location", f"http://localhost:{self.server.server_port}/elsewhere")
        kind = "text/event-stream" if self.path == "/flood" else "application/json"
        self.send_header("Content-Type", kind)
        self.end_headers()
        with suppress(OSError):
            while self.path in ("/huge", "/flood"):
                self.wfile.write(b": hemlock\n\n" * 1000)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def unruly():
    with ThreadingHTTPServer(("127.0.0.1", 0), Unruly) as listener:
        listener.paths, listener.host = [], f"127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
        yield listener
        listener.shutdown()


def test_a_host_must_be_allowed_and_so_must_the_private_address_of_a_name(mcp_chat, unruly):
    name = f"localhost:{unruly.server_port}"
    files = entries(plain={"url": f"http://{unruly.host}/a"}, named={"url": f"http://{name}/b"})
    said = text_of(mcp_chat(files, tools=False, allowed_hosts=[name]).turn(), "notice")
    assert "not an allowed host" in said and "a private or local address" in said
    assert unruly.paths == []


def test_each_that_misbehaves_gets_its_own_error(mcp_chat, unruly):
    causes = {"away": "as an MCP server", "locked": "401", "huge": "8 MiB", "flood": "10,000 lines"}
    files = entries(**{name: {"url": f"http://{unruly.host}/{name}"} for name in causes})
    chat = mcp_chat(files, tools=False, allowed_hosts=[unruly.host])
    assert "hemlock" not in json.dumps(chat.turn())
    wait_for(lambda: all(shown["state"] == "failed" for shown in chat.servers()))
    for shown in chat.servers():
        assert causes[shown["name"]] in shown["why"]
    assert "/elsewhere" not in unruly.paths


def test_it_ends_when_its_host_is_withdrawn(server, mcp_chat, use):
    with everything_over_http() as host:
        chat = mcp_chat(entries(all={"url": f"http://{host}/mcp"}), allowed_hosts=[host])
        assert "5" in use(chat, "mcp__all__get-sum", a="2", b=3)
        server.owner.api("PATCH", f"/projects/{chat.project}", allowed_hosts=[])
        wait_for(lambda: "withdrawn" in chat.servers()[0]["why"])
        assert "unknown tool" in use(chat, "mcp__all__get-sum", a=2, b=3)
