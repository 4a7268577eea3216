"""A forge on loopback: `git http-backend`, with a password for each user."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.git import ENVIRONMENT, commit, git


class GitHost:
    """Use it in `with`. A team server reaches it with `LOOMWEB_GIT_HOSTS=host.host`."""

    def __init__(self, folder, **passwords):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.passwords = folder, passwords
        self.public = False  # whether anyone may read
        self.redirect = None  # gives a request's new address, or None, from its path and user
        self.open = threading.Event()  # requests wait while it is clear
        self.open.set()
        self.seen = []  # each request's "user:password", or ""
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.forge = self
        self.host = f"127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.open.set()
        self.http.shutdown()
        self.http.server_close()

    def url(self, name="app"):
        return f"http://{self.host}/{name}.git"

    def bare(self, name="app"):
        return self.folder / f"{name}.git"

    def commit(self, files=None, message="start", name="app"):
        """Adds a commit to `main`, in a new repository if there is none. Gives the URL."""
        work = self.folder / f"{name}-work"
        if self.bare(name).exists():
            git(work, "pull", "--quiet", "--ff-only", self.bare(name), "main")
        else:
            git(self.folder, "init", "--quiet", "--bare", "--initial-branch=main", self.bare(name))
        git(commit(work, files, message), "push", "--quiet", self.bare(name), "main")
        return self.url(name)

    def hook(self, kind, script, name="app"):
        file = self.bare(name) / "hooks" / kind
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)

    def give_token(self, client):
        """Keeps the password of a Loomweb client's namesake as their token."""
        name = client.username
        client.api("PUT", "/git-tokens", host=self.host, username=name, token=self.passwords[name])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, body = self.server.forge, self.body()
        sent = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
        forge.seen.append(sent)
        forge.open.wait()
        name, _, password = sent.partition(":")
        user = name if forge.passwords.get(name) == password else ""
        if forge.redirect and (elsewhere := forge.redirect(self.path, user)):
            return self.answer(302, [("Location", elsewhere)])
        if not user and not (forge.public and "git-receive-pack" not in self.path):
            return self.answer(401, [("WWW-Authenticate", 'Basic realm="git"')])
        path, _, query = self.path.partition("?")
        variables = ENVIRONMENT | {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(forge.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REMOTE_USER": user,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        ran = subprocess.run(
            ["git", "http-backend"], env=variables, input=body, capture_output=True
        )
        head, _, content = ran.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), content)

    do_POST = do_GET

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
