"""One request through the proxy. A connection carries no second one, so it cannot change hosts."""

import asyncio
import os
import re
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from http import HTTPStatus

import h11

from loomweb.sandbox.network import company, targets
from loomweb.sandbox.network.company import CompanyProxy
from loomweb.sandbox.network.errors import Failed, Malformed, NoPass
from loomweb.sandbox.network.passes import Pass, sentence
from loomweb.sandbox.network.targets import Address, Target
from loomweb.sandbox.network.wire import Wire, first_of

Headers = list[tuple[bytes, bytes]]

RESOLVE_SECONDS, RESOLVE_SECONDS_BEHIND_A_PROXY = 20, 3
CONNECT_SECONDS, TUNNEL_SECONDS = 10, 60
RECHECK_SECONDS = 2.0
PLAIN_URL = re.compile(r"http://(?:[^/?#]*@)?([^/?#]+)([^#]*).*", re.IGNORECASE)
NOT_PASSED_ON = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"upgrade", b"host"),
    *(b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"),
}
FRAMING = {b"content-length", b"transfer-encoding"}
CLOSE = (b"Connection", b"close")


class Exchange:
    def __init__(self, command: Wire, request: h11.Request, ticket: Pass) -> None:
        self.command, self.request, self.ticket = command, request, ticket
        self.is_tunnel = request.method == b"CONNECT"
        self.scheme = "https" if self.is_tunnel else "http"
        self.authority, self.path = request.target.decode(), ""
        self.addresses: list[Address] = []
        self.via: CompanyProxy | None = None
        if self.is_tunnel:
            return
        # The answer to a TRACE could repeat the password of a company's proxy.
        if not (url := PLAIN_URL.fullmatch(self.authority)) or request.method.upper() == b"TRACE":
            raise Malformed("the sandbox's proxy takes CONNECT, or an http:// URL without TRACE")
        self.authority, self.path = url[1], url[2] if url[2].startswith("/") else f"/{url[2]}"

    async def run(self) -> None:
        host = self.authority.rpartition("@")[2][:80]
        try:
            target = targets.target_of(self.authority, company.PORTS[self.scheme])
            host = str(target)
            with closing(await self.connect(target)) as server:
                passing = self.tunnel if self.is_tunnel else self.forward
                await first_of(passing(server, target), self.until_disallowed(target))
        except Failed as why:
            self.ticket.note_failure(host, why)
            await turn_back(self.command, why, sentence(host, why), self.request.method)

    async def connect(self, target: Target) -> Wire:
        await self.ticket.admit(target)  # before the look-up, which could itself carry data out
        # Behind a proxy, only the proxy may know outside names.
        seconds = RESOLVE_SECONDS_BEHIND_A_PROXY if company.is_set(self.scheme) else RESOLVE_SECONDS
        self.addresses = await targets.resolved(target.host, seconds)
        self.via = company.proxy_for(self.scheme, target, self.addresses)
        addresses = await self.admitted(target)
        if self.via:
            try:
                return await dial([self.via.place.host], self.via.place.port, self.via.tls)
            except Failed as why:
                raise Failed(f"{self.via} failed: {why}") from None
        return await dial(list(map(str, addresses)), target.port)

    async def admitted(self, target: Target) -> list[Address]:
        allowed = await self.ticket.admit(target)
        return targets.admitted(target, self.addresses, allowed, need_all=bool(self.via))

    async def until_disallowed(self, target: Target) -> None:
        while True:
            await asyncio.sleep(RECHECK_SECONDS)
            await self.admitted(target)

    async def tunnel(self, server: Wire, target: Target) -> None:
        if self.via:
            await ask_for_a_tunnel(server, target, self.via)
        self.ticket.note_reached(target)
        await self.command.send(h11.Response(status_code=200, headers=[], reason=b"OK"))
        async with asyncio.TaskGroup() as both:
            both.create_task(self.command.pass_bytes(server))
            both.create_task(server.pass_bytes(self.command))

    async def forward(self, server: Wire, target: Target) -> None:
        host = str(target).removesuffix(":80")
        headers = [(b"Host", host.encode()), *passed_on(self.request.headers.raw_items()), CLOSE]
        if self.via:
            headers += self.via.sign_in
        path = f"http://{host}{self.path}" if self.via else self.path
        self.ticket.note_reached(target)
        await server.send(h11.Request(method=self.request.method, target=path, headers=headers))
        await first_of(self.upload(server), self.download(server))

    async def upload(self, server: Wire) -> None:
        """Ends when the command hangs up."""
        with suppress(ConnectionError):  # a server may answer without reading it all
            await self.command.pass_body(server)
        while await self.command.reader.read(4096):
            pass

    async def download(self, server: Wire) -> None:
        while isinstance(response := await answer_of(server), h11.InformationalResponse):
            if response.status_code == HTTPStatus.CONTINUE:
                await self.command.send(h11.InformationalResponse(status_code=100, headers=[]))
        status, headers = response.status_code, [*passed_on(response.headers.raw_items()), CLOSE]
        if self.via and status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise self.via.refusal(status)
        if self.via and self.via.sign_in and status >= HTTPStatus.BAD_REQUEST:
            # A proxy's error page may quote the request, with the password.
            kept = (b"www-authenticate", b"retry-after")
            headers = [header for header in headers if header[0].lower() in kept]
            return await answer(self.command, status, headers, b"")
        await self.command.send(
            h11.Response(status_code=status, headers=headers, reason=response.reason)
        )
        return await server.pass_body(self.command)


