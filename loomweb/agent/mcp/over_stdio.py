"""The protocol's messages over a sandboxed process's pipes.

The SDK's own transport would start the process itself, and read lines of any length.
"""

import asyncio
import codecs
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import MESSAGE_BYTES, TOO_LARGE, Fault
from loomweb.agent.mcp.process import ENDING_SECONDS, sandboxed
from loomweb.instructions.items import McpServer

Incoming = SessionMessage | Exception
Streams = tuple[MemoryObjectReceiveStream[Incoming], MemoryObjectSendStream[SessionMessage]]

CHUNK = 16_384
NOT_FOUND = 127


@asynccontextmanager
async def over_stdio(server: McpServer, connection: Connection) -> AsyncIterator[Streams]:
    async def until_a_fault(work: Awaitable[None]) -> None:
        try:
            await work
        except Fault as fault:
            connection.stop(str(fault), failed=True)

    arrived, incoming = anyio.create_memory_object_stream[Incoming]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    with arrived, incoming, outgoing, to_send:
        async with sandboxed(server, connection) as process:
            logging = asyncio.create_task(until_a_fault(keep_log(process, connection)))
            reading = asyncio.create_task(
                until_a_fault(read(process, arrived, connection, logging))
            )
            writing = asyncio.create_task(until_a_fault(write(process, to_send)))
            try:
                yield incoming, outgoing
            finally:
                for task in (tasks := (logging, reading, writing)):
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)


async def keep_log(process: Process, connection: Connection) -> None:
    assert process.stderr
    while chunk := await process.stderr.read(CHUNK):
        connection.log.add(chunk)
        connection.meter.count(len(chunk), chunk.count(b"\n"))
        await asyncio.sleep(0)  # a full buffer would give other chats no turn


async def read(
    process: Process,
    arrived: MemoryObjectSendStream[Incoming],
    connection: Connection,
    logging: asyncio.Task[None],
) -> None:
    while line := await next_line(process):
        connection.meter.count(len(line), 1)
        try:
            text = line.removeprefix(codecs.BOM_UTF8).decode(errors="replace")
            message = jsonrpc_message_adapter.validate_json(text, by_name=False)
        except ValueError:  # many servers print a greeting there
            connection.log.add(line)
            await asyncio.sleep(0)
        else:
            await arrived.send(SessionMessage(message))
    with suppress(TimeoutError):
        async with asyncio.timeout(ENDING_SECONDS):
            await logging  # its last words say why
            status = await process.wait()
            raise Fault(f"it exited with status {status}{likely_cause(status, connection)}")
    raise Fault("it closed its output")


def likely_cause(status: int, connection: Connection) -> str:
    """Only the log names the host, since the server chose that name."""
    if status == NOT_FOUND:
        return ", which usually means that its program is missing"
    if connection.ticket and connection.ticket.refused:
        return ", after it asked for a host that is not allowed"
    return ""


async def next_line(process: Process) -> bytes:
    assert process.stdout
    try:
        return await process.stdout.readline()
    except ValueError:
        raise Fault(TOO_LARGE) from None


async def write(process: Process, to_send: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    async for sent in to_send:
        if process.stdin.is_closing():  # `read` is about to say why
            continue
        if process.stdin.transport.get_write_buffer_size() > MESSAGE_BYTES:
            raise Fault("it stopped reading its input")
        text = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
        process.stdin.write(f"{text}\n".encode())
