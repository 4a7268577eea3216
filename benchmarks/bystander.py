"""One person's turn while another does something heavy, against the same turn on an idle server."""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import mean
from typing import Any
from uuid import UUID

from websockets.sync.client import connect

from benchmarks.rig import Figure, Rig, page_address, seconds_for
from loomweb.chat.terms import terms_in
from tests.support import model_formats
from tests.support.files import committed, lay_out, skill_files
from tests.support.model_server import ModelServer, Reply, calling
from tests.support.server import Server

Work = Callable[[], object]
ONE_CORE, BOTH_CORES = 3, 10  # the targets
FEWEST_TURNS = 6  # short work is done again until so many have overlapped it


class Neighbour:
    """Each method prepares a heavy piece of work, and gives it."""

    def __init__(self, rig: Rig, server: Server, model: ModelServer, sockets: ExitStack) -> None:
        self.rig, self.server, self.model, self.sockets = rig, server, model, sockets
        self.client = server.add_user("neighbour")

    def chat_in(self, root: Path, project: int | None = None) -> Any:
        chat = self.client.new_chat(project or self.client.register(root))
        self.client.api("PATCH", f"/chats/{chat.id}", model="ollama:scripted")
        return chat

    def turns(self, reply: Reply, root: Path, count: int = 1) -> Work:
        project = self.client.register(root)
        chats = [self.chat_in(root, project) for _ in range(count)]
        self.model.fallback = lambda request: reply if request.last == "go" else Reply("ok")
        return lambda: list(ThreadPoolExecutor(count).map(lambda c: c.turn("go", "once"), chats))

    def with_log(self, events: list[dict[str, Any]]) -> str:
        """As an earlier release may have left it."""
        chat = self.chat_in(self.rig.new_folder())
        chat.close()
        key = UUID(chat.id).hex
        frames = [{"seq": seq, **event} for seq, event in enumerate(events, 1)]
        rows = [(key, frame["seq"], frame["type"], json.dumps(frame)) for frame in frames]
        with closing(sqlite3.connect(self.server.data / "loomweb.sqlite3")) as database, database:
            database.executemany(
                "INSERT INTO chat_entry(chat_id, seq, type, frame, terms, key) "
                "VALUES (?,?,?,?,?,'')",
                [(*row, terms_in(*row[2:])) for row in rows],
            )
            database.execute("UPDATE chat_chat SET last_seq = ? WHERE id = ?", [len(rows), key])
        return str(chat.id)

    def page(self, chat: str) -> Any:
        address, headers = page_address(self.server, chat), self.client.headers
        opening = connect(address, additional_headers=headers, proxy=None, max_size=None)
        return self.sockets.enter_context(opening)

    def long_edit(self) -> Work:
        root = lay_out(self.rig.new_folder(), {"a.json": "ONE" + '{"k":12345},' * 2_500_000})
        return self.turns(
            calling("edit_file", path="a.json", old_string="ONE", new_string="2"), root
        )

    def huge_event(self) -> Work:
        line = '{"k":12345},' * 2_900_000
        request = {"call": "c", "name": "edit_file", "summary": "Edit"}
        diff = f"--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-1{line}\n+2{line}\n"
        chat = self.with_log([{"type": "permission_request", "diff": diff, **request}])
        return lambda: self.page(chat).recv(120)

    def slow_searches(self) -> Work:
        root = lay_out(self.rig.new_folder(), {"a.txt": "a" * 5000 + "!"})
        return self.turns(calling("search", pattern=r"(a|aa)+\1$"), root, 6)

    def commands(self) -> Work:
        files = {f"d{n // 200}/f{n}.txt": "x" for n in range(100_000)}
        committed(root := self.rig.new_folder(), files)
        return self.turns(calling("bash", command="true"), root, 6)

    def edited_skill(self) -> Work:
        files = {p: t for n in range(2000) for p, t in skill_files(f"s{n}").items()}
        project = self.client.register(root := lay_out(self.rig.new_folder(), files))
        self.client.decide(project)
        pages = [
            self.page(self.client.api("POST", "/chats", project=project)["id"]) for _ in range(10)
        ]
        time.sleep(3)

        def work() -> None:
            lay_out(root, skill_files("s0", "Edited."))
            for page in pages:
                while '"withheld": 1' not in page.recv(120):
                    pass

        return work

    def full_home(self) -> Work:
        chat = self.chat_in(self.rig.new_folder())
        self.model.script(calling("bash", command="cd; seq 60000 | xargs touch"), Reply("ok"))
        chat.turn(answer="once")
        return lambda: self.client.api("DELETE", f"/chats/{chat.id}")

    def chat_search(self) -> Work:
        self.with_log([{"type": "assistant_message", "text": "word " * 8_000_000}])
        return lambda: [self.client.api("GET", "/chats?search=absent") for _ in range(20)]

    def endless_reply(self) -> Work:
        # Encoded beforehand, or doing so would hold up the bystander's client in this process.
        lines = model_formats.ollama(Reply(("x" * 999 + " ") * 40_000), input_tokens=1)
        return self.turns(Reply(raw="".join(lines).encode()), self.rig.new_folder())

    def failing_calls(self) -> Work:
        return self.turns(Reply("", [("read_file", {"path": "no"})] * 1500), self.rig.new_folder())

    def long_fork(self) -> Work:
        said = {"type": "user_message", "text": "word " * 50}
        chat = self.with_log([said, {"type": "turn_end", "reason": "done"}] * 10_000)
        return lambda: self.client.api("POST", f"/chats/{chat}/fork", text="")

    def large_chat(self) -> str:
        turn = [
            {"type": "user_message", "text": "go"},
            {"type": "tool_call", "call": "c", "name": "read_file", "arguments": {"path": "a"}},
            {"type": "tool_result", "call": "c", "text": "a line of a file\n" * 1100},
            {"type": "assistant_message", "text": " ".join(f"word{n}" for n in range(150))},
            {"type": "turn_end", "reason": "done"},
        ]
        return self.with_log(turn * 5000)

    def large_fork(self) -> Work:
        chat = self.large_chat()
        return lambda: self.client.api("POST", f"/chats/{chat}/fork", text="")

    def large_deletion(self) -> Work:
        chat = self.large_chat()
        return lambda: self.client.api("DELETE", f"/chats/{chat}")

    def large_import(self) -> Work:
        file = self.rig.new_folder() / "chat.jsonl"
        exported = self.client.http.get(f"/api/chats/{self.large_chat()}/export?format=jsonl")
        file.write_bytes(exported.raise_for_status().content)
        return lambda: self.server.run("importchat", file, "--project", self.rig.new_folder())

    def large_export(self) -> Work:
        route = f"/api/chats/{self.large_chat()}/export"
        return lambda: self.client.http.get(route).raise_for_status()

    def approval(self, files: Mapping[str, str | bytes]) -> Work:
        project = self.client.register(lay_out(self.rig.new_folder(), files))
        return lambda: self.client.decide(project)

    def many_skills(self) -> Work:
        skills = (skill_files(f"s{n}", os.urandom(1500).hex()) for n in range(2000))
        return self.approval({path: text for files in skills for path, text in files.items()})

    def large_skill(self) -> Work:
        files = {f".loom/skills/s/{n}.bin": os.urandom(6_000_000) for n in range(10)}
        return self.approval(skill_files("s") | files)

    def large_data(self) -> Work:
        rows = "".join(f'{{"key{n}": "é value", "more": [1, 2, 3]}}\n' for n in range(1_000_000))
        return self.approval(skill_files("s") | {".loom/skills/s/rows.jsonl": rows})

    def slow_file(self) -> Work:
        self.model.fallback = Reply("ok")
        (chat := self.chat_in(self.rig.new_folder())).turn()

        def work() -> None:
            with (self.server.home / f"sessions/{chat.id}.jsonl").open() as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                chat.send("send", text="again")
                time.sleep(3)
            chat.read_to("turn_end")

        return work


