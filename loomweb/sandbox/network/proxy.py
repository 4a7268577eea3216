"""The only way out of a chat's network. It listens inside, and connects from outside."""

import asyncio
import base64
import logging
import resource
import socket
import threading
from contextlib import closing, suppress
from functools import cache

import h11

from loomweb.sandbox.network.errors import Failed, Malformed, NoPass
from loomweb.sandbox.network.exchange import Exchange, turn_back
from loomweb.sandbox.network.passes import Pass
from loomweb.sandbox.network.wire import Wire

MOST_CONNECTIONS = 128  # for one chat; further ones wait
MOST_IN_ALL = 2048
REQUEST_SECONDS = 30
USER = "loomweb"
OWN_HOSTS = "localhost,.localhost,127.0.0.1,::1,0.0.0.0"

logger = logging.getLogger(__name__)


@cache
def own_loop() -> tuple[asyncio.AbstractEventLoop, asyncio.Semaphore]:
    """A thread for all proxies, so that no download holds up a chat; and their connections."""
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="proxy", daemon=True).start()
    # A connection takes two files, and half of the files are left for the rest of the server.
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return loop, asyncio.Semaphore(min(MOST_IN_ALL, files // 4))


class Proxy:
    """Its plain methods may be called from any thread. It closes its listener when it stops."""

    def __init__(self, listener: socket.socket) -> None:
        self.loop, self.room_in_all = own_loop()
        self.listener, self.port = listener, listener.getsockname()[1]
        self.passes: dict[bytes, Pass] = {}  # by the credentials that show them
        self.connections: dict[asyncio.Task[None], Pass | None] = {}
        self.stopped = asyncio.Event()
        self.serving = asyncio.run_coroutine_threadsafe(self.serve(), self.loop)

    def variables(self, ticket: Pass) -> dict[str, str]:
        url = f"http://{USER}:{ticket.secret}@127.0.0.1:{self.port}"
        usual = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": OWN_HOSTS}
        lower = {name.lower(): value for name, value in usual.items()}
        return usual | lower | {"YARN_HTTPS_PROXY": url}  # Yarn 2 and later heed only their own

    def honour(self, ticket: Pass) -> None:
        self.passes[credentials_of(ticket)] = ticket

    def withdraw(self, ticket: Pass) -> None:
        del self.passes[credentials_of(ticket)]
        self.loop.call_soon_threadsafe(self.hang_up_on, ticket)

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self.stopped.set)

    def hang_up_on(self, ticket: Pass) -> None:
        for task, shown in self.connections.items():
            if shown is ticket:
                task.cancel()

    async def serve(self) -> None:
        with self.listener:
            self.listener.setblocking(False)
            accepting = asyncio.create_task(self.accept())
            await self.stopped.wait()
            for task in (tasks := [accepting, *self.connections]):
                task.cancel()
            await asyncio.wait(tasks)

    async def accept(self) -> None:
        room = asyncio.Semaphore(MOST_CONNECTIONS)
        while True:
            await room.acquire()
            try:
                connection, _ = await self.loop.sock_accept(self.listener)
            except OSError:  # the server is out of files for now
                room.release()
                await asyncio.sleep(1)
                continue
            try:
                await self.room_in_all.acquire()
            except asyncio.CancelledError:
                connection.close()
                raise
            self.attend_to(connection, room)

    def attend_to(self, connection: socket.socket, room: asyncio.Semaphore) -> None:
        def make_room(task: asyncio.Task[None]) -> None:
            del self.connections[task]
            connection.close()
            room.release()
            self.room_in_all.release()

        task = asyncio.create_task(self.attend(connection))
        self.connections[task] = None
        task.add_done_callback(make_room)

    async def attend(self, connection: socket.socket) -> None:
        try:
            with closing(Wire(await asyncio.open_connection(sock=connection), h11.SERVER)) as wire:
                await self.answer(wire)
                await wire.finish()
        except* (OSError, h11.ProtocolError):
            pass  # one side hung up or broke off, and the other sees the connection end
        except* Exception:
            logger.exception("the sandbox's proxy dropped a connection")

    async def answer(self, command: Wire) -> None:
        method = b""
        try:
            request = await request_on(command)
            method = request.method
            ticket = self.pass_shown_in(request)
            if task := asyncio.current_task():
                self.connections[task] = ticket
            await Exchange(command, request, ticket).run()
        except Failed as why:
            await turn_back(command, why, str(why), method)

    def pass_shown_in(self, request: h11.Request) -> Pass:
        shown = dict(request.headers).get(b"proxy-authorization", b"")
        if ticket := self.passes.get(shown.rpartition(b" ")[2]):
            return ticket
        raise NoPass("the sandbox's proxy needs the name and password in this command's HTTP_PROXY")


def credentials_of(ticket: Pass) -> bytes:
    return base64.b64encode(f"{USER}:{ticket.secret}".encode())


async def request_on(command: Wire) -> h11.Request:
    with suppress(h11.RemoteProtocolError):
        async with asyncio.timeout(REQUEST_SECONDS):
            if isinstance(request := await command.receive(), h11.Request):
                return request
    raise Malformed("the sandbox's proxy takes HTTP, with at most 64 KiB of headers")
