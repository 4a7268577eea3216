"""A chat's commands share one network, which no other chat and no service of the machine is in."""

import asyncio
import os
import sys

import pytest

from loomweb.agent.tools.bash import Bash, bash
from loomweb.sandbox.network import namespace, private

PYTHON = os.path.realpath(sys.executable)
WHICH_NETWORK = "readlink /proc/self/ns/net"
pytestmark = pytest.mark.usefixtures("sandboxed")


async def test_a_server_answers_its_own_chat_alone(workspace, root):
    (root / "a.txt").write_text("lovage")
    ours, fetch = workspace(chat="a"), "curl -s 127.0.0.1:8000/a.txt"
    serve = Bash(command=f"{PYTHON} -m http.server 8000 --bind 127.0.0.1")
    serving = asyncio.create_task(bash(serve, ours))
    try:
        waiting = Bash(command=f"until {fetch}; do sleep 0.1; done", timeout=60)
        assert "lovage" in (await bash(waiting, workspace(chat="a"))).text
        assert (await bash(Bash(command=fetch), workspace(chat="b"))).text == "exit status 7"
    finally:
        ours.stopped.set()
        await serving


async def test_commands_that_start_together_get_one_network(workspace):
    async with private.joined(workspace().reach):
        outputs = [bash(Bash(command=WHICH_NETWORK), workspace()) for _ in range(3)]
        (seen,) = {output.text.splitlines()[1] for output in await asyncio.gather(*outputs)}
    assert "net:[" in seen and os.readlink("/proc/self/ns/net") not in seen


def test_a_command_holds_no_file_of_the_network_and_no_capability(run):
    result = run("ls -l /proc/self/fd/; grep CapEff /proc/self/status")
    assert "net:" not in result and "socket:" not in result and "CapEff:\t" + "0" * 16 in result


async def test_the_network_ends_with_its_last_member(workspace):
    reach = workspace().reach
    async with private.joined(reach) as first:
        async with private.joined(reach) as second:
            assert first.network is second.network
        assert first.network.namespace.listener.fileno() >= 0
    assert first.network.namespace.listener.fileno() < 0 and not private.networks


async def test_without_a_private_network_a_command_runs_and_says_why(workspace, monkeypatch):
    monkeypatch.setattr(namespace, "why_unavailable", lambda: "nsenter is not installed")
    plain = await bash(Bash(command=WHICH_NETWORK), workspace())
    assert not plain.failed and os.readlink("/proc/self/ns/net") not in plain.text
    assert "nsenter" not in plain.text
    asking = await bash(Bash(command="true", hosts=["pypi.org"]), workspace())
    assert "nsenter is not installed" in asking.text and "network: true" in asking.text
