"""Behind a company's proxy, Loomweb checks the target and then connects to that proxy itself."""

from ipaddress import ip_address

import pytest

from loomweb.sandbox.network import company
from loomweb.sandbox.network.targets import Target
from tests.support.sites import CompanyProxy

CURL = "curl -sS --cacert ca.pem"
both_ways = pytest.mark.parametrize("tls", [False, True])


@both_ways
async def test_a_listed_host_is_reached_and_no_command_sees_the_password(
    shell, site, names, gateway, tls
):
    web = site(tls=tls)
    names.clear()
    output = await shell(f"{CURL} {web.url}/; env; cat /proc/*/environ | tr '\\0' ' '", [web.host])
    assert "lovage" in output.text and output.reached == (web.host,) and len(gateway.seen) == 1
    assert "cret" not in output.text and gateway.credentials not in output.text


@both_ways
async def test_the_target_is_checked_first(shell, site, names, gateway, tls):
    web, unlisted = site(tls=tls), site("unlisted.test", tls)
    del names["unlisted.test"]
    direct = f"{CURL} -x http://127.0.0.1:{gateway.port} {web.url}/"
    output = await shell(f"{CURL} {web.url}/; {CURL} {unlisted.url}/; {direct}", [web.host])
    assert output.refused == (web.host, unlisted.host) and not gateway.seen


@both_ways
async def test_its_refusal_is_explained_without_its_page(shell, gateway, tls):
    fetch = f"curl -sSi {'https' if tls else 'http'}://blocked.test/"
    blocked = (await shell(fetch, ["blocked.test"])).text
    assert "403" in blocked and gateway.credentials not in blocked
    gateway.credentials = "another"
    wrong = (await shell(fetch, ["blocked.test"])).text
    assert "_PROXY answered 407: an admin can check its name and password" in wrong
    assert "Proxy-Authorization" not in wrong


async def test_it_may_itself_speak_tls(shell, site, names, authority, monkeypatch):
    web = site(tls=True)
    names.clear()
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    monkeypatch.setattr(company, "authorities", company.authorities.__wrapped__)
    with CompanyProxy("a:b", authority.context_for("localhost")) as gateway:
        monkeypatch.setenv("https_proxy", f"https://a:b@localhost:{gateway.port}")
        assert (await shell(f"{CURL} {web.url}/", [web.host])).text == "exit status 0\nlovage"


@pytest.mark.parametrize(
    "value", ["socks5://a:secret@127.0.0.1:1", "http://a:1/secret@127.0.0.1:1", "a:secret@[:1"]
)
async def test_a_setting_that_cannot_be_used_is_named_and_not_shown(shell, monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value)
    text = (await shell("curl -s https://a.test/", ["a.test"])).text
    assert "the server's ALL_PROXY only if" in text and "secret" not in text


@pytest.mark.parametrize(
    ("no_proxy", "is_direct"),
    [
        *[(fits, True) for fits in ("*", "b.test", "x, .B.test", "*.b.test", "a.b.test:443")],
        *[(fits, True) for fits in ("10.0.0.0/8", "10.1.2.3")],
        *[(other, False) for other in ("", "ab.test", "est", "a.b.test:80", "10.2.0.0/16")],
    ],
)
def test_no_proxy_is_heeded(monkeypatch, no_proxy, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    via = company.proxy_for("https", Target("a.b.test", 443), [ip_address("10.1.2.3")])
    assert (via is None) == is_direct
