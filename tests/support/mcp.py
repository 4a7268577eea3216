"""MCP servers for tests: a small one with habits, and the protocol's own reference server."""

import io
import json
import os
import secrets
import shutil
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from tests.support.server import REPOSITORY
from tests.support.services import free_port, wait_for_port

PACKAGE, VERSION = "@modelcontextprotocol/server-everything", "2026.8.31"
KEPT = REPOSITORY / f".cache/server-everything-{VERSION}"
# It would listen on every address.
ON_LOOPBACK = (
    "data:text/javascript,import {Server} from 'net'; const {listen} = Server.prototype;"
    "Server.prototype.listen = function (port, then) {"
    " return listen.call(this, port, '127.0.0.1', then) }"
)


def entries(**servers):
    return {".mcp.json": json.dumps({"mcpServers": servers})}


class Crier:
    """The files of a project with the small server, whose processes can be found."""

    def __init__(self, env=None, **habits):
        self.mark = secrets.token_hex(8)
        self.entry = {"command": "python3", "args": ["server.py", self.mark], "env": env or {}}
        self.files = entries(crier=self.entry) | {
            "server.py": Path(__file__).with_name("mcp_server.py").read_text(),
            "habits.json": json.dumps(habits),
        }

    def lives(self):
        lines = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
        return any(self.mark in line for line in lines)


def publish(registry, name, program):
    """Makes a `Site` an npm registry with one package, which is this program."""
    package, packed = {"name": name, "version": "1.0.0", "bin": {name: "run"}}, io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as files:
        for path, text in ("package.json", json.dumps(package)), ("run", program):
            (member := tarfile.TarInfo(f"package/{path}")).size = len(text)
            files.addfile(member, io.BytesIO(text.encode()))
    versions = {"1.0.0": package | {"dist": {"tarball": f"{registry.url}/packed.tgz"}}}
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    registry.pages |= {f"/{name}": json.dumps(listing).encode(), "/packed.tgz": packed.getvalue()}


def everything():
    """Installs the reference server once, and gives its `node_modules`."""
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    KEPT.parent.mkdir(exist_ok=True)
    with FileLock(f"{KEPT}.lock"):
        if not KEPT.exists():
            partial = Path(f"{KEPT}.partial")
            options = ["--prefix", partial, "--no-audit", "--no-fund", "--ignore-scripts"]
            command = ["npm", "install", *options, f"{PACKAGE}@{VERSION}"]
            if (ended := subprocess.run(command, capture_output=True, text=True)).returncode:
                pytest.skip(f"npm could not install {PACKAGE}: {ended.stderr[-300:]}")
            partial.rename(KEPT)
    return KEPT / "node_modules"


@contextmanager
def everything_over_http():
    """Gives its ADDRESS:PORT."""
    port, program = free_port(), everything() / PACKAGE / "dist/index.js"
    process = subprocess.Popen(
        ["node", "--import", ON_LOOPBACK, program, "streamableHttp"],
        env={"PATH": os.environ["PATH"], "PORT": str(port)},
        stdout=subprocess.DEVNULL,
    )
    try:
        wait_for_port(port)
        yield f"127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()
