"""One end of a connection, read as HTTP or as plain bytes, in bounded memory."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import h11

CHUNK = 256 * 1024
LONGEST_HEAD = 64 * 1024
LINGER_SECONDS = 2


class Wire:
    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        role: type[h11.CLIENT] | type[h11.SERVER],
    ) -> None:
        self.reader, self.writer = streams
        self.http = h11.Connection(role, LONGEST_HEAD)
        if self.writer.can_write_eof():  # not under TLS, which cannot work without a buffer
            self.writer.transport.set_write_buffer_limits(0)  # so that closing loses nothing

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(LONGEST_HEAD))
        return event

    async def send(self, *events: h11.Event) -> None:
        for event in events:
            await self.write(self.http.send(event) or b"")

    async def write(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    async def pass_body(self, other: "Wire") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def pass_bytes(self, other: "Wire") -> None:
        await other.write(self.http.trailing_data[0])
        while chunk := await self.reader.read(CHUNK):
            await other.write(chunk)
        if other.writer.can_write_eof():
            other.writer.write_eof()
        else:
            other.writer.close()

    async def finish(self) -> None:
        """Closing with input unread would reset the connection, and lose the end of the answer."""
        self.writer.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(LINGER_SECONDS):
                while await self.reader.read(CHUNK):
                    pass

    def close(self) -> None:
        self.writer.transport.abort()


async def first_of(*works: Coroutine[Any, Any, None]) -> None:
    """Ends as the first of them does, and cancels the rest."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
