"""A webhook on loopback that keeps what it is told."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextmanager
def channel(status=204, hangs=False):
    kept, released = SimpleNamespace(heard=[], status=status), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            told = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            kept.heard.append(f"{told['title']}\n{told['message']}")
            if hangs:
                released.wait()
            self.send_response(kept.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kept.url = f"json://127.0.0.1:{server.server_port}/a-secret-in-the-path"
        try:
            yield kept
        finally:
            released.set()
            server.shutdown()
