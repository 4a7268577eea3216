"""Kills a busy server at random moments, and checks what clients saw against what is stored."""

import itertools
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
from websockets.exceptions import WebSocketException

from tests.support.files import committed, lay_out, skill_files
from tests.support.model_server import Reply, calling
from tests.support.server import of_type, wait_for

GONE = (OSError, EOFError, WebSocketException, httpx.TransportError)
serial = itertools.count()


def reply_to(request):
    run = f"echo {next(serial)} >>runs"
    if request.last.startswith("job-"):
        return calling("bash", command=f"{run}; sleep 2", background=True)
    if request.last.startswith(("plain-", "checkout-", "steered-")):
        return calling("bash", command=run)
    return Reply("a reply of some words", interval=0.02)


class Talker:
    def __init__(self, client, project, kind):
        made = client.api("POST", "/chats", project=project, checkout=kind == "checkout")
        self.client, self.kind, self.chat, self.root = client, kind, made["id"], Path(made["root"])
        self.seen, self.accepted = [], []

    def talk(self, turns=None):
        """First sees to what the last server left open."""
        chat = self.client.join(self.chat, after=len(self.seen))
        if asking := self.client.api("GET", f"/chats/{self.chat}")["asking"]:
            chat.send("permission", call=asking, answer="once")
        for _ in range(turns) if turns else itertools.count():
            chat.send("send", text=(key := f"{self.kind}-{next(serial)}"), key=key)
            is_ours = False
            while not ((frame := self.take(chat))["type"] == "turn_end" and is_ours):
                is_ours |= frame["type"] == "user_message" and frame["text"] == key
            assert frame["reason"] == "done", self.seen[-3:]

    def take(self, chat):
        frame = chat.receive()
        if "seq" in frame:
            self.seen.append(frame)
        if frame["type"] == "accepted":
            self.accepted.append(frame["key"])
        if frame["type"] == "permission_request":
            if self.kind == "steered":
                chat.send("steer", text=(key := f"steer-{next(serial)}"), key=key)
            chat.send("permission", call=frame["call"], answer="once")
        return frame


class Decider:
    def __init__(self, client, root, seed):
        self.client, self.root, self.random = client, root, random.Random(seed)
        self.project = client.register(lay_out(root, {"AGENTS.md": "start"}))
        self.confirmed, self.possible = [], {"undecided"}

    def decide(self):
        assert self.client.api("GET", f"/projects/{self.project}")["state"] in self.possible
        while True:
            decision, state = self.random.choice(
                [("always", "trusted"), ("never", "never"), ("forget", "undecided")]
            )
            self.possible |= {state, "partial"}
            if decision == "always":
                lay_out(self.root, {"AGENTS.md": f"version {next(serial)}"})
            self.client.decide(self.project, decision, comment=(comment := f"d{next(serial)}"))
            self.confirmed.append(comment)
            self.possible = {state}
            time.sleep(0.02)


class Librarian:
    """Its subscriber is served the last version that was approved, and never one that was not."""

    def __init__(self, client, folder):
        self.client, self.folder = client, lay_out(folder / "skills", self.version("start"))
        self.library = client.api("POST", "/libraries", url=str(self.folder))["id"]
        client.decide(self.library)
        project = client.register(lay_out(folder / "subscriber"))
        client.api("PATCH", f"/projects/{project}", libraries=[self.library])
        self.chat = client.api("POST", "/chats", project=project)["id"]
        self.possible, self.updates = {"start"}, 0

    def version(self, name):
        return skill_files("ship", description=name, folder="skills")

    def check(self):
        [skill] = self.client.api("GET", f"/chats/{self.chat}/skills")
        assert skill["description"] in self.possible

    def update(self):
        while True:
            self.check()
            lay_out(self.folder, self.version(name := f"version {next(serial)}"))
            self.client.api("POST", f"/projects/{self.library}/update")
            self.check()
            self.possible.add(name)
            self.client.decide(self.library)
            self.possible, self.updates = {name}, self.updates + 1


def until_killed(work):
    with suppress(*GONE):
        work()


def survive_kills(server, model, folder, kills, seed):
    chance, owner = random.Random(seed), server.start().owner
    model.fallback = reply_to
    committed(work := folder / "work", {"a": ""})
    project = owner.register(work)
    talkers = [Talker(owner, project, kind) for kind in ("plain", "checkout", "job", "steered")]
    decider, librarian = Decider(owner, folder / "decided", seed), Librarian(owner, folder)
    for _ in range(kills):
        with ThreadPoolExecutor(6) as pool:
            traffic = [
                pool.submit(until_killed, job)
                for job in (decider.decide, librarian.update, *(t.talk for t in talkers))
            ]
            try:
                # Or on a slow machine every kill comes first.
                wait_for(lambda: decider.confirmed and librarian.updates)
                time.sleep(chance.uniform(0.05, 1.5))
            finally:
                server.kill()
        for job in traffic:
            job.result()
        owner.hang_up()
        server.start()

    counts = Counter()
    for talker in talkers:
        talker.talk(turns=1)
        stored = owner.events(talker.chat)
        assert talker.seen == stored and [event["seq"] for event in stored] == list(
            range(1, len(stored) + 1)
        )
        said = [event["text"] for event in of_type(stored, "user_message")]
        steers = sum(event["steers"] for event in of_type(stored, "user_message"))
        assert set(talker.accepted) <= set(said) and len(set(said)) == len(said)
        assert len(said) - steers == len(of_type(stored, "turn_end"))
        about = partial(owner.api, "GET", f"/chats/{talker.chat}")
        wait_for(lambda about=about: not about()["running_jobs"])
        counts.update(steers=steers, jobs=about()["last_job"])
        assert len(of_type(stored, "tool_call")) == len(of_type(stored, "tool_result"))
        counts.update(
            events=len(stored), interrupted=sum(e.get("reason") == "interrupted" for e in stored)
        )
    librarian.check()
    roots = {talker.root for talker in talkers}
    runs = [run for root in roots for run in (root / "runs").read_text().split()]
    assert len(runs) == len(set(runs)), "a tool ran twice"
    server.run("audit", "verify")
    records = [json.loads(line) for line in server.run("audit", "export").stdout.splitlines()]
    assert set(decider.confirmed) <= {record["details"].get("comment") for record in records}
    assert not [record for record in records if record["kind"].startswith("import")]
    return {
        **counts,
        "commands": len(runs),
        "decisions": len(decider.confirmed),
        "updates": librarian.updates,
    }
