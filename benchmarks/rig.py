"""Starts what is measured, and reads its cost."""

import html
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import psutil

from tests.support.files import lay_out
from tests.support.server import REPOSITORY, Client, Server
from tests.support.services import free_port, wait_for_port


class Figure(NamedTuple):
    name: str
    ours: float
    baseline: float
    unit: str
    most: float | None = None  # the target for the ratio

    def __str__(self) -> str:
        ratio = self.ours / self.baseline
        verdict = (
            ""
            if self.most is None
            else f"≤ {self.most:.3g}: {'met' if ratio <= self.most else 'MISSED'}"
        )
        values = f"{self.ours:,.1f} {self.unit} | {self.baseline:,.1f} {self.unit}"
        return f"| {self.name} | {values} | {ratio:.2f} | {verdict} |"


@dataclass(frozen=True)
class Rig:
    folder: Path
    url: str  # the scripted model's

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.folder))

    @contextmanager
    def loomweb(self, **environment: str) -> Iterator[Server]:
        environment |= {"LOOMWEB_MODEL": "openai:m", "LOOMWEB_CONTEXT": "200000"}
        server = Server(self.new_folder(), self, **environment)
        try:
            yield server.start()
        finally:
            server.stop()

    def new_chat(self, owner: Client, files: dict[str, str] | None = None) -> str:
        project = owner.register(lay_out(self.new_folder(), files))
        owner.decide(project)
        return str(owner.api("POST", "/chats", project=project)["id"])


@contextmanager
def listening(command: Callable[[str], list[str]], **options: Any) -> Iterator[tuple[int, int]]:
    """Gives the port and the process's id."""
    port = free_port()
    process = subprocess.Popen(command(str(port)), **{"cwd": REPOSITORY} | options)
    try:
        wait_for_port(port)
        yield port, process.pid
    finally:
        for member in family(process.pid):
            member.kill()
        process.wait()


def python(*arguments: str) -> list[str]:
    return [sys.executable, "-m", *arguments]


def family(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


def cpu_of(pid: int) -> float:
    return sum(sum(member.cpu_times()[:4]) for member in family(pid))


def cpu_for(pid: int, work: Callable[[], object]) -> float:
    before = cpu_of(pid)
    work()
    return cpu_of(pid) - before


def memory_of(pid: int) -> float:
    """Resident, in MiB."""
    return float(sum(member.memory_info().rss for member in family(pid)) / 2**20)


def seconds_for(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def asking(shape: str, tokens: int, rate: int = 0) -> str:
    return f"shape={shape} tokens={tokens} rate={rate}"


def page_turn(socket: Any, text: str) -> str:
    """One turn on the page's socket, so that Markdown is rendered. Gives the reply."""
    socket.send(json.dumps({"type": "send", "text": text}))
    events = []
    while not ends_turn(frame := json.loads(socket.recv(120))):
        events += frame.get("events", [])
    events += frame["events"]
    # Not from the deltas: on this socket, the finished reply replaces the last of them.
    [reply] = [event["html"] for event in events if event["type"] == "assistant_message"]
    return html.unescape(reply.partition('data-copy="')[2].partition('"')[0])


def ends_turn(frame: dict[str, Any]) -> bool:
    ends = [event for event in frame.get("events", [frame]) if event["type"] == "turn_end"]
    assert all(end.get("reason", "done") == "done" for end in ends), frame
    return bool(ends)


def page_address(server: Server, chat: str) -> str:
    return f"ws://127.0.0.1:{server.port}/ws/chats/{chat}/page"
