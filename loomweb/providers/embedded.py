"""A GGUF file served by llama.cpp in a child process, so that a crash in it costs one reply."""

import asyncio
import json
import re
import secrets
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from loomweb.providers import downloads
from loomweb.providers.openai import OpenAI
from loomweb.providers.protocol import Abilities, ModelError, Part, Request
from loomweb.providers.transport import Endpoint

USUAL_CONTEXT = 16384
SERVER = Path(__file__).with_name("embedded_server.py")


class Embedded:
    def __init__(self, source: str, context: int | None, folder: Path) -> None:
        self.name, self.source, self.folder = f"local:{source}", source, folder
        self.context = context or USUAL_CONTEXT
        self.running: tuple[subprocess.Popen[str], OpenAI] | None = None
        self.starting = threading.Lock()

    async def abilities(self, fresh: bool = False) -> Abilities:
        return await (await asyncio.to_thread(self.server)).abilities(fresh)

    async def stream(self, request: Request) -> AsyncGenerator[Part, None]:
        server = await asyncio.to_thread(self.server)
        async with aclosing(server.stream(request)) as parts:
            async for part in parts:
                yield part

    def server(self) -> OpenAI:
        with self.starting:
            if self.running is None or self.running[0].poll() is not None:
                self.running = self.start()
            return self.running[1]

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
        ready = next((line for line in process.stdout if line.startswith('{"url"')), None)
        if ready is None:
            process.communicate()
            raise ModelError(f"The embedded model could not load {file}: {complaint(log)}")
        endpoint = Endpoint(
            "The embedded model",
            json.loads(ready)["url"] + "/v1",
            if_down=f"Send your message again to restart it; {log} may say why it ended.",
            headers={"Authorization": f"Bearer {key}"},
            secret=key,
        )
        return process, OpenAI("embedded", None, endpoint)


def complaint(log: Path) -> str:
    """The exception itself is generic; the cause is in llama.cpp's own output."""
    lines = log.read_text(errors="replace").splitlines()
    errors = [line.strip() for line in lines if re.search("error|invalid|failed", line, re.I)]
    fix = " Install libgomp (Debian: libgomp1)." if any("libgomp" in line for line in lines) else ""
    return " ".join((errors or lines[-2:])[:3])[:600] + fix
