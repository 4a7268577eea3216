"""Streamable HTTP. Every request, a redirected one too, goes through the allowed-hosts proxy."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from loomweb.agent.mcp.connection import Connection
from loomweb.agent.mcp.limits import MESSAGE_BYTES, TOO_LARGE, Fault
from loomweb.instructions.items import McpServer
from loomweb.sandbox.network import company
from loomweb.sandbox.network.errors import Refused
from loomweb.sandbox.network.passes import Pass
from loomweb.sandbox.network.proxy import Proxy

GOODBYE_SECONDS = 2
LINES_FOR_A_RESPONSE = 10  # so that reconnecting without a pause counts as a flood
SIGN_IN = ". Loomweb has no OAuth sign-in, so check the token in the entry's headers"
# After one of these, no later request of the session would fare better.
FINAL = {
    HTTPStatus.BAD_REQUEST: "",
    HTTPStatus.UNAUTHORIZED: SIGN_IN,
    HTTPStatus.FORBIDDEN: SIGN_IN,
    HTTPStatus.NOT_FOUND: "",
    HTTPStatus.METHOD_NOT_ALLOWED: ". Check that the address is for Streamable HTTP",
}


@asynccontextmanager
async def over_http(server: McpServer, connection: Connection) -> AsyncIterator[tuple[Any, Any]]:
    """`server` has its secrets filled in."""
    authorities = await asyncio.to_thread(company.authorities)
    connection.ticket = ticket = Pass(connection.workspace.reach, ())
    proxy = Proxy(socket.create_server(("127.0.0.1", 0)))
    try:
        proxy.honour(ticket)
        way = httpx2.AsyncHTTPTransport(authorities, proxy=proxy.variables(ticket)["HTTP_PROXY"])
        headers = httpx2.Headers(dict(server.headers))
        headers["Accept-Encoding"] = "identity"  # the limits count bytes as they arrive
        transport = Watched(way, ticket, connection)
        async with (
            httpx2.AsyncClient(
                transport=transport, headers=headers, timeout=None, trust_env=False
            ) as client,
            streamable_http_client(server.url, http_client=client, max_sse_event_size=None) as both,
        ):
            yield both
    finally:
        proxy.stop()


class Watched(httpx2.AsyncBaseTransport):
    """Ends the connection with the cause, where the SDK would swallow or blur it."""

    def __init__(self, way: httpx2.AsyncBaseTransport, ticket: Pass, connection: Connection):
        self.way, self.ticket, self.connection = way, ticket, connection

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            async with asyncio.timeout(GOODBYE_SECONDS if self.connection.why else None):
                response = await self.way.handle_async_request(request)
        except httpx2.TransportError as error:
            if request.method == "POST":
                self.connection.log.note(str(error))
                self.connection.stop(self.turned_back() or "the connection failed", failed=True)
            raise
        if why := self.fault_in(request, response):
            self.connection.stop(why, failed=True)
        return httpx2.Response(
            response.status_code,
            headers=response.headers,
            stream=Metered(response, self.connection),
            extensions=response.extensions,
        )

    def fault_in(self, request: httpx2.Request, response: httpx2.Response) -> str:
        if response.headers.get("Content-Encoding", "identity") != "identity":
            return "it compressed an answer, though it was asked not to"
        if request.method != "POST" or not response.is_error:
            return ""
        status = response.status_code
        self.connection.log.note(f"it answered with HTTP status {status}")
        advice = next((words for final, words in FINAL.items() if final == status), None)
        final = "" if advice is None else f"it answered with HTTP status {status}{advice}"
        return self.turned_back() or final

    def turned_back(self) -> str:
        for host, why in self.ticket.turned_back.copy().items():
            if isinstance(why, Refused) and why.missing:
                missing = " and ".join(why.missing)
                return f"{host} was refused, since {why}. An approver can allow {missing}"
            return f"{host} could not be reached: {why}"
        return ""

    async def aclose(self) -> None:
        await self.way.aclose()


class Metered(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, connection: Connection) -> None:
        self.response, self.connection = response, connection

    async def __aiter__(self) -> AsyncIterator[bytes]:
        meter, size = self.connection.meter, 0
        has_events = "text/event-stream" in self.response.headers.get("Content-Type", "").lower()
        if self.connection.why:
            return
        try:
            meter.count(0, LINES_FOR_A_RESPONSE)
            async for chunk in self.response.aiter_raw():
                meter.count(len(chunk), chunk.count(b"\n") if has_events else 0)
                ends_an_event = has_events and (b"\n\n" in chunk or b"\n\r\n" in chunk)
                if (size := 0 if ends_an_event else size + len(chunk)) > MESSAGE_BYTES:
                    raise Fault(TOO_LARGE)
                yield chunk
        except Fault as fault:
            self.connection.stop(str(fault), failed=True)

    async def aclose(self) -> None:
        await self.response.aclose()
