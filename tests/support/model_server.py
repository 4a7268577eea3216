"""A model server on loopback whose replies a test writes in advance.

It speaks Ollama's protocol, OpenAI's two and Anthropic's; `model_formats.py` has the encodings.
"""

import json
import queue
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_formats

FORMATS = {
    "/api/chat": model_formats.ollama,
    "/v1/chat/completions": model_formats.openai,
    "/v1/responses": model_formats.responses,
    "/v1/messages": model_formats.anthropic,
}


@dataclass
class Reply:
    text: str = ""  # with a status other than 200, the error's message
    calls: list = field(default_factory=list)  # of (name, arguments)
    reasoning: str = ""
    status: int = 200
    pause: threading.Event | None = None  # waited for half-way through the text
    raw: bytes | None = None  # the whole body, in place of the text and the calls
    headers: dict = field(default_factory=dict)
    cut_off: bool = False  # by the length limit
    hang_up: bool = False  # close the connection without ending the response
    interval: float = 0  # seconds before each word


def calling(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


@dataclass
class Received:
    path: str
    headers: Message
    body: dict

    @property
    def system(self):
        first = self.body["messages"][0]
        return _text(first["content"] if first["role"] == "system" else self.body.get("system"))

    @property
    def last(self):
        return _text(self.body["messages"][-1]["content"])

    @property
    def everything(self):
        return json.dumps(self.body, ensure_ascii=False)


def _text(content):
    if not isinstance(content, list):
        return content or ""
    return "".join(_text(block.get("text", block.get("content"))) for block in content)


def ollama_description(context=32768, capabilities=("completion", "tools")):
    """What `/api/show` gives."""
    return {"capabilities": list(capabilities), "model_info": {"test.context_length": context}}


class ModelServer:
    """`requests` lists the chat requests. Other paths are answered from `pages`, or with 404."""

    def __init__(self, tls=None):
        self.reset()
        self._http = _Listener(("127.0.0.1", 0), _Exchange)
        self._http.model = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.address = self._http.server_address
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    def reset(self):
        self._script = queue.SimpleQueue()
        self.fallback = Reply("ok")
        self.requests = []
        self.pages = {
            "/api/tags": {"models": [{"name": "scripted:latest", "size": 1_500_000_000}]},
            "/api/show": ollama_description(),
            "/v1/models": {"data": [{"id": "scripted"}]},
        }

    def script(self, *replies):
        for reply in replies:
            self._script.put(reply)

    @property
    def latest(self):
        return self.requests[-1]

    def reply_to(self, request):
        """`fallback` is a reply, or a function that gives one for a request."""
        self.requests.append(request)
        try:
            return self._script.get_nowait()
        except queue.Empty:
            return self.fallback(request) if callable(self.fallback) else self.fallback


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1000


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True  # the client stopped the turn, or was killed

    def do_GET(self):
        model, path = self.server.model, self.path.partition("?")[0]
        page = model.pages.get(path, Reply("no such page", status=404))
        self.send(page if isinstance(page, Reply) else Reply(raw=json.dumps(page).encode()))

    def do_HEAD(self):
        """A model hub's description of a file; `hub.py` puts it among the pages."""
        headers, token = self.server.model.pages.get(("HEAD", self.path), (None, None))
        status = 200
        if headers is None:
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        elif token and self.headers["Authorization"] != f"Bearer {token}":
            status, headers = 401, {"X-Error-Code": "GatedRepo"}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path not in FORMATS:
            return self.do_GET()
        reply = self.server.model.reply_to(Received(self.path, self.headers, json.loads(body)))
        return self.send(reply, input_tokens=len(body) // 4)

    def send(self, reply, input_tokens=0):
        if reply.raw is not None:
            pieces = model_formats.raw(reply)
        elif reply.status != 200:
            error = reply.text if self.path.startswith("/api/") else {"message": reply.text}
            pieces = [json.dumps({"error": error}).encode()]
        else:
            pieces = (text.encode() for text in FORMATS[self.path](reply, input_tokens))
        self.send_response(reply.status)
        for name, value in {"Transfer-Encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in filter(None, pieces):
            self.wfile.write(f"{len(piece):x}\r\n".encode() + piece + b"\r\n")
        if reply.hang_up:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        """Keeps a line per request out of the tests' output."""
