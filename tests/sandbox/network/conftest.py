import socket
from contextlib import ExitStack

import pytest

from loomweb.agent.tools.bash import Bash, bash
from loomweb.sandbox.network import targets
from tests.support.sites import Authority, CompanyProxy, Site


class Names(dict):
    """The only name server that these tests have. Every address in it is on loopback."""

    def __init__(self):
        self.asked = []

    def look_up(self, name):
        self.asked.append(name)
        if name not in self:
            raise socket.gaierror
        return self[name]


@pytest.fixture(autouse=True)
def names(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setattr(targets, "look_up", (names := Names()).look_up)
    return names


@pytest.fixture
def authority(root):
    return Authority(root / "ca.pem")


@pytest.fixture
def site(names, authority):
    with ExitStack() as stack:

        def start(name="site.test", tls=False):
            names[name] = ["127.0.0.1"]
            return stack.enter_context(Site(name, authority.context_for(name) if tls else None))

        yield start


@pytest.fixture
def shell(sandboxed, workspace):
    """Runs a command in a project that lists these hosts, and gives its whole output."""

    def run(command, listed=(), **arguments):
        return bash(Bash(command=command, **arguments), workspace(hosts=tuple(listed)))

    return run


@pytest.fixture
def gateway(names, monkeypatch):
    """The server is behind a company's proxy, which wants a password."""
    with CompanyProxy("loom:s3/cret") as gateway:
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://loom:s3%2Fcret@127.0.0.1:{gateway.port}")
        yield gateway
