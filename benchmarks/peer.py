"""Loomweb beside opencode, each with one chat on the same scripted model."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import httpx
from websockets.sync.client import connect

from benchmarks.rig import (
    Figure,
    Rig,
    asking,
    cpu_for,
    listening,
    memory_of,
    page_address,
    page_turn,
)
from tests.support.files import committed, lay_out
from tests.support.server import REPOSITORY

VERSION = "1.19.5"
INSTALLED = REPOSITORY / ".cache/opencode"
OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")

Say = Callable[[str], str]


def program() -> str:
    if not INSTALLED.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", INSTALLED, f"opencode-ai@{VERSION}"],
            check=True,
        )
    return str(min(INSTALLED.glob("node_modules/opencode-*-*/bin/opencode")))


@contextmanager
def opencode(rig: Rig, project: Path) -> Iterator[tuple[Say, int]]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{rig.url}/v1", "apiKey": "none"},
        "models": {"m": {"limit": {"context": 200_000, "output": 8000}}},
    }
    settings = {
        "model": "scripted/m",
        "provider": {"scripted": provider},
        "share": "disabled",
        "autoupdate": False,
    }
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(rig.new_folder()),
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
    }
    environment |= {f"OPENCODE_DISABLE_{name}": "1" for name in OFF}
    options = {"env": environment, "cwd": project, "stdout": subprocess.DEVNULL}
    with listening(lambda port: [program(), "serve", "--port", port], **options) as (port, pid):
        time.sleep(3)  # it listens before it answers
        http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)
        session = http.post("/session", json={"title": "benchmark"}).json()["id"]

        def watch() -> None:
            with suppress(httpx.HTTPError), http.stream("GET", "/event") as events:
                for _ in events.iter_raw():
                    pass

        def say(text: str) -> str:
            answer = http.post(
                f"/session/{session}/message", json={"parts": [{"type": "text", "text": text}]}
            )
            return "".join(part.get("text", "") for part in answer.json()["parts"])

        threading.Thread(target=watch, daemon=True).start()
        yield say, pid


def milliseconds_to_the_model(say: Say, turns: int = 25) -> float:
    def once() -> float:
        time.sleep(0.1)  # as between a person's messages, the last turn's work has ended
        sent = time.monotonic()
        return float(say(asking("arrival", 10)).split()[0]) - sent

    return median([once() for _ in range(turns)]) * 1000


def costs(say: Say, pid: int) -> tuple[float, float, float]:
    def relay() -> None:
        for _ in range(20):
            assert len(say(asking("prose", 2000)).split()) >= 1999

    milliseconds_to_the_model(say, turns=5)
    return milliseconds_to_the_model(say), cpu_for(pid, relay), memory_of(pid)


def project(rig: Rig, in_git: bool) -> Path:
    folder, files = rig.new_folder(), {"main.py": "print('hello')\n"}
    (committed if in_git else lay_out)(folder, files)
    return folder


def measure(rig: Rig) -> Iterator[Figure]:
    # opencode does more for each turn in a git repository, so both cases are given.
    for place, in_git in (("a git repository", True), ("a plain folder", False)):
        with rig.loomweb() as server:
            owner = server.owner
            chat = owner.api("POST", "/chats", project=owner.register(project(rig, in_git)))["id"]
            with connect(
                page_address(server, chat), additional_headers=owner.headers, proxy=None
            ) as socket:
                ours = costs(partial(page_turn, socket), server.process.pid)
        with opencode(rig, project(rig, in_git)) as (say, pid):
            theirs = costs(say, pid)
        against = f"against opencode, in {place}"
        yield Figure(f"send to model request, {against}", ours[0], theirs[0], "ms", 1 / 4)
        yield Figure(
            f"CPU for 20 replies of 2,000 tokens, {against}", ours[1], theirs[1], "s", 1 / 8
        )
        yield Figure(f"memory in use, {against}", ours[2], theirs[2], "MiB", 1 / 5)