def opening_while_locked(server: Server, chat: str) -> Figure:
    address, headers = page_address(server, chat), server.owner.headers

    def open_page() -> None:
        with connect(address, additional_headers=headers, proxy=None) as page:
            page.recv(120)

    def milliseconds() -> float:
        return mean([seconds_for(open_page) for _ in range(25)][5:]) * 1000

    idle = milliseconds()
    with closing(sqlite3.connect(server.data / "loomweb.sqlite3")) as database:
        database.execute("BEGIN IMMEDIATE")
        return Figure(
            "opening a socket while SQLite is locked", milliseconds(), idle, "ms", ONE_CORE
        )


def measure(rig: Rig) -> Iterator[Figure]:
    with (
        ModelServer() as model,
        rig.loomweb(OLLAMA_HOST=model.url) as server,
        ExitStack() as sockets,
    ):
        neighbour = Neighbour(rig, server, model, sockets)
        chat = rig.new_chat(server.owner, {"a.txt": "x"})

        def turn(socket: Any) -> float:
            time.sleep(0.05)
            return seconds_for(lambda: socket.turn("shape=read tokens=5 rate=0")) * 1000

        yield opening_while_locked(server, chat)
        for name, prepare, most in [
            ("an edit of a 30 MB line", neighbour.long_edit, ONE_CORE),
            ("opening a chat with a 70 MB event", neighbour.huge_event, ONE_CORE),
            ("six slow searches", neighbour.slow_searches, BOTH_CORES),
            ("six commands in 100,000 files", neighbour.commands, BOTH_CORES),
            ("deleting a home of 60,000 files", neighbour.full_home, ONE_CORE),
            ("searching chats with a 40 MB message", neighbour.chat_search, ONE_CORE),
            ("a reply of 40 MB", neighbour.endless_reply, ONE_CORE),
            ("1,500 failing calls", neighbour.failing_calls, ONE_CORE),
            ("a fork of 20,000 events", neighbour.long_fork, ONE_CORE),
            ("a fork of 100 MB", neighbour.large_fork, ONE_CORE),
            ("deleting a chat of 100 MB", neighbour.large_deletion, ONE_CORE),
            ("importing a chat of 100 MB", neighbour.large_import, ONE_CORE),
            ("exporting a chat of 100 MB", neighbour.large_export, ONE_CORE),
            ("reviewing and approving 2,000 skills", neighbour.many_skills, ONE_CORE),
            ("reviewing and approving a skill of 60 MB", neighbour.large_skill, ONE_CORE),
            ("reviewing and approving 40 MB of text", neighbour.large_data, ONE_CORE),
            ("a chat file that takes 3 s to write", neighbour.slow_file, ONE_CORE),
            ("an edit among 2,000 skills, ten pages", neighbour.edited_skill, ONE_CORE),
        ]:
            socket = server.owner.join(
                server.owner.api("POST", f"/chats/{chat}/fork", text="")["id"]
            )
            idle, times = mean([turn(socket) for _ in range(25)][5:]), list[float]()
            while len(times) < FEWEST_TURNS:
                heavy = ThreadPoolExecutor(1).submit(seconds_for, prepare())
                times.append(turn(socket))
                while not heavy.done():
                    times.append(turn(socket))
                seconds = heavy.result()
            about = f"{name} ({seconds:.1f} s; the slowest turn {max(times):,.0f} ms)"
            yield Figure(f"a bystander's turn during {about}", mean(times), idle, "ms", most)
