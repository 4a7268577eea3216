"""A GGUF file served by llama.cpp in a child process, so that a crash in it costs one reply."""

import asyncio
import json
import re
import secrets
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from loomweb.providers import downloads
from loomweb.providers.openai import OpenAI
from loomweb.providers.protocol import Abilities, ModelError, Part, Request
from loomweb.providers.transport import Endpoint

USUAL_CONTEXT = 16384
IDLE_SECONDS = 15 * 60
LOADING_SECONDS = 10 * 60
SERVER = Path(__file__).with_name("embedded_server.py")


class Embedded:
    def __init__(self, source: str, context: int | None, folder: Path) -> None:
        self.name, self.source, self.folder = f"local:{source}", source, folder
        self.context = context or USUAL_CONTEXT
        self.running: tuple[subprocess.Popen[str], OpenAI] | None = None
        self.starting = threading.Lock()
        self.end_process: Callable[[], object] = lambda: None
        self.counting = threading.Lock()  # the event loop takes it, so it is never held for long
        self.users = 0
        self.idle_timer: threading.Timer | None = None

    async def abilities(self, fresh: bool = False) -> Abilities:
        with self.in_use():
            abilities = await (await asyncio.to_thread(self.server)).abilities(fresh)
        # Each start has another port, but the same model. No projector for pictures is loaded.
        return replace(abilities, server="", sees=False)

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        with self.in_use():
            server = await asyncio.to_thread(self.server)
            async with aclosing(server.stream(request)) as parts:
                async for part in parts:
                    yield part

    def server(self) -> OpenAI:
        # A start goes on in its thread after the turn that asked for it is stopped.
        with self.in_use(), self.starting:
            if self.running is None or self.running[0].poll() is not None:
                self.end_process()
                self.running = self.start()
                # The finalizer also runs when nothing refers to this model any more.
                self.end_process = weakref.finalize(self, end, self.running[0])
            return self.running[1]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.counting:
            self.users += 1
            if self.idle_timer:
                self.idle_timer.cancel()
                self.idle_timer = None
        try:
            yield
        finally:
            with self.counting:
                self.users -= 1
                if self.running and not self.users:
                    model = weakref.ref(self)
                    self.idle_timer = after(IDLE_SECONDS, lambda: stop_idle(model()))

    def start(self) -> tuple[subprocess.Popen[str], OpenAI]:
        file, key = downloads.file_for(self.source, self.folder), secrets.token_urlsafe(32)
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "embedded.log"
        with log.open("w") as errors:
            process = subprocess.Popen(
                [sys.executable, "-P", str(SERVER)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        settings = {"file": str(file), "context": self.context, "key": key}
        print(json.dumps(settings), file=process.stdin, flush=True)
        began, deadline = time.monotonic(), after(LOADING_SECONDS, process.kill)
        ready = next((line for line in process.stdout if line.startswith('{"url"')), None)
        deadline.cancel()
        if ready is None:
            end(process)
            if time.monotonic() - began >= LOADING_SECONDS:
                raise ModelError(
                    f"The embedded model did not load {file} in {LOADING_SECONDS // 60} minutes. "
                    "Choose a smaller model, or keep it on a faster disk."
                )
            raise ModelError(f"The embedded model could not load {file}: {complaint(log)}")
        endpoint = Endpoint(
            "The embedded model",
            json.loads(ready)["url"] + "/v1",
            if_down=f"Send your message again to restart it; {log} may say why it ended.",
            headers={"Authorization": f"Bearer {key}"},
            secret=key,
        )
        return process, OpenAI("embedded", None, endpoint)


def stop_idle(model: Embedded | None) -> None:
    if model is None:
        return
    with model.counting:
        if model.idle_timer is not threading.current_thread():
            return  # it was used just as the timer went off
        model.running, end_process = None, model.end_process
    end_process()


def after(seconds: float, act: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, act)
    timer.daemon = True
    timer.start()
    return timer


def end(process: subprocess.Popen[str]) -> None:
    # Leaving the block closes the pipes and reaps the process.
    with suppress(BrokenPipeError), process:
        process.kill()


def complaint(log: Path) -> str:
    """The exception itself is generic; the cause is in llama.cpp's own output."""
    lines = log.read_text(errors="replace").splitlines()
    errors = [line.strip() for line in lines if re.search("error|invalid|failed", line, re.I)]
    fix = " Install libgomp (Debian: libgomp1)." if any("libgomp" in line for line in lines) else ""
    if any(re.search("(illegal|invalid) split", line) for line in errors):
        fix = " The file is one shard of a split model. Delete it, and download the model again."
    return " ".join((errors or lines[-2:])[:3])[:600] + fix
