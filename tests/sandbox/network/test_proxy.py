"""The proxy admits what is allowed, to the command that it was allowed for, and says the rest."""

import asyncio
import base64
import socket
import threading
from contextlib import asynccontextmanager
from dataclasses import replace
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil
import pytest

from loomweb.sandbox.network import exchange, passes, proxy, targets
from loomweb.sandbox.network.errors import Refused
from loomweb.sandbox.network.passes import Pass
from loomweb.sandbox.network.targets import Target
from tests.support.sites import Site

CURL = "curl -sS --cacert ca.pem"
both_ways = pytest.mark.parametrize("tls", [False, True])


class Client:
    """Speaks to a proxy on this machine's loopback, as a command with a pass would."""

    def __init__(self, served, ticket):
        self.proxy, self.ticket = served, ticket
        served.honour(ticket)
        url = urlsplit(served.variables(ticket)["HTTP_PROXY"])
        self.sign_in = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()

    def head(self, line, *headers):
        lines = [f"{line} HTTP/1.1", "Host: other.test", *headers]
        return "\r\n".join([*lines, f"Proxy-Authorization: Basic {self.sign_in}", "", ""])

    @asynccontextmanager
    async def sending(self, text):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.proxy.port)
        try:
            writer.write(text.encode())
            yield reader
        finally:
            writer.close()

    async def says(self, text):
        async with self.sending(text) as reader:
            return (await reader.read()).decode()

    async def asks(self, line, *headers):
        return await self.says(self.head(line, *headers))


@pytest.fixture
def client(workspace):
    served = proxy.Proxy(socket.create_server(("127.0.0.1", 0)))
    yield lambda *listed, **more: Client(
        served, Pass(replace(workspace().reach, hosts=listed, **more), ())
    )
    served.stop()
    served.serving.result()


@both_ways
async def test_a_listed_host_is_reached(shell, site, names, tls):
    web = site(tls=tls)
    output = await shell(f"{CURL} {web.url}/", web.entries)
    assert output.text == "exit status 0\nlovage"
    assert (output.reached, output.refused) == ((web.host,), ())
    assert names.asked == ["site.test"] and "Proxy-Authorization" not in web.seen[0][1]


@both_ways
async def test_a_refused_host_is_named_and_not_even_looked_up(shell, site, names, tls):
    web = site(tls=tls)
    output = await shell(f"{CURL} {web.url}/; {CURL} https://Other.Test./", [web.address])
    assert (output.reached, output.refused) == ((), (web.host, "other.test:443"))
    assert f'again with hosts: ["{web.host}", "other.test"]' in output.text
    assert not web.seen and not names.asked


async def test_there_is_no_way_round_the_proxy(shell, site):
    web = site()
    output = await shell(f"curl -s http://{web.address}/", web.entries)
    assert output.text == "exit status 7" and not web.seen


async def test_the_whole_network_goes_past_the_proxy(shell, site):
    output = await shell(f"echo $HTTP_PROXY; curl -s http://{site().address}/", network=True)
    assert output.text.split() == ["exit", "status", "0", "lovage"] and not output.reached


@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
async def test_a_name_that_leads_inside_needs_its_address_listed(shell, site, names, address):
    web = site()
    names["site.test"] = [address]
    output = await shell(f"{CURL} {web.url}/", [web.host, "127.0.0.1:1"])
    assert f'hosts: ["{web.host}", "{web.address}"]' in output.text
    assert output.refused == (web.host,) and not web.seen
    assert "lovage" in (await shell(f"{CURL} {web.url}/", hosts=list(web.entries))).text


async def test_a_host_allowed_once_is_not_for_the_command_beside_it(shell, site, root):
    web = site()
    waiting = "until [ -e {} ]; do sleep 0.05; done"
    asking = f"{CURL} {web.url}/; touch asked; {waiting.format('tried')}"
    beside = f"{waiting.format('asked')}; {CURL} {web.url}/; touch tried"
    allowed, other = await asyncio.gather(shell(asking, hosts=list(web.entries)), shell(beside))
    assert (allowed.reached, allowed.refused) == ((web.host,), ())
    assert (other.reached, other.refused) == ((), (web.host,)) and len(web.seen) == 1


async def test_a_large_upload_arrives_whole(shell, site):
    web = site()
    post = f"seq 900000 >sent; {CURL} --data-binary @sent {web.url}/ | cmp - sent"
    assert (await shell(post, web.entries)).text == "exit status 0"


async def test_a_host_that_is_down_or_unknown_is_explained(shell, names):
    with Site("down.test") as web:
        names["down.test"] = ["127.0.0.1"]
    output = await shell(f"{CURL} {web.url}/; {CURL} https://a.test/", [*web.entries, "a.test"])
    assert f"could not reach {web.host}: Connection refused" in output.text
    assert "could not reach a.test:443: its name is not known" in output.text
    assert not output.reached and not output.refused


@pytest.mark.parametrize(
    "host", ["127.1", "2130706433", "0x7f000001", "0177.0.0.1", "[::ffff:127.0.0.1]", "*.a.test"]
)
async def test_another_spelling_is_refused(client, site, names, host):
    web = site()
    command = client(web.address, f"*.a.test:{web.port}")
    assert (await command.asks(f"CONNECT {host}:{web.port}")).startswith("HTTP/1.1 403")
    assert len(command.ticket.refused) == 1 and not names.asked


