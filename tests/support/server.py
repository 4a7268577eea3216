"""A real Loomweb process, and clients that use it as any program would."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
from websockets.sync.client import connect

from tests.support import migrated, services
from tests.support.services import free_port

REPOSITORY = Path(__file__).parents[2]
LOOMWEB = [sys.executable, str(REPOSITORY / "manage.py")]
PATIENCE = 60
# One context for all clients, since reading the certificates takes longer than most requests.
DIRECTLY = {"trust_env": False, "timeout": PATIENCE, "verify": httpx.create_ssl_context()}


def wait_for(condition, seconds=PATIENCE):
    give_up = time.monotonic() + seconds
    while True:
        if outcome := condition():
            return outcome
        if time.monotonic() > give_up:
            raise TimeoutError(f"still false after {seconds} s")
        time.sleep(0.03)


def of_type(frames, kind):
    return [frame for frame in frames if frame["type"] == kind]


def text_of(frames, kind):
    return "\n".join(frame["text"] for frame in of_type(frames, kind))


class Server:
    def __init__(self, folder, model, command=LOOMWEB, **environment):
        self.home = folder / "home"
        self.data = self.home / "web"
        self.home.mkdir(parents=True, exist_ok=True)
        self.log = folder / "output.log"
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.clients = {}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LOOM", "DJANGO"))}
        self.environment = inherited | {
            "LOOM_HOME": str(self.home),
            "LOOMWEB_MODEL": "ollama:scripted",
            "OLLAMA_HOST": model.url,
            "OPENAI_BASE_URL": f"{model.url}/v1",
            "ANTHROPIC_BASE_URL": model.url,
            **environment,
        }
        if url := os.environ.get("LOOMWEB_TEST_DATABASE_URL"):
            self.environment.setdefault("LOOMWEB_DATABASE_URL", services.new_database(url))

    def run(self, *arguments, check=True, input=None):
        """Runs a `loomweb` command beside the server."""
        finished = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
            input=input,
            timeout=PATIENCE * 2,
        )
        assert finished.returncode == 0 or not check, finished.stderr
        return finished

    def start(self, *arguments):
        places = self.environment.get("LOOM_HOME"), self.environment.get("LOOMWEB_DATA")
        if self.command == LOOMWEB and places == (str(self.home), None):
            url = self.environment.get("LOOMWEB_DATABASE_URL", "")
            migrated.fill_if_new(tuple(LOOMWEB), self.data, url)
        serve = ["serve", *map(str, arguments), "--port", str(self.port), "--no-browser"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.command, *serve], env=self.environment, stdout=log, stderr=log
            )
        wait_for(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
        except OSError:
            return False
        return httpx.get(f"{self.url}/healthz", **DIRECTLY).is_success

    def has_open(self, path):
        return str(path) in (file.path for file in psutil.Process(self.process.pid).open_files())

    def stop(self):
        for client in self.clients.values():
            client.hang_up()
        if self.process:
            self.process.terminate()
            try:
                self.process.wait(20)
            finally:
                self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def sign_in_link(self):
        """The newest link that `serve` printed."""
        return [word for word in self.log.read_text().split() if "/sign-in/" in word][-1]

    @property
    def owner(self):
        return self.client("owner")

    def client(self, username):
        if username not in self.clients:
            token = self.run("token", username).stdout.strip()
            self.clients[username] = Client(self.url, username, token)
        return self.clients[username]

    def add_user(self, username, *options):
        link = self.run("adduser", username, *options).stdout.split()[-1]
        self.client(username).invitation = link
        return self.client(username)


class Client:
    def __init__(self, url, username, token):
        self.url, self.username, self.token = url, username, token
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=url,
            headers=self.headers,
            limits=httpx.Limits(max_keepalive_connections=0),  # the server may be restarted
            **DIRECTLY,
        )
        self.sockets = []

    def api(self, method, route, /, **body):
        response = self.http.request(method, f"/api{route}", json=body or None)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def register(self, directory):
        """Gives the project's id."""
        return self.api("POST", "/projects", path=str(directory))["id"]

    def decide(self, project, decision="always", **body):
        digest = self.api("GET", f"/projects/{project}/review")["digest"]
        route = f"/projects/{project}/trust"
        return self.api("POST", route, decision=decision, digest=digest, **body)

    def new_chat(self, project, **options):
        detail = self.api("POST", "/chats", project=project, **options)
        chat = self.join(detail["id"])
        chat.project, chat.root, chat.branch = project, Path(detail["root"]), detail["branch"]
        return chat

    def join(self, chat, after=0):
        self.sockets.append(ChatSocket(self, chat, after))
        return self.sockets[-1]

    def events(self, chat):
        events = []
        while page := self.api("GET", f"/chats/{chat}/events?after={len(events)}"):
            events += page
        return events

    def hang_up(self):
        for chat in self.sockets:
            chat.close()


class ChatSocket:
    def __init__(self, client, chat, after):
        self.id = chat
        url = f"ws{client.url.removeprefix('http')}/ws/chats/{chat}?after={after}"
        opening = connect(url, additional_headers=client.headers, max_size=None, proxy=None)
        self.socket = opening.__enter__()

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def receive(self):
        return json.loads(self.socket.recv(PATIENCE))

    def read_to(self, kind, answer=None):
        """The frames up to the next of this type. Permission requests on the way get `answer`."""
        frames = [self.receive()]
        while (frame := frames[-1])["type"] != kind:
            assert frame["type"] != "turn_end", f"the turn ended with no {kind}: {frames}"
            if frame["type"] == "permission_request":
                assert answer, f"an unexpected permission request: {frame}"
                self.send("permission", call=frame["call"], answer=answer)
            frames.append(self.receive())
        return frames

    def turn(self, text="hello", answer=None):
        self.send("send", text=text)
        return self.read_to("turn_end", answer)

    def close(self):
        self.socket.close()
