"""The time from Stop to the end of the turn, against a second."""

import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.rig import Figure, Rig, seconds_for
from tests.support.files import committed, lay_out
from tests.support.model_server import ModelServer, Reply, calling

Start = Callable[[], Any]  # begins the work, and gives its chat
MIB = 1024 * 1024


def measure(rig: Rig) -> Iterator[Figure]:
    with ModelServer() as model, rig.loomweb(OLLAMA_HOST=model.url) as server:
        owner = server.owner

        def chat_in(files: dict[str, str], checkout: bool = False) -> Any:
            committed(root := rig.new_folder(), files)
            chat = owner.new_chat(owner.register(root), checkout=checkout)
            owner.api("PATCH", f"/chats/{chat.id}", model="ollama:scripted")
            return chat

        def command(chat: Any, text: str) -> Any:
            """It is stopped once it has done its work, when there is the most to record."""
            model.script(calling("bash", command=f"{text}; echo done; sleep 600"))
            chat.send("send", text="go")
            chat.read_to("output_delta", answer="once")
            return chat

        def search() -> Any:
            model.script(calling("search", pattern=r"(a|aa)+\1$"))
            return sent(chat_in({"a.txt": "a" * 5000 + "!"}), "go")

        def sent(chat: Any, text: str) -> Any:
            chat.send("send", text=text)
            time.sleep(1)
            return chat

        def large_tree() -> Any:
            return chat_in({f"d{n // 50}/f{n}.txt": "x" for n in range(50_000)})

        def first_snapshot() -> Any:
            chat = large_tree()
            model.script(calling("bash", command="true"))
            chat.send("send", text="go")
            call = chat.read_to("permission_request")[-1]["call"]
            chat.send("permission", call=call, answer="once")
            time.sleep(0.5)
            return chat

        def edit_in_large_tree() -> Any:
            chat = large_tree()
            model.script(calling("bash", command="true"), Reply("ok"))
            chat.turn(answer="once")
            return command(chat, "echo >>d1/f50.txt")

        def large_commit() -> Any:
            chat = chat_in({"a.txt": "x"}, checkout=True)
            lay_out(chat.root, {"large.bin": os.urandom(400 * MIB)})
            return sent(chat, "/commit Large")

        def small_command(text: str) -> Start:
            return lambda: command(chat_in({"a.txt": "x"}), text)

        for name, start in [
            ("a search that would take hours", search),
            ("a command", small_command("true")),
            ("the first snapshot of 50,000 files", first_snapshot),
            ("a command that has changed one of 50,000 files", edit_in_large_tree),
            ("a command that has written 100 files", small_command(writing(100, 1000))),
            ("a command that has written 5,000 files", small_command(writing(5000, 1000))),
            ("a command that has written 124 MB", small_command(writing(20, 750_000))),
            ("/commit of 400 MiB", large_commit),
        ]:
            chat = start()
            yield Figure(f"Stop during {name}", seconds_to_stop(chat) * 1000, 1000, "ms", 1)


def writing(files: int, lines: int) -> str:
    return f"seq {files * lines} | split -a 4 -l {lines}"


def seconds_to_stop(chat: Any) -> float:
    def stop() -> None:
        chat.send("stop")
        assert chat.read_to("turn_end")[-1]["reason"] == "stopped"

    return seconds_for(stop)
