import asyncio

import pytest

from loomweb.agent.tools.bash import Bash, bash
from loomweb.instructions.approved import Instructions
from loomweb.sandbox.reach import Reach
from loomweb.sandbox.workspace import Workspace
from tests.support.files import lay_out


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's home, with no git configuration yet."""
    monkeypatch.setenv("HOME", str(lay_out(tmp_path / "me")))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "me"


@pytest.fixture
def workspace(home, root, tmp_path):
    def make(root=root, own_sources=(), **reach):
        sources = root / "AGENTS.md", root / ".loom/skills"
        instructions = Instructions(root, sources=sources, own_sources=own_sources)
        return Workspace(Reach(root, tmp_path / "snapshots", **reach), instructions, 30_000)

    return make


@pytest.fixture
def run(sandboxed, workspace):
    """Runs a command in the real sandbox, with no server, and gives its result."""
    return lambda command, **how: asyncio.run(bash(Bash(command=command), workspace(**how))).text