async def dial(places: Sequence[str], port: int, tls: bool = False) -> Wire:
    why = "its name is not known"
    for place in places:
        try:
            opening = asyncio.open_connection(
                place, port, ssl=company.authorities() if tls else None
            )
            return Wire(await asyncio.wait_for(opening, CONNECT_SECONDS), h11.CLIENT)
        except ssl.SSLError as error:
            why = f"TLS failed ({error.reason}); the server's SSL_CERT_FILE can name a CA file"
        except TimeoutError:
            why = f"no answer in {CONNECT_SECONDS} s"
        except OSError as error:
            number = error.errno or 0
            why = os.strerror(number) if number > 0 else "it cannot be found"
    raise Failed(why)


async def ask_for_a_tunnel(server: Wire, target: Target, via: CompanyProxy) -> None:
    headers = [(b"Host", str(target).encode()), *via.sign_in]
    request = h11.Request(method="CONNECT", target=str(target), headers=headers)
    try:
        async with asyncio.timeout(TUNNEL_SECONDS):
            await server.send(request, h11.EndOfMessage())
            response = await answer_of(server)
    except (OSError, Failed):
        raise Failed(f"{via} gave no answer") from None
    if not 200 <= response.status_code < 300:
        raise via.refusal(response.status_code)


async def answer_of(server: Wire) -> h11.Response | h11.InformationalResponse:
    with suppress(OSError, h11.RemoteProtocolError):
        if isinstance(event := await server.receive(), h11.Response | h11.InformationalResponse):
            return event
    raise Failed("it hung up, or did not answer in HTTP")


def passed_on(headers: Headers) -> Headers:
    """Without those that are about one hop, and with only one way to tell the body's length."""
    options = b",".join(value for name, value in headers if name.lower() == b"connection")
    dropped = NOT_PASSED_ON | {option.strip() for option in options.lower().split(b",")} - FRAMING
    if any(name.lower() == b"transfer-encoding" for name, _ in headers):
        dropped.add(b"content-length")
    return [(name, value) for name, value in headers if name.lower() not in dropped]


async def turn_back(command: Wire, why: Failed, words: str, method: bytes = b"") -> None:
    if command.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):  # an answer has begun
        raise ConnectionAbortedError
    headers = [(b"Content-Type", b"text/plain; charset=utf-8")]
    if isinstance(why, NoPass):
        headers.append((b"Proxy-Authenticate", b'Basic realm="Loomweb"'))
    await answer(command, why.status, headers, b"" if method == b"HEAD" else f"{words}\n".encode())


async def answer(command: Wire, status: int, headers: Headers, body: bytes) -> None:
    headers = [*headers, (b"Content-Length", b"%d" % len(body)), CLOSE]
    reason = next((known.phrase for known in HTTPStatus if known == status), "")
    await command.send(h11.Response(status_code=status, headers=headers, reason=reason))
    await command.send(*([h11.Data(body)] if body else []), h11.EndOfMessage())