@pytest.mark.parametrize(
    "address",
    [
        *("10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::10.1.2.3"),
        *("64:ff9b::10.1.2.3", "2002:a01:203::1"),
    ],
)
def test_only_a_public_or_listed_address_is_admitted(address):
    """Nothing connects here."""
    target, inside, public = Target("a.test", 443), ip_address(address), ip_address("8.8.8.8")
    entry = str(Target(str(inside), 443))
    assert targets.admitted(target, [inside, public], [], need_all=False) == [public]
    assert targets.admitted(target, [inside], [entry], need_all=True) == [inside]
    for addresses, need_all in ([inside], False), ([public, inside], True):
        with pytest.raises(Refused) as refusal:
            targets.admitted(target, addresses, [], need_all)
        assert refusal.value.missing == ("a.test", entry)


async def test_a_connection_carries_one_request_to_the_host_in_its_url(client, site):
    web, other = site(), site("other.test")
    command = client(*web.entries, *other.entries)
    said = await command.says(command.head(f"GET {web.url}") + command.head(f"GET {other.url}/"))
    assert said.count("lovage") == 1 and "Connection: close" in said and not other.seen
    [(line, headers)] = web.seen
    assert (line, headers.get_all("Host")) == ("GET / HTTP/1.1", [web.host])


async def test_a_body_has_one_length(client, site):
    web = site()
    command = client(*web.entries)
    lengths = "Content-Length: 2", "Transfer-Encoding: chunked", "Connection: transfer-encoding"
    await command.says(command.head(f"GET {web.url}/", *lengths) + "0\r\n\r\n")
    assert "Content-Length" not in web.seen[0][1] and "Transfer-Encoding" in web.seen[0][1]


async def test_what_is_no_proxy_request_gets_an_error(client, site):
    web = site()
    command = client(*web.entries)
    for line in ("GET /", f"GET ftp://{web.host}/", f"TRACE {web.url}/", "\x16\x03 \x01"):
        assert (await command.asks(line)).startswith("HTTP/1.1 400")
    assert "64 KiB" in await command.asks(f"GET {web.url}/", "Long: " + "a" * 200_000)
    command.sign_in = base64.b64encode(b"loomweb:wrong").decode()
    assert (await command.asks(f"GET {web.url}/")).startswith("HTTP/1.1 407")
    assert not web.seen


async def test_a_pass_and_its_connections_end_with_its_command(client, site):
    web = site()
    command = client(*web.entries)
    async with command.sending(command.head(f"CONNECT {web.host}")) as reader:
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        command.proxy.withdraw(command.ticket)
        assert await reader.read() == b""
    assert (await command.asks(f"GET {web.url}/")).startswith("HTTP/1.1 407")


async def test_a_host_taken_off_the_list_is_cut_off(client, site, monkeypatch):
    monkeypatch.setattr(exchange, "RECHECK_SECONDS", 0.01)
    monkeypatch.setattr(passes, "FRESH_SECONDS", 0)
    listed = list((web := site()).entries)

    async def hosts_now():
        return tuple(listed)

    command = client(hosts_now=hosts_now)
    command.ticket.asked = web.entries  # and the answer put them on the project's list
    await command.ticket.settle_once()
    async with command.sending(command.head(f"CONNECT {web.host}")) as reader:
        assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        listed.clear()
        assert await reader.read() == b""
    assert (await command.asks(f"GET {web.url}/")).startswith("HTTP/1.1 403")


async def test_connections_past_the_limit_wait_their_turn(client, site):
    web, most, gate = site(), proxy.MOST_CONNECTIONS, threading.Event()
    web.pages["/slow"] = lambda handler: gate.wait() and handler.answer(200, b"lovage")
    command = client(*web.entries)
    answers = asyncio.gather(*(command.asks(f"GET {web.url}/slow") for _ in range(most + 20)))
    while len(web.seen) < most:
        await asyncio.sleep(0.02)
    open_at_once = len(command.proxy.connections)
    gate.set()
    assert all(said.endswith("lovage") for said in await answers) and open_at_once == most


async def test_a_download_that_nobody_reads_is_not_held_in_memory(client, site):
    web, stalled = site(), threading.Event()

    def endless(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        handler.connection.settimeout(0.5)
        try:
            for _ in range(256):
                handler.wfile.write(bytes(2**20))
        finally:
            stalled.set()

    web.pages["/big"] = endless
    command, before = client(*web.entries), psutil.Process().memory_info().rss
    async with command.sending(command.head(f"GET {web.url}/big")):
        await asyncio.to_thread(stalled.wait)
        assert psutil.Process().memory_info().rss - before < 64 * 2**20


async def test_many_refusals_make_few_notes(client):
    command = client()
    for number in range(passes.MOST_HOSTS + 5):
        await command.asks(f"CONNECT a{number}.test:443")
    assert len(command.ticket.refused) == passes.MOST_HOSTS
    assert len(command.ticket.notes()) == passes.MOST_NOTES + 2
