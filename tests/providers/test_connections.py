"""Proxies and certificate authorities. Every server here is on loopback."""

import asyncio
import os
import ssl
import subprocess

import pytest

from loomweb.providers.protocol import ModelError, Text
from tests.support.model_server import ModelServer
from tests.support.services import free_port


@pytest.fixture
def only_setting(provider, monkeypatch):
    """The model server gets a name that only a proxy knows."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://model.invalid/v1")
    return monkeypatch.setenv


@pytest.fixture
async def socks_proxy(model):
    """Whatever host is asked for, it connects to the scripted model."""

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            await reader.read(512)
            writer.write(answer)
        incoming, outgoing = await asyncio.open_connection(*model.address)
        await asyncio.gather(copy(reader, outgoing), copy(incoming, writer))

    proxy = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
    proxy.close()


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_a_socks_proxy_works(ask, only_setting, socks_proxy, scheme):
    only_setting("ALL_PROXY", f"{scheme}://{socks_proxy}")
    assert Text("ok") in await ask("openai")


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks4"])
async def test_a_proxy_that_fails_is_named_without_its_password(ask, only_setting, scheme):
    only_setting("all_proxy", f"{scheme}://me:hunter22@127.0.0.1:{free_port()}")
    with pytest.raises(ModelError, match=f"all_proxy.*{scheme}://127.0.0.1") as failure:
        await ask("openai")
    assert "hunter22" not in str(failure.value)
    assert Text("ok") in await ask("ollama")  # this machine's own server needs no proxy


@pytest.fixture
def secure_model(tmp_path, provider, monkeypatch):
    """Gives its certificate's file."""
    pem = tmp_path / "own.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout own.key -out own.pem"
    options = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *options], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, tmp_path / "own.key")
    with ModelServer(tls=context) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        yield pem


async def test_a_companys_authority_is_trusted(ask, secure_model, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(secure_model))
    assert Text("ok") in await ask("openai")


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("", "name its CA file in SSL_CERT_FILE"),
        ("gone", "gone, which cannot be"),
        ("own.key", "no PEM"),
    ],
)
async def test_a_fault_of_the_authorities_is_named(ask, secure_model, monkeypatch, file, words):
    monkeypatch.setenv("SSL_CERT_FILE", file and str(secure_model.with_name(file)))
    with pytest.raises(ModelError, match=words):
        await ask("openai")
    assert Text("ok") in await ask("ollama")  # plain HTTP needs no authority
